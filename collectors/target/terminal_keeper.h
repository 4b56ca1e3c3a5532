/*
 * The keeper is the parent of a command that runs behind the screen, and owns its stand-in terminal. It has a session
 * of its own, so the command's output reaches the real terminal however pftop ends. This is pftop's side of it.
 */
#pragma once

#include "collectors/target/launcher.h"

enum keeper_order {
	KEEPER_HOLD,	  /* the screen has the terminal */
	KEEPER_LEND,	  /* the command has it, keys and all, until the screen comes back */
	KEEPER_SUSPEND,	  /* the command has it and has stopped; done when its parting output is printed */
	KEEPER_PRINT,	  /* the screen has closed; done when the output so far is printed */
	KEEPER_PASS_KEYS, /* the command has the terminal for good */
	KEEPER_LEAVE,	  /* as KEEPER_PRINT, and it stays only while something can still write */
};

enum keeper_news {
	KEEPER_NO_NEWS,
	KEEPER_DONE,
	KEEPER_DONE_AND_ENDING,
	KEEPER_OUTPUT_GREW,
	KEEPER_COMMAND_ASKS,
	KEEPER_COMMAND_ANSWERED,
	KEEPER_FULL,
};

struct keeper_message {
	int kind;	 /* an order, or news */
	double order_id; /* news is of the order under which it arose */
};

struct keeper {
	pid_t pid; /* 0 if there is none; the calls below then do nothing */
	int link;  /* readable when there is news */
	int spool; /* the output so far, to pread */
	enum keeper_order order;
	double order_id;
};

#define KEEPER_NONE ((struct keeper){.link = -1, .spool = -1})

/* From then on it takes the launcher's steps. */
bool keeper_init(struct keeper *keeper, struct launcher *launcher, struct error *error);
void keeper_deinit(struct keeper *keeper);

void keeper_order(struct keeper *keeper, enum keeper_order order); /* returns when it is done */
/*
 * For SIGCONT and what a terminal sends, which reach even another user's processes from within their session. It takes
 * effect before the launcher's next step.
 */
void keeper_signal(const struct keeper *keeper, int number);
enum keeper_news keeper_read_news(struct keeper *keeper);
