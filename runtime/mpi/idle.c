#include "runtime/mpi/idle.h"

#define NANOSECONDS_PER_CALL 2000
/* Transfers of one size differ by up to this much with the state of the caches. */
#define PACE_SLACK 2
#define STRIDE_LIMIT 127

void timing_note_poll(struct timing *timing, uint64_t (*clock)(void))
{
	if (timing_skip_poll(timing))
		return;
	uint64_t now = clock(), gap = now - timing->last_poll;

	timing->last_poll = now;
	if (gap < NANOSECONDS_PER_CALL)
		timing->polling += gap;
	else
		timing->stride = 0;
	if (gap < NANOSECONDS_PER_CALL / 4)
		timing->stride = MIN(2 * timing->stride + 1, STRIDE_LIMIT);
	timing->to_skip = timing->stride;
}

static uint64_t allowance_by_pace(struct pace *pace, uint64_t bytes, uint64_t duration)
{
	if (pace->bytes != bytes || !pace->nanoseconds || duration < pace->nanoseconds)
		*pace = (struct pace){bytes, duration};
	return PACE_SLACK * pace->nanoseconds;
}

static uint64_t allowance_by_size(struct pace *pace, struct outcome outcome, uint64_t duration)
{
	uint64_t moving = outcome.bytes * NANOSECONDS_PER_BYTE;

	switch (outcome.activity) {
	case ACTIVITY_WAITING:
		return 0;
	case ACTIVITY_TRANSFER: {
		uint64_t by_pace = allowance_by_pace(pace, outcome.bytes, duration);

		return NANOSECONDS_PER_CALL + MIN(moving, by_pace);
	}
	case ACTIVITY_COMPLETION: /* The quickest one says nothing: its data may have moved before it began. */
		return NANOSECONDS_PER_CALL + moving;
	case ACTIVITY_VAIN_POLL:
		return duration > NANOSECONDS_PER_CALL ? moving : 0;
	case ACTIVITY_FILE:
		return duration;
	default:
		return NEVER_IDLE;
	}
}

uint64_t transfer_allowance(struct pace *pace, struct outcome outcome, uint64_t duration, uint64_t polling)
{
	uint64_t by_size = allowance_by_size(pace, outcome, duration), sent = outcome.bytes - outcome.received;
	/* A sender polls while its peer fetches the data, unless it has as much to fetch itself. */
	uint64_t being_fetched = (sent - MIN(sent, outcome.received)) * NANOSECONDS_PER_BYTE;
	uint64_t by_polling = NANOSECONDS_PER_CALL + duration - polling + being_fetched;

	return by_size == NEVER_IDLE ? by_size : MIN(by_size, by_polling);
}
