/* Where the timer says that an interval's user time went: what the collectors of counts scale their rates by. */
#pragma once

#include "model/profile.h"
#include "symbols/symbol.h"

/* The samples of one thread at one address. */
struct sampled_time {
	struct thread_id thread;
	uint64_t address;
	const struct symbol *symbol;
	double seconds;	   /* as added to Q_USER_TIME of that thread's cell for the function */
	bool spinning;	   /* in a busy-wait loop */
	struct site *site; /* in the interval's profile */
};

/* Names an address in a process as it is mapped now. */
struct locator {
	struct location (*locate)(void *context, pid_t pid, uint64_t address);
	void *context;
};
