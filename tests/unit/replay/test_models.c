#include "base/memory.h"
#include "collectors/replay/models/branches.h"
#include "collectors/replay/models/memory_model.h"
#include "model/loop_evidence.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define KB 1024
#define MB (1024 * KB)
#define ACCESSES 65536
#define ACCESS_SIZE 32
#define CODE 0x400000
#define DATA 0x10000000

static const struct machine machine = {.l1d = {32 * KB / LINE_SIZE, 8},
				       .l1i = {32 * KB / LINE_SIZE, 8},
				       .l2 = {512 * KB / LINE_SIZE, 8},
				       .dtlb = {1536, 12},
				       .itlb = {512, 8},
				       .last_level_bytes = 16 * MB,
				       .misprediction_cycles = 20};

static void the_least_recently_used_entry_goes_first(void **state)
{
	struct cache cache;

	(void)state;
	cache_init(&cache, (struct cache_shape){6, 2});
	assert_true(cache_access(&cache, 0, true).was_empty);
	assert_true(cache_access(&cache, 3, false).was_empty);
	assert_true(cache_access(&cache, 1, false).was_empty);
	assert_true(cache_access(&cache, 0, false).hit);

	struct cache_outcome outcome = cache_access(&cache, 6, false);
	assert_false(outcome.hit || outcome.was_dirty);
	outcome = cache_access(&cache, 3, false);
	assert_true(outcome.was_dirty && !outcome.was_empty);
	assert_true(cache_access(&cache, 1, false).hit);
	cache_deinit(&cache);
}

/* One window of a loop of one vector access that goes round an array. */
static struct piece sweep_once(struct memory_model *model, uint64_t size, uint64_t stride, bool store, uint64_t start)
{
	const struct block_instruction instruction = {
		0, 4, (store ? INSTRUCTION_STORES : INSTRUCTION_LOADS) | INSTRUCTION_VECTOR};
	const struct executed_block block = {
		.address = CODE,
		.runs = ACCESSES,
		.work = {.loads = ACCESSES, .load_bytes = ACCESSES * ACCESS_SIZE, .vector_load_elements = 4 * ACCESSES},
		.instructions = &instruction,
		.instruction_count = 1};
	struct access_sink sink = memory_model_begin_window(model);
	struct piece piece = {0};

	for (uint64_t i = 0; sink.consume && i < ACCESSES; i++) {
		uint64_t address = DATA + (start + i * stride) % size;

		sink.consume(sink.context,
			     &(struct memory_access){CODE, address, ACCESS_SIZE, store ? ACCESS_STORE : ACCESS_LOAD},
			     1);
	}
	memory_model_end_window(model, 4096.0 * MB);
	memory_model_describe(model, &block, &piece);
	return piece;
}

/* Per access, in the last of many windows. */
static struct piece sweep(uint64_t size, uint64_t stride, bool store)
{
	struct memory_model *model = memory_model_create(&machine);
	unsigned short random[3] = {1, 2, 3};
	struct piece piece;

	for (int window = 0; window < 20; window++)
		piece = sweep_once(model, size, stride, store, nrand48(random) % size / LINE_SIZE * LINE_SIZE);
	for (size_t m = 0; m < MEASURE_COUNT; m++)
		piece.measures[m] /= ACCESSES;
	memory_model_destroy(model);
	return piece;
}

static void an_array_misses_the_levels_that_it_does_not_fit(void **state)
{
	const double lines_per_access = (double)ACCESS_SIZE / LINE_SIZE;
	struct piece in_l1 = sweep(16 * KB, ACCESS_SIZE, false), in_l2 = sweep(256 * KB, ACCESS_SIZE, false);
	struct piece in_last = sweep(4 * MB, ACCESS_SIZE, false), in_memory = sweep(1024 * MB, ACCESS_SIZE, false);

	(void)state;
	assert_near(in_l1.measures[M_L1D_MISSES] + in_l1.measures[M_L1D_STALL], 0, 0);
	assert_int_equal(in_l1.stall_map, 0);
	assert_near(in_l2.measures[M_L1D_MISSES], lines_per_access, 0.01);
	assert_near(in_l2.measures[M_L2_STALL] + in_l2.measures[M_WRITEBACKS], 0, 0);
	assert_true(in_l2.stall_map & 1);
	assert_true(in_last.measures[M_L2_STALL] > 0);
	assert_near(in_last.measures[M_VECTOR_MEMORY_BYTES], 0, 0);
	assert_near(in_memory.measures[M_VECTOR_MEMORY_BYTES], ACCESS_SIZE, 0.1 * ACCESS_SIZE);
	assert_near(in_memory.measures[M_VECTOR_MEMORY_ELEMENTS], 4, 0.4);
	assert_near(in_memory.measures[M_DTLB_MISSES], (double)ACCESS_SIZE / TARGET_PAGE_SIZE, 0.001);
}

static void stored_lines_are_written_back(void **state)
{
	(void)state;
	assert_near(sweep(256 * KB, ACCESS_SIZE, true).measures[M_WRITEBACKS], 0.5, 0.01);
}

static void pages_beyond_the_tlbs_reach_miss_it(void **state)
{
	(void)state;
	assert_near(sweep(4 * MB, TARGET_PAGE_SIZE, false).measures[M_DTLB_MISSES], 0, 0);
	assert_near(sweep(64 * MB, TARGET_PAGE_SIZE, false).measures[M_DTLB_MISSES], 1, 0.01);
}

/* The measures of one of so many loads of 8 bytes, after windows of other code in a small array. */
static struct piece load_in_new_phase(uint64_t count, uint64_t size, uint64_t stride)
{
	const struct block_instruction instruction = {0, 4, INSTRUCTION_LOADS};
	const struct executed_block block = {
		.address = 2 * CODE, .runs = 1, .work.loads = 1, .instructions = &instruction, .instruction_count = 1};
	struct memory_model *model = memory_model_create(&machine);
	struct piece piece = {0};

	for (int window = 0; window < 10; window++)
		sweep_once(model, MB, LINE_SIZE, false, 0);
	struct access_sink sink = memory_model_begin_window(model);
	for (uint64_t i = 0; i < count; i++)
		sink.consume(sink.context,
			     &(struct memory_access){block.address, 2 * DATA + i * stride % size, 8, ACCESS_LOAD}, 1);
	memory_model_end_window(model, 4096.0 * MB);
	memory_model_describe(model, &block, &piece);
	memory_model_destroy(model);
	return piece;
}

static void a_phase_that_leaps_through_much_memory_may_wait_for_it(UNUSED_STATE)
{
	assert_true(load_in_new_phase(400, 256 * MB, 100 * MB + TARGET_PAGE_SIZE + LINE_SIZE).measures[M_L1D_STALL] >
		    MEMORY_LATENCY);
}

static void the_first_pass_through_an_array_that_fits_l1_is_no_miss(UNUSED_STATE)
{
	assert_near(load_in_new_phase(12000, 28 * KB, 4).measures[M_L1D_MISSES], 0, 0);
}

/* The cycles that one run of a block loses, if it forks as the function says. */
static double cost_of_forking(bool (*taken)(unsigned step, unsigned short *random))
{
	const struct executed_block block = {.address = CODE, .runs = 1};
	struct memory_model *model = memory_model_create(&machine);
	unsigned short random[3] = {1, 2, 3};
	struct piece piece = {0};

	for (int window = 0; window < 4; window++) {
		struct access_sink sink = memory_model_begin_window(model);

		for (unsigned step = 0; step < 5000; step++) {
			uint64_t next = CODE + (taken(step, random) ? 16 : 32);
			const struct memory_access fetches[] = {{CODE, CODE, 8, ACCESS_FETCH | ACCESS_FORKS},
								{next, next, 8, ACCESS_FETCH}};

			sink.consume(sink.context, fetches, COUNT_OF(fetches));
		}
		memory_model_end_window(model, MB);
	}
	memory_model_describe(model, &block, &piece);
	memory_model_destroy(model);
	return piece.measures[M_BRANCH_STALL];
}

static bool at_random(unsigned step, unsigned short *random)
{
	(void)step;
	return erand48(random) < 0.5;
}

static bool seldom(unsigned step, unsigned short *random)
{
	(void)step;
	return erand48(random) < 0.05;
}

static bool in_a_pattern(unsigned step, unsigned short *random) /* NOLINT(readability-non-const-parameter) */
{
	(void)random;
	return step % 10 < 3;
}

static void only_branches_with_no_pattern_cost_time(UNUSED_STATE)
{
	assert_near(cost_of_forking(at_random), 0.5 * 20, 0.5);
	assert_near(cost_of_forking(seldom), 0.05 * 20, 0.5);
	assert_near(cost_of_forking(in_a_pattern), 0, 0.1);
}

static void a_change_of_table_is_seen_in_the_next_window(UNUSED_STATE)
{
	struct memory_model *model = memory_model_create(&machine);

	for (int window = 0; window < 20; window++)
		sweep_once(model, 4 * KB, ACCESS_SIZE, false, 0);
	struct piece piece = sweep_once(model, 1024 * MB, 7 * TARGET_PAGE_SIZE, false, MB);
	assert_true(piece.measures[M_L1D_MISSES] > 0.6 * ACCESSES);
	memory_model_destroy(model);
}

/* No predictor can foresee a coin. One that took its two ways for the same would miss none. */
static void a_coin_is_mispredicted_wherever_the_code_is_loaded(UNUSED_STATE)
{
	enum { TOSSES = 200 };
	unsigned short random[3] = {1};

	for (uint64_t page = 0; page < 2000; page++) {
		AUTO_FREE struct branch_predictor *predictor = allocate(sizeof(*predictor));
		uint64_t branch = 0x555555554b7b + 4096 * page;
		int misses = 0;

		for (int toss = 0; toss < TOSSES; toss++)
			misses += branch_predict(predictor, branch, branch + (erand48(random) < 0.5 ? 13 : -27)) ==
				  PREDICTION_WRONG;
		assert_in_range(misses, TOSSES / 4, TOSSES * 3 / 4);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_coin_is_mispredicted_wherever_the_code_is_loaded),
		cmocka_unit_test(the_least_recently_used_entry_goes_first),
		cmocka_unit_test(an_array_misses_the_levels_that_it_does_not_fit),
		cmocka_unit_test(a_phase_that_leaps_through_much_memory_may_wait_for_it),
		cmocka_unit_test(the_first_pass_through_an_array_that_fits_l1_is_no_miss),
		cmocka_unit_test(stored_lines_are_written_back),
		cmocka_unit_test(pages_beyond_the_tlbs_reach_miss_it),
		cmocka_unit_test(only_branches_with_no_pattern_cost_time),
		cmocka_unit_test(a_change_of_table_is_seen_in_the_next_window),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
