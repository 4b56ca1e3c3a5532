/* Signals as events on a descriptor, so that no work is done in a handler. */
#pragma once

#include "collectors/target/launch.h"

struct caught_signal {
	int number;
	bool from_terminal; /* a key or a hang-up, which a launched command has been sent too */
};

/* Blocks the signals that pftop acts on, and returns the descriptor from which to read them, or -1. */
int signals_open(struct inheritance *inheritance);
bool signals_next(int descriptor, struct caught_signal *caught);
/* Stops pftop as Ctrl-Z would have, and returns when it is continued. */
void signals_suspend(void);
