#include "collectors/python/stand_ins.h"

/* After so many in a row, the scheduler or the set of CPUs does not allow a prompt reading, and a late one must do. */
#define MISSES_TO_BEAR 6

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

void stand_ins_decide(struct stand_ins *stand_ins, struct reading reading, struct unwound *unwound)
{
	uint64_t place = unwound->frame_tops[0];
	bool is_good = reading.prompt && reading.outcome >= PYTHON_NO_FRAMES;
	bool is_miss = !is_good && !(reading.prompt && reading.outcome == PYTHON_PASSED_OVER);
	/* To take every late reading that finds the thread unmoved would favour long calls over brief ones beside them.
	 */
	bool is_in_long_call = reading.call && reading.call == stand_ins->last_call;

	stand_ins->last_call = reading.call;
	if (is_miss && is_in_long_call) {
		stand_ins->last_place = place;
		return;
	}
	stand_ins->misses = is_good ? 0 : stand_ins->misses + is_miss;
	unwound->is_put_off =
		!is_good && stand_ins->misses <= MISSES_TO_BEAR && stand_ins->waiting < WAITING_SAMPLE_LIMIT;
	if (unwound->is_put_off) {
		stand_ins->places[stand_ins->waiting++] = place;
		return;
	}
	for (unsigned i = 0; i < stand_ins->waiting; i++) {
		bool is_like_last =
			distance(stand_ins->places[i], stand_ins->last_place) < distance(stand_ins->places[i], place);

		unwound->owed_to_last += is_like_last;
		unwound->owed += !is_like_last;
	}
	stand_ins->waiting = 0;
	stand_ins->last_place = place;
}
