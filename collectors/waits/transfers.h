/* Of system calls, the kernel counts only a thread's reads and writes. These give rows their numbers of calls. */
#pragma once

#include "base/memory.h"
#include "model/profile.h"

enum transfer { TRANSFER_READ, TRANSFER_WRITE, TRANSFER_COUNT };

/* Zeroed is ready. */
struct transfers {
	double so_far[TRANSFER_COUNT]; /* at the start of the interval, or at the first look */
	bool are_followed;
};

/* One thread's part of a row. */
struct booked_share {
	struct stack_time *row;
	struct time_amount amount;
};

typedef ARRAY(struct booked_share) booked_shares;

/* At each look. */
void transfers_follow(struct transfers *transfers, struct thread_id id);
/* Ends an interval. A thread that had no look in it is followed no more. */
void transfers_book(struct transfers *transfers, struct thread_id id, bool had_looks, booked_shares booked);
