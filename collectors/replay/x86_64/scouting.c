#include "collectors/replay/x86_64/scouting.h"

#include "base/clock.h"

#include <math.h>

#define PAUSE_LIMIT 5e-3
/* A compiler needs this long for one window's code to be translated. */
#define PAUSE_LIMIT_WHILE_COMPUTING 40e-3
#define MARGIN 1.15
#define SHORTEST_WINDOW 60e-6

struct scouted scout(struct interpreter *interpreter, struct snapshot *snapshot, const struct machine_state *start,
		     struct scouting scouting)
{
	static const struct machine_state unreachable;
	double deadline = clock_now() + (scouting.thread_sleeps ? PAUSE_LIMIT : PAUSE_LIMIT_WHILE_COMPUTING);
	double rate = MARGIN * scouting.instruction_rate;
	const struct window window = {.start = start,
				      .end = &unreachable,
				      .instruction_limit = rate * LONGEST_SCOUTED_WINDOW,
				      .pages = snapshot_scouting_source(snapshot, deadline)};
	struct window_result result;

	interpreter_run(interpreter, &window, &result);
	return (struct scouted){result.interpreted, result.outcome == WINDOW_MISSING_PAGE
							    ? fmax(SHORTEST_WINDOW, result.interpreted / rate)
							    : LONGEST_SCOUTED_WINDOW};
}
