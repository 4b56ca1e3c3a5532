/*
 * A stand-in terminal for a launched command while the screen has the real one. The command still sees a terminal, so
 * it buffers its output as it would without pftop. That output is spooled to disk until the screen closes.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct capture {
	int master;   /* -1 once nobody can write to it any more */
	int slave;    /* for the command */
	int spool;    /* an unlinked file; -1 once it has been printed */
	int terminal; /* where the output was bound */
	char unspooled[16384];
	size_t unspooled_size; /* read, but the disk had no room for it */
};

#define CAPTURE_NONE ((struct capture){.master = -1, .slave = -1, .spool = -1, .terminal = -1})

/* Gives CAPTURE_NONE if no standard stream is a terminal. */
bool capture_init(struct capture *capture, struct error *error);
/* If something can still write, leaves behind a process that reads for it, so that it neither blocks nor fails. */
void capture_deinit(struct capture *capture);

void capture_close_slave(struct capture *capture); /* once the command has its copy */
/* Moves the waiting output to the spool or, after that has been printed, to the terminal. False if the spool is full.
 */
bool capture_pump(struct capture *capture);
void capture_print_spool(struct capture *capture);
/* Passes on a line typed on standard input, which is readable. False if no more will come. */
bool capture_forward_input(struct capture *capture);
