/*
 * The kernel does not say whether a signal was sent to one process or to many. A witness is a process that nobody has
 * a reason to signal on its own, so what reaches it too was sent to a whole group, cgroup or pattern.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
	pid_t pid;
	int link; /* -1 if it could not be started */
};

#define WITNESS_NONE ((struct witness){.link = -1})

/* Returns in both processes, and true in the witness, whose `link` is then its own end. */
bool witness_fork(struct witness *witness, const char *name, char **command);
void witness_end(struct witness *witness);
/* Whether it has had the same signal from the same sender, which is 0 for the kernel. It then forgets it. */
bool witness_saw(struct witness witness, int number, pid_t sender);
/* Names the process that it is to look after, or 0. Like the call above, it wakes a witness that was stopped. */
void witness_entrust(struct witness witness, pid_t ward);
/* In the witness. False once nobody can ask. */
bool witness_answer(int link, pid_t *ward);

/* For a fork of pftop that runs no other program: blocks all signals, and answers to patterns for the command. */
void witness_become(const char *name, char **command);
