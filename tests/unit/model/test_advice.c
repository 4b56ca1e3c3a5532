/* The cases in which advice must choose, or keep silent. Real programs for each kind are in the end-to-end tests. */
#include "tests/unit/unit.h"

#include "model/advice/advice.h"
#include "model/parallel.h"

#include <stdlib.h>
#include <string.h>

#define RATE 500

/* Ten seconds on two cores with 512-bit vectors. */
static int setup(void **state)
{
	struct profile *profile = *state = profile_create();

	profile->run.vector_bits = 512;
	tally_add(&profile->total, Q_REAL_TIME, amount_from_os(10));
	tally_add(&profile->total, Q_THREAD_TIME, amount_from_os(10));
	tally_add(&profile->total, Q_AVAILABLE_CORES, amount_from_os(2));
	return 0;
}

static int teardown(void **state)
{
	profile_destroy(*state);
	return 0;
}

static struct cell *run(struct profile *profile, pid_t tid, const char *name, const char *module, double seconds)
{
	struct thread *thread = profile_thread(profile, (struct thread_id){.pid = 1, .tid = tid});
	struct cell *cell = thread_cell(thread, profile_function(profile, name, module));
	const enum quantity quantities[] = {Q_CPU_TIME, Q_USER_TIME, Q_SAMPLES};

	for (size_t i = 0; i < COUNT_OF(quantities); i++) {
		struct amount amount = amount_from_os(quantities[i] == Q_SAMPLES ? RATE * seconds : seconds);

		cell_add(cell, quantities[i], amount);
		profile_add_to_thread(profile, thread, quantities[i], amount);
	}
	return cell;
}

static struct cell *spend(struct cell *cell, enum quantity quantity, double share, double bias_bound)
{
	double time = tally_sum(&cell->tally, Q_USER_TIME);

	cell_add(cell, quantity,
		 (struct amount){.sum = share * time,
				 .covered = time,
				 .bias_bound = bias_bound * time,
				 .source = bias_bound > 0 ? SOURCE_ESTIMATED : SOURCE_SAMPLED});
	return cell;
}

/* The findings of the run's advice, each after a bar. */
static void assert_findings(const struct profile *profile, const char *expected)
{
	struct advice_list list = advice_of_run(profile);
	struct text_buffer buffer;
	FILE *stream = text_buffer_open(&buffer);

	ARRAY_FOR_EACH (advice, list)
		fprintf(stream, "|%s", advice->finding);
	free(list.items);
	AUTO_FREE char *findings = text_buffer_close(&buffer);
	assert_string_equal(findings, expected);
}

static void an_estimate_is_marked_and_a_vague_one_is_silent(void **state)
{
	spend(run(*state, 1, "vague", "program", 6), Q_L1D_MISS_TIME, 0.5, 0.4);
	spend(run(*state, 1, "clear", "program", 4), Q_L1D_MISS_TIME, 0.5, 0.2);
	assert_findings(*state, "|waiting for memory takes ~50% of its time");
}

static void a_stall_comes_before_the_arithmetic_that_it_holds_up(void **state)
{
	spend(spend(run(*state, 1, "a", "program", 3), Q_SCALAR_FLOAT_TIME, 0.9, 0), Q_DIVIDE_TIME, 0.3, 0);
	spend(spend(run(*state, 1, "b", "program", 7), Q_DIVIDE_TIME, 0.5, 0), Q_L1D_MISS_TIME, 0.6, 0);
	assert_findings(*state,
			"|waiting for memory takes 60% of its time|divides and square roots take 30% of its time");
}

static void scalar_code_is_blamed_unless_it_mostly_waits(void **state)
{
	spend(spend(run(*state, 1, "a", "program", 6), Q_SCALAR_FLOAT_TIME, 0.9, 0), Q_L1D_MISS_TIME, 0.4, 0);
	spend(spend(run(*state, 1, "b", "program", 4), Q_SCALAR_FLOAT_TIME, 0.9, 0), Q_L1D_MISS_TIME, 0.6, 0);
	assert_findings(*state,
			"|scalar floating point takes 90% of its time|waiting for memory takes 60% of its time");
}

static void a_minor_function_is_reported_only_with_a_cause(void **state)
{
	struct cell *minor = spend(run(*state, 1, "minor", "program", 0.4), Q_SCALAR_FLOAT_TIME, 1, 0);

	run(*state, 1, "major", "program", 9.6);
	assert_findings(*state, "");
	assert_string_equal(advice_for_function(*state, minor->function, &minor->tally).kind, "scalar_float");
	spend(minor, Q_DIVIDE_TIME, 1, 0);
	assert_findings(*state, "|divides and square roots take 100% of its time");
}

static void width_goes_by_the_recorded_machine_and_spares_the_c_library(void **state)
{
	struct profile *profile = *state;

	spend(spend(run(profile, 1, "own", "libcurve.so", 5), Q_VECTOR_TIME, 0.8, 0), Q_VECTOR_BIT_TIME, 0.8 * 120, 0);
	spend(spend(run(profile, 1, "native", "libcurve.so", 5), Q_VECTOR_TIME, 1, 0), Q_VECTOR_BIT_TIME, 256, 0);
	spend(spend(run(profile, 1, "memcpy", "libc.so.6", 5), Q_VECTOR_TIME, 1, 0), Q_VECTOR_BIT_TIME, 128, 0);
	assert_findings(profile, "|128-bit vectors, on a CPU with 512, take 80% of its time");
	profile->run.vector_bits = 128;
	assert_findings(profile, "");
	profile->run.vector_bits = 0;
	assert_findings(profile, "");
}

static void only_threads_with_the_same_job_are_compared(void **state)
{
	run(*state, 1, "solve", "program", 9);
	run(*state, 2, "write_log", "program", 1);
	assert_findings(*state, "");
	run(*state, 3, "solve", "program", 2);
	run(*state, 4, "solve", "program", 4);
	assert_findings(*state, "|of 3 threads with the same job, tid 1 works 9.00 s and the others 3.00 s on average");
}

static void threads_that_may_have_taken_turns_are_not_imbalanced(void **state)
{
	run(*state, 1, "solve", "program", 6);
	run(*state, 2, "solve", "program", 1);
	assert_findings(*state, "");
}

static void waiting_behind_other_programs_is_not_too_many_threads(void **state)
{
	struct profile *profile = *state;

	run(profile, 1, "a", "program", 3);
	run(profile, 2, "b", "program", 3);
	tally_add(&profile->total, Q_WAIT_TIME, amount_from_os(14));
	assert_findings(profile, "");
	tally_add(&profile->total, Q_WAIT_TIME, amount_from_os(10));
	assert_findings(profile, "|3.0 threads are runnable on average, on 2 cores");
}

#define profile_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

static void ranks_on_cores_of_their_own_are_not_too_many_threads(void **state)
{
	struct profile *profile = *state;

	run(profile, 1, "work", "app", 4);
	tally_add(&profile->total, Q_WAIT_TIME, amount_from_os(36));
	struct advice_list list = advice_of_run(profile);
	assert_int_equal(list.count, 1);
	assert_string_equal(list.items[0].kind, "oversubscribed");
	free(list.items);

	for (int number = 0; number < 2; number++)
		tally_add(&profile_rank(profile, (struct rank_id){0, number})->tally, Q_AVAILABLE_CORES,
			  amount_from_os(2));
	list = advice_of_run(profile);
	assert_int_equal(list.count, 0);
	free(list.items);
}

/* A region and a serial loop, each with 3% of the time and a gain of under 2%. At first the loop is too brief. */
static void openmp_advice_goes_by_the_time_of_the_code_and_not_by_the_gain(void **state)
{
	struct profile *profile = *state;
	struct parallel_row like = {PARALLEL_REGION, "step", "program", profile_module(profile, "/program", "")};
	struct tally *region = &profile_parallel_row(profile, &like)->tally;

	tally_add(&profile->total, Q_PARALLEL_TIME, amount_from_os(9.7));
	tally_add(&profile->total, Q_TEAM_TIME, amount_from_os(2 * 9.7));
	tally_add(region, Q_PARALLEL_TIME, amount_from_os(0.3));
	tally_add(region, Q_TEAM_TIME, amount_from_os(0.6));
	tally_add(region, Q_IMBALANCE_TIME, amount_from_os(0.2));
	tally_add(region, Q_UNEVEN_TIME, amount_from_os(0.1));
	like.kind = PARALLEL_SERIAL_LOOP;
	tally_add(&profile_parallel_row(profile, &like)->tally, Q_SERIAL_TIME, amount_from_os(0.3));
	assert_findings(profile, "|work is uneven in this parallel region, so its threads idle for 33% of their time");
	tally_add(&profile->total, Q_REAL_TIME, amount_from_os(10));
	assert_findings(profile, "");
	tally_add(&profile_parallel_row(profile, &like)->tally, Q_SERIAL_TIME, amount_from_os(0.3));
	assert_findings(profile, "|this serial loop runs on one thread for 0.60 s while the rest of the team idles");
}

/* A team of two spends half of the run in it. */
static struct tally *add_region(struct profile *profile)
{
	struct parallel_row like = {PARALLEL_REGION, "step", "program", profile_module(profile, "/program", "")};
	struct tally *rows[] = {&profile_parallel_row(profile, &like)->tally, &profile->total};

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		tally_add(rows[i], Q_PARALLEL_TIME, amount_from_os(5));
		tally_add(rows[i], Q_TEAM_TIME, amount_from_os(10));
	}
	return rows[0];
}

static struct parallel_row *add_serial_loop(struct profile *profile, char *function, uint64_t offset, double seconds)
{
	struct parallel_row *row =
		profile_parallel_row(profile, &(struct parallel_row){PARALLEL_SERIAL_LOOP, function, "program",
								     profile_module(profile, "/program", ""), offset});

	row->line = string_copy("sum.h:8");
	tally_add(&row->tally, Q_SERIAL_TIME, amount_from_os(seconds));
	return row;
}

static double only_gain(const struct profile *profile)
{
	struct advice_list list = advice_of_run(profile);

	assert_int_equal(list.count, 1);
	double gain = advice_gain(list.items);
	free(list.items);
	return gain;
}

static void serial_loops_of_one_line_add_up_only_within_a_function(void **state)
{
	add_region(*state);
	add_serial_loop(*state, "sum<float>", 1, 2);
	add_serial_loop(*state, "sum<float>", 2, 0.5);
	add_serial_loop(*state, "sum<double>", 3, 1);
	assert_findings(*state, "|this serial loop runs on one thread for 2.50 s while the rest of the team idles"
				"|this serial loop runs on one thread for 1.00 s while the rest of the team idles");
}

static void add_trips(struct loop *loop, double trips)
{
	tally_add(&loop->tally, Q_LOOP_ITERATIONS, amount_from_os(trips));
	tally_add(&loop->tally, Q_LOOP_ENTRIES, amount_from_os(1));
}

/* The inner loop of a nest has 10^9 iterations in 2 s. */
static void a_serial_nest_promises_a_gain_only_if_it_outlasts_opening_a_region(void **state)
{
	struct profile *profile = *state;
	const struct module *file = add_serial_loop(profile, "sum", 1, 2)->file;
	struct loop *outer = profile_loop(profile, &(struct loop){"sum", "program", file, 1, .depth = 1});
	struct loop *inner = profile_loop(profile, &(struct loop){"sum", "program", file, 2, .outer = 1, .depth = 2});

	add_region(profile);
	tally_add(&inner->tally, Q_CPU_TIME, amount_from_os(2));
	tally_add(&inner->tally, Q_INSTRUCTIONS, amount_from_os(8e9));
	loop_evidence_merge(&inner->evidence,
			    &(struct loop_evidence){1, {[FACT_INSTRUCTIONS] = 8, [FACT_ISSUE_CYCLES] = 2}});
	add_trips(inner, 100);
	assert_near(only_gain(profile), 1, 0.01);
	add_trips(outer, 10);
	assert_findings(profile, "|this serial loop runs on one thread for 2.00 s while the rest of the team idles, "
				 "but for only ~2 microseconds at a time");
	assert_near(only_gain(profile), 0, 0.01);
	add_trips(outer, 190);
	assert_near(only_gain(profile), 0.8, 0.01);
}

static void overhead_is_blamed_on_the_schedule_if_that_explains_it(void **state)
{
	struct tally *region = add_region(*state);

	tally_add(region, Q_CPU_TIME, amount_from_os(9));
	tally_add(region, Q_DISPATCH_TIME, amount_from_os(2));
	tally_add(region, Q_SLOWDOWN_TIME, amount_from_os(1));
	assert_findings(*state, "");
	tally_add(region, Q_SLOWDOWN_TIME, amount_from_os(3));
	assert_findings(*state, "|the runtime's overhead makes this parallel region last 4.00 s longer than all its "
				"threads' work together");
	tally_add(region, Q_DISPATCH_TIME, amount_from_os(4));
	assert_findings(*state, "|handing out iterations takes 60% of the threads' time in this parallel region");
	assert_near(only_gain(*state), 3, 0.01);
}

static void a_barrier_alone_is_no_proof_of_uneven_work(void **state)
{
	add_region(*state);
	spend(run(*state, 1, FUNCTION_OPENMP_BARRIER, "libgomp.so.1", 9), Q_SPIN_TIME, 1, 0);
	tally_add(&((struct profile *)*state)->total, Q_SPIN_TIME, amount_from_os(9));
	struct advice_list list = advice_of_run(*state);
	assert_int_equal(list.count, 1);
	assert_non_null(strstr(list.items->remedy, "no one cause stands out"));
	free(list.items);
}

static void pftops_own_code_gets_no_advice(void **state)
{
	spend(run(*state, 1, FUNCTION_PFTOP, "", 9), Q_SPIN_TIME, 1, 0);
	const struct function *own = profile_function(*state, FUNCTION_PFTOP, "");
	assert_null(advice_for_function(*state, own, &own->tally).kind);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		profile_test(an_estimate_is_marked_and_a_vague_one_is_silent),
		profile_test(pftops_own_code_gets_no_advice),
		profile_test(a_stall_comes_before_the_arithmetic_that_it_holds_up),
		profile_test(scalar_code_is_blamed_unless_it_mostly_waits),
		profile_test(a_minor_function_is_reported_only_with_a_cause),
		profile_test(width_goes_by_the_recorded_machine_and_spares_the_c_library),
		profile_test(openmp_advice_goes_by_the_time_of_the_code_and_not_by_the_gain),
		profile_test(serial_loops_of_one_line_add_up_only_within_a_function),
		profile_test(a_serial_nest_promises_a_gain_only_if_it_outlasts_opening_a_region),
		profile_test(overhead_is_blamed_on_the_schedule_if_that_explains_it),
		profile_test(a_barrier_alone_is_no_proof_of_uneven_work),
		profile_test(only_threads_with_the_same_job_are_compared),
		profile_test(threads_that_may_have_taken_turns_are_not_imbalanced),
		profile_test(waiting_behind_other_programs_is_not_too_many_threads),
		profile_test(ranks_on_cores_of_their_own_are_not_too_many_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
