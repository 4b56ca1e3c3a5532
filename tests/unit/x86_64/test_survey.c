/* What a survey finds in traces of small loops, against arithmetic. */
#include "tests/unit/unit.h"
#include "tests/unit/x86_64/real_window.h"

#include "collectors/replay/survey/survey.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <sys/user.h>
#include <xmmintrin.h>

#define WORDS 65536

static _Alignas(TARGET_PAGE_SIZE) union {
	double numbers[WORDS];
	uint64_t integers[WORDS];
} memory;

struct rig {
	struct machine machine;
	struct survey survey;
	struct watched_lines watched;
	struct machine_state start;
	double facts[FACTS_PER_ITERATION]; /* for each run of the block that ran most */
	struct block_finding hottest;
};

static const void *own_page(void *context, uint64_t address, enum page_use use)
{
	(void)context;
	return use == PAGE_CODE || address - (uintptr_t)&memory < sizeof(memory) ? (const void *)address : NULL;
}

static void set_status(struct rig *rig, uint32_t flags)
{
	memcpy(rig->start.xstate + offsetof(struct user_fpregs_struct, mxcsr), &(uint32_t){_MM_MASK_MASK | flags}, 4);
}

static int set_up(void **state)
{
	struct rig *rig = *state = allocate(sizeof(*rig));

	rig->machine = (struct machine){.l1d = {512, 8},
					.l1i = {512, 8},
					.l2 = {8192, 8},
					.dtlb = {1536, 12},
					.itlb = {1536, 12},
					.division_cycles = {4, 4, 8},
					.load_cycles = {4, 5},
					.misprediction_cycles = 16,
					.subnormal_cycles[ARITHMETIC_MULTIPLY] = 150};
	for (size_t i = 0; i < WORDS; i++)
		memory.numbers[i] = 1;
	rig->start.gpr[GPR_RDI] = (uintptr_t)&memory;
	set_status(rig, 0);
	return 0;
}

static int tear_down(void **state)
{
	survey_deinit(&((struct rig *)*state)->survey);
	free(*state);
	return 0;
}

static void survey(struct rig *rig, const unsigned char *routine, pid_t tid)
{
	const struct architecture *architecture = architecture_here();
	struct interpreter *interpreter = architecture->create();
	struct memory_model *model = memory_model_create(&rig->machine);
	const struct page_source pages = {own_page};

	rig->start.rip = (uintptr_t)routine;
	architecture->run(interpreter,
			  &(struct window){.start = &rig->start,
					   .instruction_limit = 100000,
					   .pages = pages,
					   .accesses = memory_model_begin_window(model)},
			  &(struct window_result){0});
	memory_model_end_window(model, sizeof(memory));
	survey_trace(&rig->survey, &rig->machine,
		     &(struct surveyed_trace){{architecture, &rig->start, pages}, model, &rig->watched, {1, tid}, 1});
	memory_model_destroy(model);
	architecture->destroy(interpreter);

	rig->hottest = (struct block_finding){0};
	ARRAY_FOR_EACH (block, rig->survey.findings.blocks)
		rig->hottest = block->runs > rig->hottest.runs ? *block : rig->hottest;
	assert_true(rig->hottest.runs > 0);
	for (enum loop_fact fact = 0; fact < FACTS_PER_ITERATION; fact++) {
		rig->facts[fact] = 0;
		ARRAY_FOR_EACH (block, rig->survey.findings.blocks)
			rig->facts[fact] += block->facts[fact] / rig->hottest.runs;
	}
}

static void assert_strides(const struct rig *rig, enum access_pattern pattern, int stride)
{
	assert_true(rig->survey.findings.accesses.count > 0);
	ARRAY_FOR_EACH (access, rig->survey.findings.accesses) {
		assert_int_equal(access->pattern, pattern);
		assert_int_equal(access->stride, stride);
	}
}

ROUTINE(members, "lea rdx, [rdi + 512000]; 1: movsd xmm0, [rdi]; movsd xmm1, [rdi + 8]; movsd xmm2, [rdi + 128];"
		 "movsd xmm3, [rdi + 136]; add rdi, 256; cmp rdi, rdx; jne 1b");

ROUTINE(members_unevenly, "1: movupd xmm0, [rdi + 144]; movlpd xmm0, [rdi + 24]; add rdi, 256; jmp 1b");

static void an_unrolled_stride_is_that_of_the_source(void **state)
{
	struct rig *rig = *state;

	survey(rig, members, 1);
	assert_strides(rig, PATTERN_REGULAR, 128);
	assert_near(rig->facts[FACT_STRIDED_LINES], 2, 0.01);
	assert_near(rig->facts[FACT_USED_BYTES], 32, 0.1);
	assert_near(rig->hottest.iterations_left, 512000.0 / 256, 0);
	survey(rig, members_unevenly, 1);
	assert_strides(rig, PATTERN_REGULAR, 128);
}

ROUTINE(picked,
	"1: movupd xmm0, [rdi]; .rept 70; nop; .endr; movupd xmm1, [rdi + 16]; unpcklpd xmm0, xmm1; addpd xmm2, xmm0;"
	"add rdi, 32; jmp 1b");
ROUTINE(both_picked, "1: movupd xmm0, [rdi]; movupd xmm1, [rdi + 16]; movapd xmm3, xmm0; unpcklpd xmm0, xmm1;"
		     "unpckhpd xmm3, xmm1; mulpd xmm0, xmm3; add rdi, 32; jmp 1b");

static void members_that_shuffles_drop_are_not_used(void **state)
{
	struct rig *rig = *state;

	survey(rig, picked, 1);
	assert_strides(rig, PATTERN_REGULAR, 16);
	assert_near(rig->facts[FACT_STRIDED_USED_BYTES], 16, 0.1);
	survey(rig, both_picked, 1);
	assert_near(rig->facts[FACT_STRIDED_LINES], 0, 0);
	assert_near(rig->facts[FACT_USED_BYTES], 32, 0.1);
}

ROUTINE(column, "1: .rept 80; mov rax, [rdi]; add rdi, 4104; .endr; jmp 1b");

static void a_stride_shows_within_one_iteration_of_a_loop_that_is_unrolled_far(void **state)
{
	survey(*state, column, 1);
	assert_strides(*state, PATTERN_REGULAR, 4104);
}

ROUTINE(sum, "xor eax, eax; 1: addsd xmm0, [rdi + rax * 8]; inc rax; cmp rax, 60000; jne 1b");
ROUTINE(prefix_sum, "xor eax, eax; 1: addsd xmm0, [rdi + rax * 8]; movsd [rdi + rax * 8], xmm0; inc rax;"
		    "cmp rax, 60000; jne 1b");
ROUTINE(independent, "xor eax, eax; 1: movsd xmm0, [rdi + rax * 8]; .rept 20; addsd xmm0, xmm1; .endr;"
		     "movsd [rdi + rax * 8], xmm0; inc rax; cmp rax, 60000; jne 1b");
ROUTINE(through_memory, "xor eax, eax; 1: movsd xmm0, [rdi + rax * 8]; mulsd xmm0, xmm0;"
			"movsd [rdi + rax * 8 + 8], xmm0; inc rax; cmp rax, 60000; jne 1b");

/* An addition and a multiplication each take three cycles. A chain counts only once it has outlasted the window. */
static void a_sum_differs_from_a_recurrence_and_from_a_long_iteration(void **state)
{
	struct rig *rig = *state;

	survey(rig, sum, 1);
	assert_strides(rig, PATTERN_UNIT, 8);
	assert_near(rig->facts[FACT_CHAIN_CYCLES], 3, 0.05);
	assert_near(rig->facts[FACT_SUM_CYCLES], 3, 0.3);
	assert_near(rig->facts[FACT_STORED_LINKS] + rig->facts[FACT_OVERLAPS], 0, 0);
	assert_near(rig->hottest.iterations_left, 60000, 0);
	assert_near(rig->facts[FACT_SUMMED_TERMS], 1, 0.01);
	survey(rig, prefix_sum, 1);
	assert_near(rig->facts[FACT_STORED_LINKS], 1, 0.1);
	survey(rig, independent, 1);
	assert_near(rig->facts[FACT_SUM_CYCLES], 0, 0.5);
	assert_near(rig->facts[FACT_SUMMED_TERMS], 0, 0);
	assert_near(rig->facts[FACT_STORED_LINKS] + rig->facts[FACT_OVERLAPS], 0, 0.05);
	survey(rig, through_memory, 1);
	assert_near(rig->facts[FACT_OVERLAPS], 1, 0.05);
	assert_near(rig->facts[FACT_RECURRENCE_CYCLES], 3 + 2 * 4, 0.3);
}

#define OVER_NUMBERS(body) "xor eax, eax; 1: movsd xmm1, [rdi + rax * 8];" body "; inc rax; cmp rax, 60000; jne 1b"

ROUTINE(copied_sum, OVER_NUMBERS("movapd xmm2, xmm0; addsd xmm2, xmm1; subsd xmm2, xmm3; movapd xmm0, xmm2"));
ROUTINE(least, OVER_NUMBERS("minsd xmm0, xmm1"));
ROUTINE(place_of_least, OVER_NUMBERS("comisd xmm0, xmm1; cmova edx, eax; minsd xmm0, xmm1"));
ROUTINE(compensated, OVER_NUMBERS("subsd xmm1, xmm3; movapd xmm2, xmm0; addsd xmm0, xmm1; movapd xmm3, xmm0;"
				  "subsd xmm3, xmm2; subsd xmm3, xmm1"));
ROUTINE(clamped, OVER_NUMBERS("addsd xmm0, xmm1; maxsd xmm0, xmm2"));
ROUTINE(alternating, OVER_NUMBERS("subsd xmm1, xmm0; movapd xmm0, xmm1"));
ROUTINE(scaled_by_a_sum, OVER_NUMBERS("addsd xmm0, xmm2; mulsd xmm1, xmm0"));

static void only_a_reduction_has_no_other_use_for_its_partial_results(void **state)
{
	const unsigned char *const recurrences[] = {place_of_least, compensated, clamped, alternating, scaled_by_a_sum};
	struct rig *rig = *state;

	survey(rig, copied_sum, 1);
	assert_near(rig->facts[FACT_SUMMED_TERMS], 2, 0.02);
	assert_near(rig->facts[FACT_PARTIAL_SUM_USES] + rig->facts[FACT_EXTREME_TERMS], 0, 0);
	survey(rig, least, 1);
	assert_near(rig->facts[FACT_EXTREME_TERMS], 1, 0.01);
	assert_near(rig->facts[FACT_PARTIAL_SUM_USES], 0, 0);
	for (size_t i = 0; i < COUNT_OF(recurrences); i++) {
		survey(rig, recurrences[i], 1);
		assert_true(rig->facts[FACT_PARTIAL_SUM_USES] > 0.9);
	}
}

ROUTINE(short_list, "mov ecx, 100; 1: addsd xmm0, [rdi + 8]; mov rdi, [rdi]; dec ecx; jnz 1b");

static void a_carried_chain_counts_from_its_start(void **state)
{
	struct rig *rig = *state;

	memory.integers[0] = (uintptr_t)&memory;
	survey(rig, short_list, 1);
	assert_near(rig->facts[FACT_POINTER_CHAIN_CYCLES], 4, 0.2);
}

/* Down each column of 600 rows of 256 bytes, and along another array. */
#define BY_COLUMNS(between_passes)                                                                                     \
	"lea rsi, [rdi + 200000]; 1: mov rdx, rdi; mov ecx, 600; jmp 2f; 2: mov rax, [rdx]; mov [rsi], rax;"           \
	"add rdx, 256; add rsi, 8; dec ecx; jnz 2b; add rdi, 8;" between_passes "; jmp 1b"

ROUTINE(transposing, BY_COLUMNS("nop"));
ROUTINE(into_one_row, BY_COLUMNS("sub rsi, 4800"));

static void the_other_array_of_a_transpose_goes_on_from_pass_to_pass(void **state)
{
	struct rig *rig = *state;

	survey(rig, transposing, 1);
	assert_near(rig->facts[FACT_ONWARD_BYTES], 8, 0.1);
	assert_near(rig->facts[FACT_REWOUND_BYTES], 0, 0);
	survey(rig, into_one_row, 1);
	assert_near(rig->facts[FACT_ONWARD_BYTES], 0, 0);
	assert_near(rig->facts[FACT_REWOUND_BYTES], 8, 0.1);
}

/* Twelve rows, for eight ways. */
#define ROWS_APART(bytes) "1: mov rsi, rdi; .rept 12; mov rax, [rsi]; add rsi, " #bytes "; .endr; add rdi, 8; jmp 1b"

ROUTINE(rows_in_one_set, ROWS_APART(32768));
ROUTINE(padded_rows, ROWS_APART(32960));

static void rows_that_share_a_set_evict_each_other(void **state)
{
	struct rig *rig = *state;

	survey(rig, rows_in_one_set, 1);
	assert_near(rig->facts[FACT_CONFLICT_LINES], 12 * 7 / 8.0, 0.3);
	survey(rig, padded_rows, 1);
	assert_near(rig->facts[FACT_CONFLICT_LINES], 0, 0);
}

ROUTINE(short_rows, "1: mov rsi, [rdi]; add rdi, 8; xorpd xmm0, xmm0; xor eax, eax; jmp 2f;"
		    "2: addsd xmm0, [rsi + rax * 8]; inc rax; cmp rax, 20; jne 2b; jmp 1b");

static void rows_that_pointers_lead_to_are_summed_directly(void **state)
{
	struct rig *rig = *state;

	for (size_t i = 0; i < WORDS / 2; i++)
		memory.integers[i] = (uintptr_t)&memory.numbers[WORDS / 2];
	survey(rig, short_rows, 1);
	assert_near(rig->facts[FACT_SUMMED_TERMS], 19 / 20.0, 0.01);
	assert_near(rig->facts[FACT_INDIRECT_ACCESSES], 1 / 20.0, 0.01);
}

ROUTINE(picking,
	"xor eax, eax; 1: mov rdx, [rdi + rax * 8]; test dl, 1; lea rdx, [rdi + rdx * 8]; mov rcx, [rdx]; jz 2f; nop;"
	"2: inc rax; cmp rax, 60000; jne 1b");

static void random_indices_have_no_stride_and_mislead_a_branch(void **state)
{
	struct rig *rig = *state;
	unsigned short seed[3] = {1};

	for (size_t i = 0; i < WORDS; i++)
		memory.integers[i] = nrand48(seed) / 1024 % WORDS;
	survey(rig, picking, 1);
	assert_near(rig->facts[FACT_RANDOM_LINES], 1 - 32768.0 / sizeof(memory), 0.05);
	assert_near(rig->facts[FACT_INDIRECT_ACCESSES], 1, 0.01);
	assert_near(rig->facts[FACT_MISPREDICTIONS], 0.5, 0.05);
}

ROUTINE(nest, "1: xor eax, eax; jmp 2f; 2: mov rdx, [rdi + rax * 8]; inc rax; cmp rax, 700; jne 2b; jmp 1b");

static void a_whole_pass_is_counted_and_its_data_is_not_fresh(void **state)
{
	struct rig *rig = *state;

	survey(rig, nest, 1);
	assert_near(rig->hottest.longest_pass, 700, 0);
	assert_near(rig->facts[FACT_FRESH_LINES], 0, 0);
}

ROUTINE(dividing, "movsd xmm1, [rdi]; 1: add rdi, 8; movsd xmm0, [rdi]; divsd xmm0, xmm1; divsd xmm0, [rdi]; jmp 1b");
ROUTINE(taking_roots, "1: sqrtsd xmm0, [rdi]; sqrtpd xmm1, xmm2; divsd xmm0, xmm1; add rdi, 8; jmp 1b");

static void only_a_divisor_that_stays_the_same_can_be_hoisted(void **state)
{
	struct rig *rig = *state;

	survey(rig, dividing, 1);
	assert_near(rig->facts[FACT_DIVIDER_CYCLES], 8, 0.01);
	assert_near(rig->facts[FACT_SAME_DIVISOR_CYCLES], 4, 0.05);
}

static void scalar_roots_are_counted_apart(void **state)
{
	struct rig *rig = *state;

	survey(rig, taking_roots, 1);
	assert_near(rig->facts[FACT_SCALAR_ROOTS], 1, 0.01);
}

ROUTINE(scaling, "1: movsd xmm0, [rdi]; mulsd xmm0, xmm1; add rdi, 8; jmp 1b");

static void subnormal_operands_count_unless_they_are_taken_for_zero(void **state)
{
	const uint32_t taken_for_zero = 0x40;
	struct rig *rig = *state;

	set_status(rig, _MM_EXCEPT_DENORM);
	survey(rig, scaling, 1);
	assert_near(rig->facts[FACT_SUBNORMALS], 0, 0);
	for (size_t i = 0; i < WORDS; i++)
		memory.numbers[i] = DBL_TRUE_MIN;
	survey(rig, scaling, 1);
	assert_near(rig->facts[FACT_SUBNORMAL_CYCLES], 150, 0.01);
	set_status(rig, _MM_EXCEPT_DENORM | taken_for_zero);
	survey(rig, scaling, 1);
	assert_near(rig->facts[FACT_SUBNORMALS], 0, 0);
}

ROUTINE(counting, "1: inc qword ptr [rdi]; jmp 1b");
ROUTINE(counting_later, "1: dec qword ptr [rdi]; jmp 1b");

static void assert_sharing(struct rig *rig, const unsigned char *routine, pid_t tid, size_t word, double falsely,
			   double truly)
{
	rig->start.gpr[GPR_RDI] = (uintptr_t)&memory.integers[word];
	survey(rig, routine, tid);
	assert_near(rig->facts[FACT_FALSELY_SHARED_STORES], falsely, 0.01);
	assert_near(rig->facts[FACT_TRULY_SHARED_STORES], truly, 0.01);
}

static void threads_in_one_loop_share_a_line_falsely_or_truly(void **state)
{
	assert_sharing(*state, counting, 1, 0, 0, 0);
	assert_sharing(*state, counting, 1, 1, 0, 0);
	assert_sharing(*state, counting, 2, 8, 0, 0);
	assert_sharing(*state, counting, 2, 2, 1, 0);
	assert_sharing(*state, counting, 3, 2, 0, 1);
	assert_sharing(*state, counting_later, 1, 3, 0, 0);
}

ROUTINE(rewriting, "1: .rept 9; inc qword ptr [rdi]; .endr; add rdi, 64; jmp 1b");
ROUTINE(two_counters, "1: inc qword ptr [rdi]; inc qword ptr [rdi + 8]; jmp 1b");

static void lines_of_earlier_loops_make_room_for_a_shared_one(void **state)
{
	for (size_t word = 0; word < WORDS - 8192; word += 4096)
		assert_sharing(*state, rewriting, 1, word, 0, 0);
	for (size_t word = WORDS - 64; word < WORDS; word += 8) {
		assert_sharing(*state, two_counters, 1, word, 0, 0);
		assert_sharing(*state, two_counters, 2, word + 2, 2, 0);
	}
}

static void a_change_during_the_pause_shows_another_writer(void **state)
{
	struct rig *rig = *state;

	rig->watched = (struct watched_lines){{{(uintptr_t)&memory, .changed = 1 << 8}}, 1};
	assert_sharing(rig, counting, 1, 0, 1, 0);
	assert_sharing(rig, counting, 1, 1, 0, 1);
	assert_near(rig->facts[FACT_CONTESTED_STORES], 1, 0.01);
	rig->watched.count = 0;
	assert_sharing(rig, counting_later, 1, 0, 0, 0);
}

#define rig_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(an_unrolled_stride_is_that_of_the_source),
		rig_test(members_that_shuffles_drop_are_not_used),
		rig_test(a_stride_shows_within_one_iteration_of_a_loop_that_is_unrolled_far),
		rig_test(a_sum_differs_from_a_recurrence_and_from_a_long_iteration),
		rig_test(only_a_reduction_has_no_other_use_for_its_partial_results),
		rig_test(a_carried_chain_counts_from_its_start),
		rig_test(the_other_array_of_a_transpose_goes_on_from_pass_to_pass),
		rig_test(rows_that_share_a_set_evict_each_other),
		rig_test(scalar_roots_are_counted_apart),
		rig_test(rows_that_pointers_lead_to_are_summed_directly),
		rig_test(random_indices_have_no_stride_and_mislead_a_branch),
		rig_test(a_whole_pass_is_counted_and_its_data_is_not_fresh),
		rig_test(only_a_divisor_that_stays_the_same_can_be_hoisted),
		rig_test(subnormal_operands_count_unless_they_are_taken_for_zero),
		rig_test(threads_in_one_loop_share_a_line_falsely_or_truly),
		rig_test(lines_of_earlier_loops_make_room_for_a_shared_one),
		rig_test(a_change_during_the_pause_shows_another_writer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
