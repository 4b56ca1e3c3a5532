/* The evidence that scripted traces give of one loop, which is a single block. */
#include "tests/unit/unit.h"

#include "collectors/replay/loop_records.h"
#include "loops/finder.h"
#include "model/loops.h"

enum { HEAD = 0x100, LAST = 0x110, AFTER = 0x112, TRIPS = 8 };

static const struct symbol symbol = {"work", "program"};
static const struct machine_loop loop = {{&symbol, "/program", "", HEAD}, .depth = 1, .innermost = true};

static struct location locate(void *context, pid_t pid, uint64_t address)
{
	(void)context, (void)pid;
	return (struct location){&symbol, "/program", "", address};
}

static const struct machine_loop *loop_at(void *context, pid_t pid, uint64_t address, const struct location *location)
{
	(void)context, (void)pid, (void)location;
	return address < AFTER ? &loop : NULL;
}

/* For each iteration, where the predictor missed the end of every pass. */
static double mispredictions_with(float passes_in_a_trace)
{
	struct loop_records records = {0};
	struct profile *profile = profile_create();
	const struct loop *row = machine_loop_row(&loop, profile);

	for (int trace = 0; trace < 10; trace++) {
		*ARRAY_PUSH(records.arriving.blocks) =
			(struct block_finding){HEAD,
					       LAST,
					       AFTER,
					       HEAD,
					       .runs = TRIPS * passes_in_a_trace,
					       .taken = (TRIPS - 1) * passes_in_a_trace,
					       .facts = {[FACT_MISPREDICTIONS] = passes_in_a_trace}};
		loop_records_end_trace(&records, &(struct stretch){0}, (struct memory_sizes){0},
				       (struct locator){locate, .loop_at = loop_at});
	}
	loop_records_report(&records, 1, profile);
	double mispredictions = row->evidence.facts[FACT_MISPREDICTIONS];
	loop_records_deinit(&records);
	profile_destroy(profile);
	return mispredictions;
}

static void an_exit_is_judged_only_by_traces_with_several_passes(UNUSED_STATE)
{
	assert_near(mispredictions_with(20), 1.0 / TRIPS, 1e-6);
	assert_near(mispredictions_with(1), 0, 1e-6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(an_exit_is_judged_only_by_traces_with_several_passes)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
