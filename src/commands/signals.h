/* Signals as events on a descriptor, so that no work is done in a handler. */
#pragma once

#include "collectors/target/launch.h"

struct caught_signal {
	int number;
	pid_t sender;	    /* 0 for the kernel */
	bool from_terminal; /* a key, a new size or a hang-up, which the whole job has been sent */
	bool ignored;	    /* as after nohup: it means nothing to pftop, but a command may have a handler */
	bool queued;	    /* with `value` */
	union sigval value;
};

/* Blocks the signals that pftop acts on, and returns the descriptor from which to read them, or -1. */
int signals_open(struct inheritance *inheritance);
/* The same for all that can be passed on to a command. */
int signals_open_all(struct inheritance *inheritance);
bool signals_next(int descriptor, struct caught_signal *caught);
/* Forgets a waiting signal of a kind that the kernel does not count either. True if there was one. */
bool signals_discard(int number);

/* In a fork of pftop: replaces the descriptor by one that gives only SIGCHLD, and what its parent relays. */
int signals_reopen_for_relayed(int descriptor);
void signals_relay(pid_t child, struct caught_signal caught);

/*
 * Stops pftop by this signal, and returns when it is continued, with the SIGCONT still to be read. False if the kernel
 * would not stop it, as no shell could continue it.
 */
bool signals_suspend(int number);
bool signals_suspend_group(void);  /* likewise, as Ctrl-Z does */
bool signals_continue_waits(void); /* stopping would discard it */
/* Returns only if it is ignored. */
void signals_die_of(int number);
