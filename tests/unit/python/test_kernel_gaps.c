#include "tests/unit/unit.h"

#include "collectors/python/kernel_gaps.h"
#include "model/profile.h"

#include <string.h>

static const struct symbol outer = {"main", "job.py"}, fill = {"fill", "job.py"}, count = {"count", "job.py"};

struct timeline {
	struct kernel_gaps gaps;
	struct stack_times found;
	double cpu_time, user_time;
};

static void sample(struct timeline *timeline, const struct symbol *inner, double in_kernel)
{
	timeline->user_time += 0.01;
	timeline->cpu_time += 0.01 + in_kernel;
	kernel_gaps_note(
		&timeline->gaps,
		(struct gap_end){(const struct symbol *[]){inner, &outer}, 2, timeline->cpu_time, timeline->user_time},
		&timeline->found);
}

static void assert_charged(struct timeline *timeline, double to_outer, double to_fill)
{
	double seconds[2] = {0};

	kernel_gaps_end_interval(&timeline->gaps, timeline->user_time, &timeline->found);
	MAP_FOR_EACH (const struct stack_time, row, &timeline->found.rows)
		if (row->place.depth == 1 || !strcmp(row->place.frames[1]->name, fill.name))
			seconds[row->place.depth - 1] += row->amount.seconds;
	assert_near(seconds[0], to_outer, 1e-9);
	assert_near(seconds[1], to_fill, 1e-9);
	assert_near(stack_times_seconds(&timeline->found), to_outer + to_fill, 1e-9);
	stack_times_deinit(&timeline->found);
}

static void a_phase_has_the_gaps_within_it(UNUSED_STATE)
{
	struct timeline timeline = {0};

	for (int i = 0; i < 60; i++)
		sample(&timeline, i < 30 ? &count : &fill, i < 30 ? 0 : 0.02);
	assert_charged(&timeline, 0.02, 29 * 0.02);
}

static void functions_that_take_turns_leave_them_to_their_caller(UNUSED_STATE)
{
	struct timeline timeline = {0};

	for (int i = 0; i <= 60; i++)
		sample(&timeline, i % 12 ? &fill : &count, 0.01);
	assert_charged(&timeline, 60 * 0.01, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_phase_has_the_gaps_within_it),
		cmocka_unit_test(functions_that_take_turns_leave_them_to_their_caller),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
