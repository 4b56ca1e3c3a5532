#include "collectors/replay/x86_64/scouting.h"

#include "base/clock.h"
#include "collectors/replay/x86_64/tactics.h"

#include <math.h>

#define USUAL_PAUSE 10e-3
/* A compiler needs longer, for its window's code to be translated. */
#define SECONDS_PER_NEW_BLOCK 8e-6
#define MARGIN 1.15
#define SHORTEST_WINDOW 60e-6

struct pause {
	const struct interpreter *interpreter;
	double began, longest, known_blocks;
};

static bool is_out_of_time(void *context)
{
	const struct pause *pause = context;
	double translating =
		SECONDS_PER_NEW_BLOCK * fmax(0, interpreter_block_count(pause->interpreter) - pause->known_blocks);

	return clock_now() - pause->began > fmin(pause->longest, USUAL_PAUSE + translating);
}

struct scouted scout(struct interpreter *interpreter, struct snapshot *snapshot, const struct machine_state *start,
		     struct scouting scouting)
{
	static const struct machine_state unreachable;
	struct pause pause = {interpreter, clock_now(), scouting.longest_pause, interpreter_block_count(interpreter)};
	double rate = MARGIN * scouting.instruction_rate;
	const struct window window = {.start = start,
				      .end = &unreachable,
				      .instruction_limit = rate * LONGEST_SCOUTED_WINDOW,
				      .is_out_of_time = is_out_of_time,
				      .context = &pause,
				      .pages = snapshot_scouting_source(snapshot)};
	struct window_result result;

	interpreter_run(interpreter, &window, &result);
	double seconds = result.outcome == WINDOW_SYSTEM_CALL ? INFINITY : result.interpreted / rate;
	return (struct scouted){result.interpreted, fmin(LONGEST_SCOUTED_WINDOW, fmax(SHORTEST_WINDOW, seconds))};
}
