/* Loops, and which instruction a sample counts for, in listings made by hand. Each instruction is one byte. */
#include "tests/unit/unit.h"

#include "inspect/flow.h"
#include "inspect/heat.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BASE 0x1000

struct bench {
	struct listing *listing;
	struct profile *profile;
	struct function *function;
	struct heat heat;
};

static int setup(void **state)
{
	struct bench *bench = *state = allocate(sizeof(*bench));

	bench->listing = allocate(sizeof(*bench->listing));
	bench->listing->path = string_copy("/program");
	bench->listing->build_id = string_copy("ab");
	bench->profile = profile_create();
	bench->function = profile_function(bench->profile, "work", "program");
	return 0;
}

static int teardown(void **state)
{
	struct bench *bench = *state;

	heat_deinit(&bench->heat);
	listing_destroy(bench->listing);
	profile_destroy(bench->profile);
	free(bench);
	return 0;
}

/* Each word is an instruction: add, call, load, nop, ret, or a branch (b) or jump (j) with the number of its target. */
static void assemble(struct bench *bench, const char *code)
{
	control_list controls = {0};

	for (uint64_t at = 0; *code; at++, code = strchrnul(code, ' '), code += *code == ' ') {
		struct operation operation = {.size = 1, .load_bytes = *code == 'l' ? 8 : 0, .padding = *code == 'n'};

		operation.flow = *code == 'b'	? FLOW_BRANCH
				 : *code == 'j' ? FLOW_JUMP
				 : *code == 'r' ? FLOW_STOP
						: FLOW_ON;
		if (*code == 'c')
			operation.flow = FLOW_CALL;
		operation.target = isdigit(code[1]) ? BASE + strtoul(code + 1, NULL, 10) : 0;
		*ARRAY_PUSH(bench->listing->steps) =
			(struct step){.address = BASE + at, .offset = at, .operation = operation, .loop = NOWHERE};
		*ARRAY_PUSH(controls) = (struct control){BASE + at, operation.target, .size = 1,
							 .padding = operation.padding, .flow = operation.flow};
	}
	struct nest nest = nest_of(flow_graph_of_code(controls));
	flow_add_loops(bench->listing, &nest);
	nest_deinit(&nest);
	flow_analyse(bench->listing);
}

static struct site *sample(struct bench *bench, const char *build_id, uint64_t offset, double seconds)
{
	struct site *site =
		function_site(bench->function, profile_module(bench->profile, "/program", build_id), offset);

	site->seconds = seconds;
	tally_add(&bench->function->tally, Q_USER_TIME, amount_from_os(seconds));
	return site;
}

static void set_miss_time(struct bench *bench, double seconds)
{
	struct tally *tally = &bench->function->tally;

	tally_add(tally, Q_L1D_MISS_TIME, (struct amount){.sum = seconds, .covered = tally_sum(tally, Q_USER_TIME)});
}

static const struct warmth *measure(struct bench *bench)
{
	heat_measure(&bench->heat, bench->listing, bench->profile, bench->function);
	return bench->heat.steps;
}

static void a_sample_counts_for_what_ran_before_it(void **state)
{
	struct bench *bench = *state;
	/* The entry; a loop that is entered in its middle; two ways that join; and a case after padding. */
	const int causes[] = {0, 0, 4, 2, 3, 4, 5, 7, 7, 8, 10, 7, 11};

	assemble(bench, "add j3 add add b2 b7 add b11 add ret nop add ret");
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		assert_int_equal(bench->listing->steps.items[i].cause, causes[i]);
}

static void a_jump_back_from_a_rare_case_is_no_loop(void **state)
{
	struct bench *bench = *state;

	assemble(bench, "b3 add ret add j1");
	assert_int_equal(bench->listing->loops.count, 0);
}

static void growing_the_stack_is_no_loop(void **state)
{
	struct bench *bench = *state;

	assemble(bench, "b3 add ret call j0");
	assert_int_equal(bench->listing->loops.count, 0);
}

static void the_hottest_loop_is_not_that_of_the_hottest_instruction(void **state)
{
	struct bench *bench = *state;

	assemble(bench, "add add add b1 add add b4 b0 ret");
	sample(bench, "ab", 2, 2);
	sample(bench, "ab", 3, 3);
	sample(bench, "ab", 5, 4);
	sample(bench, "ab", 1, 1);
	measure(bench);
	const struct listed_loop *loop = &bench->listing->loops.items[bench->heat.hot_loop];
	assert_int_equal(loop->first, 1);
	assert_int_equal(loop->last, 3);
	assert_int_equal(bench->heat.focus, 2);
	assert_near(bench->heat.loop_seconds, 6, 0);
}

static void a_miss_goes_back_to_its_load_and_adds_up_to_the_functions_figure(void **state)
{
	struct bench *bench = *state;

	assemble(bench, "load add load add add ret");
	sample(bench, "ab", 1, 2);
	sample(bench, "ab", 4, 8)->miss_seconds = 3;
	set_miss_time(bench, 6);
	const struct warmth *steps = measure(bench);
	assert_near(steps[0].miss_seconds, 0, 0);
	assert_near(steps[2].miss_seconds, 6, 1e-9);
	assert_near(steps[2].seconds, 6, 1e-9);
	assert_near(steps[3].seconds, 2, 1e-9);
}

static void counted_misses_are_divided_among_the_accesses_by_time(void **state)
{
	struct bench *bench = *state;

	assemble(bench, "load add load add ret");
	sample(bench, "ab", 1, 2);
	sample(bench, "ab", 2, 2);
	sample(bench, "ab", 3, 6);
	assert_near(measure(bench)[2].miss_seconds, 0, 0);
	set_miss_time(bench, 4);
	const struct warmth *steps = measure(bench);
	assert_near(steps[0].miss_seconds, 1, 1e-9);
	assert_near(steps[1].miss_seconds, 0, 0);
	assert_near(steps[2].miss_seconds, 3, 1e-9);
}

static void samples_of_another_build_are_kept_apart(void **state)
{
	struct bench *bench = *state;

	assemble(bench, "add add ret");
	sample(bench, "ab", 1, 1);
	sample(bench, "cd", 1, 2);
	sample(bench, "ab", 3, 4);
	assert_near(measure(bench)[0].seconds, 1, 0);
	assert_near(bench->heat.unlisted_seconds, 6, 0);
}

#define bench_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		bench_test(a_sample_counts_for_what_ran_before_it),
		bench_test(a_jump_back_from_a_rare_case_is_no_loop),
		bench_test(growing_the_stack_is_no_loop),
		bench_test(the_hottest_loop_is_not_that_of_the_hottest_instruction),
		bench_test(a_miss_goes_back_to_its_load_and_adds_up_to_the_functions_figure),
		bench_test(counted_misses_are_divided_among_the_accesses_by_time),
		bench_test(samples_of_another_build_are_kept_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
