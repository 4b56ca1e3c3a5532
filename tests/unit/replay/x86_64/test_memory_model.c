#include "collectors/replay/x86_64/block_cost.h"
#include "collectors/replay/x86_64/memory_model.h"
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
				       .division_cycles = {4, 7, 14},
				       .load_cycles = {4, 5}};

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
	assert_false(outcome.hit || outcome.was_stale || outcome.was_dirty);
	cache_begin_window(&cache);
	outcome = cache_access(&cache, 3, false);
	assert_true(outcome.was_dirty && outcome.was_stale && !outcome.was_empty);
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
	struct access_sink sink = memory_model_begin_window(model, CODE);
	ARRAY(struct touched_page) pages = {0};
	struct piece piece = {0};

	for (uint64_t i = 0; sink.consume && i < ACCESSES; i++) {
		uint64_t address = DATA + (start + i * stride) % size;

		sink.consume(sink.context,
			     &(struct memory_access){CODE, address, ACCESS_SIZE, store ? ACCESS_STORE : ACCESS_LOAD, 4},
			     1);
		if (i * stride < size && address % TARGET_PAGE_SIZE < stride)
			ARRAY_PUSH(pages)->address = address - address % TARGET_PAGE_SIZE;
	}
	memory_model_end_window(model, pages.items, pages.count, 4096.0 * MB);
	memory_model_describe(model, &block, &piece);
	free(pages.items);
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

#define assert_cycles(code, cycles)                                                                                    \
	assert_near(block_least_cycles(&machine, (const unsigned char *)(code), sizeof(code) - 1), cycles, 0)

static void a_block_is_bound_by_its_width_its_divider_or_its_chain(void **state)
{
	(void)state;
	/* inc rax; inc rbx; inc rcx; inc rdx; inc rsi; inc rdi */
	assert_cycles("\x48\xff\xc0\x48\xff\xc3\x48\xff\xc1\x48\xff\xc2\x48\xff\xc6\x48\xff\xc7", 1.5);
	/* 1: vdivpd ymm0, ymm1, ymm2; vdivpd ymm3, ymm1, ymm2; dec ecx; jnz 1b */
	assert_cycles("\xc5\xf5\x5e\xc2\xc5\xf5\x5e\xda\xff\xc9\x75\xf4", 2 * 7);
	/* 1: mov rax, [rax]; dec ecx; jnz 1b */
	assert_cycles("\x48\x8b\x00\xff\xc9\x75\xf9", 4);
	/* 1: mov rax, [rdx + 8 * rax]; dec ecx; jnz 1b */
	assert_cycles("\x48\x8b\x04\xc2\xff\xc9\x75\xf8", 5);
	/* 1: mulsd xmm0, xmm1; addsd xmm0, xmm1; dec ecx; jnz 1b */
	assert_cycles("\xf2\x0f\x59\xc1\xf2\x0f\x58\xc1\xff\xc9\x75\xf4", 6);
	/* The same with a jump elsewhere, which carries nothing round. */
	assert_cycles("\xf2\x0f\x59\xc1\xf2\x0f\x58\xc1\xff\xc9\x75\x10", 0.75);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_least_recently_used_entry_goes_first),
		cmocka_unit_test(an_array_misses_the_levels_that_it_does_not_fit),
		cmocka_unit_test(stored_lines_are_written_back),
		cmocka_unit_test(pages_beyond_the_tlbs_reach_miss_it),
		cmocka_unit_test(a_block_is_bound_by_its_width_its_divider_or_its_chain),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
