#include "collectors/waits/transfers.h"

#include "procfs/process_files.h"

#include <fnmatch.h>
#include <math.h>

#define NEARLY_ALL 0.9

void transfers_follow(struct transfers *transfers, struct thread_id id)
{
	if (!transfers->are_followed)
		thread_read_transfers(id.pid, id.tid, &transfers->so_far[TRANSFER_READ],
				      &transfers->so_far[TRANSFER_WRITE]);
	transfers->are_followed = true;
}

static enum transfer transfer_of(const char *call)
{
	if (fnmatch("?(p)read?(v|v2|64)", call, FNM_EXTMATCH) == 0)
		return TRANSFER_READ;
	return fnmatch("?(p)write?(v|v2|64)", call, FNM_EXTMATCH) == 0 ? TRANSFER_WRITE : TRANSFER_COUNT;
}

/* The kernel's count is of the whole thread, so it is given only to a function that has nearly all of that time. */
static void count_transfers(enum transfer transfer, double growth, booked_shares booked)
{
	const struct function *owner = NULL;
	double all = 0, own = 0, most = 0;

	ARRAY_FOR_EACH (share, booked) {
		if (transfer_of(share->row->place.call) != transfer)
			continue;
		all += share->amount.seconds;
		owner = share->amount.seconds > most ? time_place_owner(&share->row->place) : owner;
		most = fmax(most, share->amount.seconds);
	}
	ARRAY_FOR_EACH (share, booked)
		if (transfer_of(share->row->place.call) == transfer && time_place_owner(&share->row->place) == owner)
			own += share->amount.seconds;
	if (!(growth > 0 && all > 0 && own >= NEARLY_ALL * all))
		return;
	ARRAY_FOR_EACH (share, booked)
		if (transfer_of(share->row->place.call) == transfer && time_place_owner(&share->row->place) == owner)
			time_amount_add(&share->row->amount,
					(struct time_amount){.calls = growth * share->amount.seconds / all,
							     .counted_seconds = share->amount.seconds});
}

void transfers_book(struct transfers *transfers, struct thread_id id, bool had_looks, booked_shares booked)
{
	double now[TRANSFER_COUNT] = {NAN, NAN};

	if (had_looks)
		thread_read_transfers(id.pid, id.tid, &now[TRANSFER_READ], &now[TRANSFER_WRITE]);
	for (enum transfer transfer = 0; transfer < TRANSFER_COUNT; transfer++) {
		count_transfers(transfer, transfers->are_followed ? now[transfer] - transfers->so_far[transfer] : NAN,
				booked);
		transfers->so_far[transfer] = now[transfer];
	}
	transfers->are_followed = had_looks;
}
