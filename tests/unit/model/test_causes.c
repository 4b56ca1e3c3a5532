/* The rules for loops on scripted evidence: each cause with its gain, and the cases that must stay silent. */
#include "tests/unit/unit.h"

#include "model/advice/advice.h"
#include "model/advice/verdict.h"
#include "model/merge.h"

#include <stdlib.h>
#include <string.h>

#define SECONDS 10.0
#define NATIVE "GNU C17 12.2.0 -march=znver3 -mavx -mavx2 -mno-avx512f -g -O3 -fopenmp"
#define BASELINE "GNU C17 12.2.0 -mtune=generic -march=x86-64 -g -O3"
#define CLANG "Debian clang version 14.0.6"

/* One loop takes the whole run. Its iterations have 8 instructions, which need 2 cycles unless it says so. */
struct script {
	double cycles; /* measured; 0 if they were not */
	double trips;  /* likewise */
	int64_t stride;
	double branch_seconds, math_seconds, callee_seconds, stolen_seconds;
	int threads;
	const char *flags, *path;
	double facts[FACT_COUNT];
};

static void add(struct tally *row, enum quantity quantity, double sum)
{
	tally_add(row, quantity, (struct amount){sum, .covered = SECONDS, .source = SOURCE_SAMPLED});
}

static struct profile *profile_of(const struct script *script)
{
	struct profile *profile = profile_create();
	const struct module file = {(char *)(script->path ?: "/home/user/program"), ""};
	struct loop *loop = profile_loop(profile, &(struct loop){"work", "program", &file, .innermost = true});
	struct tally *rows[] = {&profile->total, &profile_function(profile, "work", "program")->tally, &loop->tally};
	struct loop_evidence evidence = {.weight = 1,
					 .traces = 1,
					 .stride = script->stride ?: 128,
					 .branch = 1,
					 .branch_line = "work.c:12",
					 .variable = "hits",
					 .callee = script->math_seconds ? "exp" : NULL};

	profile->run.vector_bits = 256;
	add(&profile->total, Q_REAL_TIME, SECONDS);
	add(&profile->total, Q_THREAD_TIME, SECONDS);
	add(&profile->total, Q_STEAL_TIME, script->stolen_seconds);
	for (int tid = 1; tid <= script->threads; tid++)
		thread_cell(profile_thread(profile, (struct thread_id){1, tid}),
			    profile_function(profile, "work", "program"));
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		add(rows[i], Q_CPU_TIME, SECONDS - (i ? script->math_seconds + script->callee_seconds : 0));
		add(rows[i], Q_USER_TIME, SECONDS);
		add(rows[i], Q_SAMPLES, 5000);
		add(rows[i], Q_SCALAR_FLOAT_TIME, SECONDS);
		add(rows[i], Q_BRANCH_MISS_TIME, script->branch_seconds);
	}
	add(&loop->tally, Q_CALLEE_TIME, script->math_seconds + script->callee_seconds);
	add(&loop->tally, Q_MATH_TIME, script->math_seconds);
	add(&loop->tally, Q_CYCLES, 3e9 * SECONDS);
	if (script->cycles)
		add(&loop->tally, Q_INSTRUCTIONS, 3e9 * SECONDS / script->cycles * 8);
	if (script->trips) {
		add(&loop->tally, Q_LOOP_ITERATIONS, script->trips);
		add(&loop->tally, Q_LOOP_ENTRIES, 1);
	}
	memcpy(evidence.facts, script->facts, sizeof(evidence.facts));
	evidence.facts[FACT_INSTRUCTIONS] = 8;
	evidence.facts[FACT_ISSUE_CYCLES] = script->facts[FACT_ISSUE_CYCLES] ?: 2;
	evidence.facts[FACT_ITERATIONS_PER_TRACE] = 100;
	evidence.facts[FACT_L2_BYTES] = 1e6;
	evidence.facts[FACT_LAST_LEVEL_BYTES] = 32e6;
	loop_evidence_merge(&loop->evidence, &evidence);
	loop->line = string_copy("work.c:10");
	loop->flags = build_flags_recorded(script->flags ?: NATIVE);
	return profile;
}

/* There must be no other advice, not even on its function. A gain of 0 is none. */
static void assert_advice(struct script script, const char *cause, double gain, const char *words)
{
	struct profile *profile = profile_of(&script);
	struct advice_list list = advice_of_run(profile);

	assert_int_equal(list.count, cause != NULL);
	if (cause) {
		AUTO_FREE char *text = advice_sentence(list.items);

		assert_string_equal(list.items->cause, cause);
		assert_string_equal(list.items->line, "work.c:10");
		assert_near(advice_gain(list.items), gain, 0.01);
		if (!strstr(text, words))
			fail_msg("expected '%s' in '%s'", words, text);
	}
	free(list.items);
	profile_destroy(profile);
}

static void assert_silent(struct script script)
{
	assert_advice(script, NULL, 0, NULL);
}

#define UNIT_STRIDE [FACT_UNIT_ACCESSES] = 2, [FACT_UNIT_BYTES] = 16, [FACT_BRANCHES] = 1, [FACT_SCALAR_FLOATS] = 1
#define VECTOR_GAIN (SECONDS * (1 - 1 / 3.2))
#define STRIDED [FACT_STRIDED_LINES] = 1, [FACT_STRIDED_USED_BYTES] = 8, [FACT_USED_BYTES] = 8, [FACT_FOOTPRINT] = 1e8

static void misses_are_blamed_on_their_pattern_if_they_cost_time(UNUSED_STATE)
{
	struct script streaming = {16, .facts = {[FACT_STREAMED_LINES] = 1,
						 [FACT_FRESH_LINES] = 1,
						 [FACT_USED_BYTES] = 64,
						 [FACT_FOOTPRINT] = 1e8}};
	struct script random = {50, .facts = {[FACT_RANDOM_LINES] = 1, [FACT_USED_BYTES] = 8, [FACT_FOOTPRINT] = 1e8}};

	assert_advice((struct script){20, .facts = {STRIDED}}, "strided_access", 9,
		      "128 bytes uses ~12% of each cache line that it fetches (work.c:10)");
	assert_silent((struct script){2.5, .facts = {STRIDED}});
	assert_silent((struct script){20, .path = "/usr/lib/libfftw3.so.3", .facts = {STRIDED}});
	assert_advice(random, "random_access", 9.6, "over at least ~100 MB");
	/* With no speed, its line costs twice the 4 cycles of one that streams from the last level. */
	assert_advice(
		(struct script){.facts = {[FACT_ISSUE_CYCLES] = 3, [FACT_RANDOM_LINES] = 1, [FACT_FOOTPRINT] = 1e7}},
		"random_access", 10 * (1 - 3 / 8.0), "jumps about");
	random.facts[FACT_FOOTPRINT] = 1e5;
	assert_silent(random);
	assert_advice(streaming, "bandwidth", 10 * (1 - 64 / 24.0 / 16) * 2 / 3, "~12.0 GB/s");
	streaming.facts[FACT_FOOTPRINT] = 1e7;
	assert_silent(streaming);
	streaming.facts[FACT_THREAD_FOOTPRINT] = 1e8;
	assert_advice(streaming, "bandwidth", 10 * (1 - 64 / 24.0 / 16) * 2 / 3, "at least ~10 MB");
	streaming.facts[FACT_FRESH_LINES] = 0;
	assert_silent(streaming);
}

static void a_shared_line_is_blamed_only_if_the_loop_is_slow(UNUSED_STATE)
{
	assert_advice((struct script){40, .facts[FACT_FALSELY_SHARED_STORES] = 1}, "false_sharing", 9.5, "of hits");
	assert_advice((struct script){40, .facts[FACT_TRULY_SHARED_STORES] = 1}, "true_sharing", 9.5, "same bytes");
	assert_advice((struct script){40, .facts = {[FACT_TRULY_SHARED_STORES] = 1, [FACT_ORDERING_CYCLES] = 1}},
		      "true_sharing", 9.75, "same bytes");
	assert_advice((struct script){.facts[FACT_TRULY_SHARED_STORES] = 1}, "true_sharing", 0, "same bytes");
	assert_advice((struct script){.facts = {[FACT_TRULY_SHARED_STORES] = 1, [FACT_CONTESTED_STORES] = 1}},
		      "true_sharing", 8, "same bytes");
	assert_advice((struct script){.facts = {[FACT_TRULY_SHARED_STORES] = 1, [FACT_CONTESTED_STORES] = 0.01}},
		      "true_sharing", 8, "same bytes");
	assert_advice((struct script){22, .facts = {UNIT_STRIDE, [FACT_CHAIN_CYCLES] = 11, [FACT_SUM_CYCLES] = 3,
						    [FACT_FALSELY_SHARED_STORES] = 2, [FACT_CONTESTED_STORES] = 2}},
		      "false_sharing", 5, "of hits");
	assert_silent((struct script){2.2, .facts[FACT_FALSELY_SHARED_STORES] = 1});
}

/* It was timed while the probe kept the other writer away. The model has 2 cycles, and 3 for the contention. */
static void a_contested_atomic_update_is_never_free(UNUSED_STATE)
{
	struct script script = {2.2, .facts = {[FACT_FALSELY_SHARED_STORES] = 0.1, [FACT_CONTESTED_STORES] = 0.1}};

	assert_silent(script);
	script.facts[FACT_ORDERING_CYCLES] = 1.5;
	assert_advice(script, "false_sharing", 6, "of hits");
}

/* Each thread is on a CPU for a quarter of the time. */
static void sharing_costs_only_while_another_thread_runs(UNUSED_STATE)
{
	struct script script = {40, .stolen_seconds = 30, .threads = 2, .facts[FACT_FALSELY_SHARED_STORES] = 1};

	assert_advice(script, "false_sharing", 2.5, "of hits");
	script.threads = 3;
	assert_advice(script, "false_sharing", 10 * (1 - 0.75 * 0.75), "of hits");
}

static void the_model_alone_never_promises_all_of_the_time(UNUSED_STATE)
{
	assert_advice(
		(struct script){
			.facts = {[FACT_STRIDED_LINES] = 8, [FACT_STRIDED_USED_BYTES] = 8, [FACT_FOOTPRINT] = 1e8}},
		"strided_access", 8, "stride");
}

static void divides_are_weighed_against_what_the_loop_calls(UNUSED_STATE)
{
	struct script script = {.facts[FACT_DIVIDER_CYCLES] = 8};

	assert_advice(script, "divides", 0, "take ~100% of its time");
	script.facts[FACT_CALLS] = 1;
	script.callee_seconds = 4;
	assert_silent(script);
	script.cycles = 8;
	assert_advice(script, "divides", 0, "take ~60% of its time");
}

static void no_gain_is_told_as_zero(UNUSED_STATE)
{
	static const struct {
		double gain;
		const char *text;
	} cases[] = {{0.004, "Slow; mend it"},
		     {0.03, "Slow; mend it. That would save about 0.03 s"},
		     {0.31, "Slow; mend it. That would save about 0.3 s"},
		     {31, "Slow; mend it. That would save about 31 s"}};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *text = advice_sentence(
			&(struct advice){.finding = "slow", .remedy = "mend it", .gain = {cases[i].gain}});

		assert_string_equal(text, cases[i].text);
	}
}

static void time_lost_to_branches_is_not_put_down_to_misses(UNUSED_STATE)
{
	assert_advice((struct script){20, .branch_seconds = 8, .facts = {STRIDED, [FACT_WORST_MISS_RATE] = 0.5}},
		      "branch_misses", 8, "work.c:12 is mispredicted ~50% of the time in this loop (work.c:10)");
	assert_advice((struct script){20, .branch_seconds = 2, .facts = {STRIDED}}, "strided_access", 7, "stride");
}

/* Four doubles fit a vector, of which 80% is gained. */
static void only_a_scalar_sum_can_be_reordered(UNUSED_STATE)
{
	struct script sum = {4, .facts = {UNIT_STRIDE, [FACT_CHAIN_CYCLES] = 4, [FACT_SUM_CYCLES] = 4}};

	assert_advice(sum, "dependency_chain", 10 * (1 - 1 / 3.2), "`omp simd reduction`. That");
	sum.facts[FACT_STORED_LINKS] = 1;
	assert_advice(sum, "dependency_chain", 0, "~4 cycles for the one before, in a true recurrence");
	assert_silent((struct script){4, .facts = {[FACT_CHAIN_CYCLES] = 4,
						   [FACT_VECTOR_CHAIN_CYCLES] = 4,
						   [FACT_VECTOR_INSTRUCTIONS] = 4,
						   [FACT_VECTOR_BITS] = 1024}});
}

static void a_sum_whose_partial_results_are_used_is_not_reordered(UNUSED_STATE)
{
	struct script compensated = {12, .facts = {UNIT_STRIDE, [FACT_CHAIN_CYCLES] = 12, [FACT_SUM_CYCLES] = 12,
						   [FACT_SUMMED_TERMS] = 4, [FACT_PARTIAL_SUM_USES] = 2}};
	struct script least = {2, .facts = {UNIT_STRIDE, [FACT_SUMMED_TERMS] = 1, [FACT_EXTREME_TERMS] = 1}};

	assert_advice(compensated, "dependency_chain", 0, "true recurrence");
	assert_advice(least, "dependency_chain", VECTOR_GAIN, "minimum or maximum");
	least.flags = CLANG;
	assert_advice(least, "dependency_chain", VECTOR_GAIN, "with -ffinite-math-only -fno-signed-zeros.");
	least.flags = CLANG " -O3 -march=native -ffinite-math-only";
	assert_advice(least, "dependency_chain", VECTOR_GAIN, "with -fno-signed-zeros.");
	least.facts[FACT_PARTIAL_SUM_USES] = 1; /* to find its index */
	assert_silent(least);
	least.facts[FACT_UNIT_STORES] = 1;
	assert_silent(least);
}

static void a_recurrence_counts_though_it_is_short_or_its_passes_overlap(UNUSED_STATE)
{
	assert_advice((struct script){2.7, .facts = {UNIT_STRIDE, [FACT_ISSUE_CYCLES] = 1, [FACT_CHAIN_CYCLES] = 3,
						     [FACT_RECURRENCE_CYCLES] = 3}},
		      "dependency_chain", 0, "true recurrence");
	assert_advice((struct script){8, .facts = {UNIT_STRIDE, [FACT_CHAIN_CYCLES] = 8, [FACT_STORED_LINKS] = 0.4}},
		      "dependency_chain", 0, "true recurrence");
}

static void a_pragma_comes_with_what_it_needs(UNUSED_STATE)
{
	struct script sum = {4, .flags = CLANG, .facts = {UNIT_STRIDE, [FACT_CHAIN_CYCLES] = 4, [FACT_SUM_CYCLES] = 4}};

	assert_advice(sum, "dependency_chain", VECTOR_GAIN, "reduction` (which needs -fopenmp-simd or -fopenmp).");
	sum.flags = CLANG " -O3 -march=native";
	assert_advice(sum, "dependency_chain", VECTOR_GAIN, "reduction` and -fopenmp-simd.");
	sum.facts[FACT_INNER_BRANCHES] = 1;
	assert_advice(sum, "dependency_chain", VECTOR_GAIN, "if nothing else passes between iterations");
}

static void clang_must_be_told_of_a_vector_maths_library(UNUSED_STATE)
{
	struct script script = {2, .math_seconds = 8};

	assert_advice(script, "math_calls", 5, "calls with -ffast-math.");
	script.flags = CLANG;
	assert_advice(script, "math_calls", 5, "calls only with -ffast-math -fveclib=libmvec.");
	script.flags = CLANG " -Ofast -march=native";
	assert_advice(script, "math_calls", 5, "calls with -fveclib=libmvec.");
}

static void square_roots_that_may_set_errno_need_a_flag(UNUSED_STATE)
{
	const double gain = SECONDS * (1 - 1 / (3.2 * 0.8));
	struct script roots = {8, .facts = {UNIT_STRIDE, [FACT_DIVIDER_CYCLES] = 8, [FACT_SCALAR_ROOTS] = 1}};

	assert_advice(roots, "divides", gain, "vectorise it with `omp simd`.");
	roots.facts[FACT_BRANCHES] += roots.facts[FACT_INNER_BRANCHES] = 1;
	assert_advice(roots, "divides", gain, "vectorise it with -fno-math-errno.");
	roots.facts[FACT_SUMMED_TERMS] = 1;
	assert_advice(roots, "divides", gain, "vectorise it with -fno-math-errno, `omp simd reduction`.");
	roots.flags = "GNU Fortran2008 12.2.0 -march=znver3 -O3 -fopenmp";
	assert_advice(roots, "divides", gain, "vectorise it with `omp simd reduction`.");
}

static void flags_that_keep_a_loop_scalar_come_before_aliasing(UNUSED_STATE)
{
	struct script script = {2, .flags = NATIVE " -O2", .facts = {UNIT_STRIDE, [FACT_UNIT_STORES] = 1}};

	assert_advice(script, "unoptimised", VECTOR_GAIN, "build it with -O3.");
	script.flags = NATIVE " -fno-tree-vectorize";
	assert_advice(script, "unoptimised", VECTOR_GAIN, "build it without -fno-tree-vectorize.");
	script.flags = NATIVE " -O2 -ftree-vectorize";
	assert_advice(script, "aliasing", VECTOR_GAIN, "restrict");
	script.flags = CLANG " -O2";
	assert_advice(script, "aliasing", VECTOR_GAIN, "restrict");
}

static void gcc_selects_between_floats_only_if_they_cannot_trap(UNUSED_STATE)
{
	struct script script = {2, .facts = {UNIT_STRIDE, [FACT_UNIT_STORES] = 1}};

	script.facts[FACT_BRANCHES] += script.facts[FACT_INNER_BRANCHES] = 1;
	assert_advice(script, "unoptimised", VECTOR_GAIN, "build it with -fno-trapping-math.");
	script.flags = NATIVE " -fno-trapping-math";
	assert_silent(script);
	script.flags = CLANG " -O3";
	assert_silent(script);
}

static void loops_are_swapped_only_if_no_other_array_would_get_the_stride(UNUSED_STATE)
{
	struct script script = {20, .stride = 8192, .facts = {STRIDED}};
	const double gain = SECONDS * (1 - 2 / 20.0);

	assert_advice(script, "strided_access", gain, "swap the loops, so that");
	script.facts[FACT_UNIT_BYTES] = 8;
	assert_advice(script, "strided_access", gain, "swap the loops, or work in square blocks if");
	script.facts[FACT_ONWARD_BYTES] = 1;
	assert_advice(script, "strided_access", gain, "; work in square blocks");
	script.facts[FACT_REWOUND_BYTES] = 7;
	assert_advice(script, "strided_access", gain, "swap the loops, so that");
}

static void lines_that_are_fetched_twice_are_blamed_on_conflicts(UNUSED_STATE)
{
	struct script script = {24, .facts = {[FACT_STREAMED_LINES] = 6, [FACT_FOOTPRINT] = 3e5}};

	assert_silent(script);
	script.facts[FACT_CONFLICT_LINES] = 3;
	assert_advice(script, "cache_conflicts", SECONDS * (1 - 3 * 64 / 24.0 / 24), "~50% of the lines");
	script.path = "/usr/lib/libfftw3.so.3";
	assert_silent(script);
}

static void aliasing_needs_a_loop_that_vectors_would_suit(UNUSED_STATE)
{
	static const enum loop_fact obstacles[] = {FACT_OVERLAPS, FACT_CALLS, FACT_INDIRECT_ACCESSES, FACT_BRANCHES};
	const struct script scalar = {2, .facts = {UNIT_STRIDE, [FACT_UNIT_STORES] = 1}};

	assert_advice(scalar, "aliasing", 10 * (1 - 1 / 3.2), "`omp simd`. That");
	for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
		struct script script = scalar;

		script.facts[obstacles[i]]++;
		assert_silent(script);
	}
}

static void arithmetic_is_blamed_where_it_is_slow(UNUSED_STATE)
{
	assert_advice((struct script){100, .facts = {[FACT_SUBNORMALS] = 1, [FACT_SUBNORMAL_CYCLES] = 90}}, "denormals",
		      9.8, "~90 cycles each");
	assert_silent((struct script){4, .facts[FACT_SUBNORMALS] = 1});
	assert_advice((struct script){8, .facts = {[FACT_DIVIDER_CYCLES] = 8, [FACT_SAME_DIVISOR_CYCLES] = 8}},
		      "divides", 7.5, "by a reciprocal");
	assert_advice((struct script){8, .facts[FACT_DIVIDER_CYCLES] = 8}, "divides", 0, "divide less often");
	assert_advice((struct script){10, .facts = {[FACT_DIVIDER_CYCLES] = 10, [FACT_DOUBLES_DIVIDER_CYCLES] = 10}},
		      "divides", 7, "in single precision. That");
	assert_advice((struct script){2, .math_seconds = 8}, "math_calls", 5, "such as exp take 80%");
}

static void only_flags_that_it_lacks_are_suggested(UNUSED_STATE)
{
	struct script narrow = {2, .flags = BASELINE,
				.facts = {UNIT_STRIDE, [FACT_VECTOR_INSTRUCTIONS] = 4, [FACT_VECTOR_BITS] = 512,
					  [FACT_VECTOR_FLOATS] = 2}};

	assert_advice(narrow, "narrow_vectors", 5, "-O3 -march=x86-64 (work.c:10); build it with -march=native.");
	narrow.flags = NATIVE;
	assert_silent(narrow);
	assert_advice((struct script){2, .flags = "GNU C17 12.2.0 -march=znver3 -g", .facts[FACT_FRAME_ACCESSES] = 3},
		      "unoptimised", 7.5, "build it with -O3.");
}

static void flags_count_as_the_compiler_takes_them(UNUSED_STATE)
{
	static const struct {
		const char *command_line, *flag;
		bool lacks;
	} cases[] = {
		{"gcc -O3 -O1", "-O3", true},
		{"gcc -O1 -O3", "-O3", false},
		{"gcc -Ofast", "-O3", false},
		{"gcc -Ofast", "-fno-math-errno", false},
		{"gcc -O2 -fopenmp", "-fopenmp-simd", false},
		{"gcc -march=x86-64 -mavx2", "-march=native", false},
		{"gcc -march=x86-64-v2", "-march=native", true},
		{"clang -march=native", "-march=native", false},
		{"Debian clang version 14.0.6", "-O3", false},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct build_flags flags = build_flags_recorded(cases[i].command_line);

		if (build_lacks(&flags, cases[i].flag) != cases[i].lacks)
			fail_msg("%s, after %s", cases[i].flag, cases[i].command_line);
		free(flags.text);
	}
	struct build_flags seen = build_flags_from_code(true, false);
	assert_true(build_lacks(&seen, "-march=native"));
	assert_false(build_lacks(&seen, "-O3") || build_lacks(&seen, "-ffast-math"));
	free(seen.text);
}

static void the_headline_is_the_largest_loss(UNUSED_STATE)
{
	struct profile *profile = profile_of(&(struct script){4, .facts = {STRIDED}});

	add(&profile->total, Q_WAIT_TIME, 3);
	assert_string_equal(verdict_of(profile).text,
			    "Largest loss: strided access at work.c:10, about 50% of the run");
	add(&profile->total, Q_WAIT_TIME, 3);
	assert_true(verdict_of(profile).held_back);
	profile_destroy(profile);
}

static void runs_add_up_their_gains(UNUSED_STATE)
{
	struct profile *whole = profile_create(), *run = profile_of(&(struct script){20, .facts = {STRIDED}});

	profile_append(whole, run);
	profile_append(whole, run);
	struct advice_list list = advice_of_run(whole);
	assert_int_equal(list.count, 1);
	assert_near(list.items->gain.number, 18, 0.01);
	free(list.items);
	profile_destroy(run);
	profile_destroy(whole);
}

/* Of its 2 cycles, vectors of four leave 2 / 3.2, and adding up their lanes costs each pass 10. */
static void a_short_sum_is_blamed_though_the_core_does_not_wait(UNUSED_STATE)
{
	struct script script = {2, .trips = 40, .facts = {UNIT_STRIDE, [FACT_SUMMED_TERMS] = 1}};

	assert_advice(script, "dependency_chain", SECONDS * (2 - 2 / 3.2 - 10.0 / 40) / 2, "added in order");
	script.trips = 8;
	assert_silent(script);
}

/* Both parts run as often, and an iteration of each takes 10 cycles. The inner part's branch costs 16. */
static void a_branch_loses_time_in_every_part_of_its_loop(UNUSED_STATE)
{
	struct profile *profile = profile_of(&(struct script){
		10, .facts = {[FACT_MISPREDICTIONS] = 1, [FACT_MISPREDICTION_CYCLES] = 16, [FACT_WORST_IS_EXIT] = 1}});
	struct loop *inner = map_first(&profile->loops);
	struct loop *outer = profile_loop(profile, &(struct loop){"work", "program", inner->file, .offset = 4});

	inner->outer = outer->offset;
	outer->line = string_copy(inner->line);
	tally_merge(&outer->tally, &inner->tally, MERGE_IN_SEQUENCE);
	loop_evidence_merge(
		&outer->evidence,
		&(struct loop_evidence){
			1, {[FACT_INSTRUCTIONS] = 8, [FACT_ISSUE_CYCLES] = 2, [FACT_ITERATIONS_PER_TRACE] = 100}, 1});
	struct advice_list list = advice_of_run(profile);
	assert_int_equal(list.count, 1);
	assert_string_equal(list.items->remedy, "select without a branch, or sort the data");
	assert_near(advice_gain(list.items), 2 * SECONDS * 16 / 20, 0.01);
	free(list.items);
	profile_destroy(profile);
}

/* As above, but the source has two loops. The outer one's time alone would pass for the cost of its stride. */
static void uneven_passes_are_blamed_on_the_inner_loop_for_the_whole_nest(UNUSED_STATE)
{
	struct profile *profile = profile_of(&(struct script){
		10, 4,
		.facts = {[FACT_MISPREDICTIONS] = 1, [FACT_MISPREDICTION_CYCLES] = 14, [FACT_WORST_IS_EXIT] = 1}});
	struct profile *strided = profile_of(&(struct script){10, .facts = {STRIDED}});
	struct loop *inner = map_first(&profile->loops), *alone = map_first(&strided->loops);
	struct loop *outer = profile_loop(profile, &(struct loop){"work", "program", inner->file, .offset = 4});

	inner->outer = outer->offset;
	inner->depth = outer->depth + 1;
	outer->line = string_copy("work.c:8");
	tally_merge(&outer->tally, &alone->tally, MERGE_IN_SEQUENCE);
	loop_evidence_merge(&outer->evidence, &alone->evidence);
	struct advice_list list = advice_of_run(profile);
	assert_int_equal(list.count, 1);
	assert_string_equal(list.items->line, "work.c:10");
	assert_string_equal(list.items->remedy, "give its passes one length, or sort them by length");
	assert_near(advice_gain(list.items), 2 * SECONDS * 14 / 20, 0.01);
	free(list.items);
	profile_destroy(strided);
	profile_destroy(profile);
}

/* As when an unrolled body has a loop of retries for each atomic update. The hottest part is healthy. */
static void the_cause_with_most_of_the_time_speaks_for_a_loop(UNUSED_STATE)
{
	struct profile *profile = profile_of(&(struct script){2});
	struct profile *slow = profile_of(
		&(struct script){100, .facts = {[FACT_TRULY_SHARED_STORES] = 1, [FACT_CONTESTED_STORES] = 1}});
	const struct loop *healthy = map_first(&profile->loops), *shared = map_first(&slow->loops);

	for (size_t parts = 1; parts <= 2; parts++) {
		struct loop *part =
			profile_loop(profile, &(struct loop){"work", "program", healthy->file, .offset = parts});

		part->line = string_copy(healthy->line);
		tally_merge(&part->tally, &shared->tally, MERGE_IN_SEQUENCE);
		loop_evidence_merge(&part->evidence, &shared->evidence);
		struct advice_list list = advice_of_run(profile);
		assert_int_equal(list.count, parts - 1);
		if (list.count)
			assert_string_equal(list.items->cause, "true_sharing");
		free(list.items);
	}
	profile_destroy(slow);
	profile_destroy(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(misses_are_blamed_on_their_pattern_if_they_cost_time),
		cmocka_unit_test(a_shared_line_is_blamed_only_if_the_loop_is_slow),
		cmocka_unit_test(a_contested_atomic_update_is_never_free),
		cmocka_unit_test(sharing_costs_only_while_another_thread_runs),
		cmocka_unit_test(the_model_alone_never_promises_all_of_the_time),
		cmocka_unit_test(divides_are_weighed_against_what_the_loop_calls),
		cmocka_unit_test(no_gain_is_told_as_zero),
		cmocka_unit_test(time_lost_to_branches_is_not_put_down_to_misses),
		cmocka_unit_test(only_a_scalar_sum_can_be_reordered),
		cmocka_unit_test(a_short_sum_is_blamed_though_the_core_does_not_wait),
		cmocka_unit_test(a_branch_loses_time_in_every_part_of_its_loop),
		cmocka_unit_test(uneven_passes_are_blamed_on_the_inner_loop_for_the_whole_nest),
		cmocka_unit_test(a_sum_whose_partial_results_are_used_is_not_reordered),
		cmocka_unit_test(a_recurrence_counts_though_it_is_short_or_its_passes_overlap),
		cmocka_unit_test(a_pragma_comes_with_what_it_needs),
		cmocka_unit_test(clang_must_be_told_of_a_vector_maths_library),
		cmocka_unit_test(square_roots_that_may_set_errno_need_a_flag),
		cmocka_unit_test(flags_that_keep_a_loop_scalar_come_before_aliasing),
		cmocka_unit_test(gcc_selects_between_floats_only_if_they_cannot_trap),
		cmocka_unit_test(loops_are_swapped_only_if_no_other_array_would_get_the_stride),
		cmocka_unit_test(lines_that_are_fetched_twice_are_blamed_on_conflicts),
		cmocka_unit_test(the_cause_with_most_of_the_time_speaks_for_a_loop),
		cmocka_unit_test(aliasing_needs_a_loop_that_vectors_would_suit),
		cmocka_unit_test(arithmetic_is_blamed_where_it_is_slow),
		cmocka_unit_test(only_flags_that_it_lacks_are_suggested),
		cmocka_unit_test(flags_count_as_the_compiler_takes_them),
		cmocka_unit_test(the_headline_is_the_largest_loss),
		cmocka_unit_test(runs_add_up_their_gains),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
