/* Windows whose end is easy to mistake. Replay must find the right moment or none. */
#include "tests/unit/unit.h"
#include "tests/unit/x86_64/real_window.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <time.h>

static _Alignas(TARGET_PAGE_SIZE) double data[2 * TARGET_PAGE_SIZE / sizeof(double)] = {1.5};

static void expect_after(struct real_window *real, const unsigned char *routine, unsigned instructions)
{
	real_window_begin_at(real, routine, data);
	for (unsigned window = 1; window <= 3; window++) {
		real_cpu_step(real->child, instructions);
		assert_int_equal(real_window_replay(real), WINDOW_VERIFIED);
		assert_int_equal(real->result.total.instructions, window * instructions);
	}
}

ROUTINE(counts_in_red_zone, "1: mov ecx, 20; 2: loop 2b; inc dword ptr [rsp - 100]; jmp 1b");
ROUTINE(counts_in_outer_frame, "sub rsp, 4096; 1: mov ecx, 20; 2: loop 2b; inc dword ptr [rsp + 4096]; jmp 1b");
ROUTINE(counts_in_heap, "1: mov rcx, [rdi + 16]; mov ecx, 20; 2: loop 2b; inc dword ptr [rdi + 8]; jmp 1b");
ROUTINE(counts_in_floats, "1: addsd xmm0, [rdi]; jmp 1b");

static void a_counter_may_be_anywhere(void **state)
{
	expect_after(*state, counts_in_red_zone, 500);
	expect_after(*state, counts_in_outer_frame, 500);
	expect_after(*state, counts_in_heap, 500);
	expect_after(*state, counts_in_floats, 500);
}

/* Its iterations are far longer than a look ahead. */
ROUTINE(counts_seldom, "sub rsp, 4096; 1: mov ecx, 100000; 2: loop 2b; inc qword ptr [rsp + 4096]; jmp 1b");

static void a_counter_may_be_in_a_frame_that_replay_has_yet_to_reach(void **state)
{
	struct real_window *real = *state;

	real_window_begin_at(real, counts_seldom, data);
	real_cpu_step(real->child, 100);
	/* The registers are the same two iterations later. */
	uint64_t counter = real->start.gpr[GPR_RSP];
	long count = ptrace(PTRACE_PEEKDATA, real->child, counter, NULL);
	assert_int_equal(ptrace(PTRACE_POKEDATA, real->child, counter, count + 2), 0);
	assert_int_equal(real_window_replay(real), WINDOW_VERIFIED);
	assert_int_equal(real->result.total.instructions, 2 * 100003 + 100);
}

ROUTINE(spins, "mov ecx, 100; 1: loop 1b; 2: pause; cmp dword ptr [rdi + 8], 0; je 2b");
ROUTINE(repeats_slowly, "1: mov ecx, 300000; 2: loop 2b; jmp 1b");

static void a_state_that_repeats_proves_nothing(void **state)
{
	struct real_window *real = *state;

	real_window_begin_at(real, repeats_slowly, data);
	real_cpu_step(real->child, 100);
	real->window.credible_from = 0;
	assert_int_equal(real_window_replay(real), WINDOW_REPEATS);
	real->window.credible_from = 1;
	real_window_begin_at(real, spins, data);
	real_cpu_step(real->child, 200);
	assert_int_equal(real_window_replay(real), WINDOW_REPEATS);
}

static bool is_the_third_question(void *questions, uint64_t instructions)
{
	(void)instructions;
	return ++*(int *)questions >= 3;
}

static void a_loop_that_needs_no_page_still_ends_when_time_is_up(void **state)
{
	struct real_window *real = *state;
	int questions = 0;

	real_window_begin_at(real, repeats_slowly, data);
	real_cpu_step(real->child, 100);
	real_window_replay(real);
	real->window.end = NULL;
	real->window.instruction_limit = 100000000;
	real->window.is_out_of_time = is_the_third_question;
	real->window.start_over = NULL;
	real->window.context = &questions;
	interpreter_run(real->interpreter, &real->window, &real->result);
	assert_int_equal(real->result.outcome, WINDOW_LIMIT);
	assert_in_range(real->result.interpreted, 1, 100000);
}

ROUTINE(fills, "xor ecx, ecx; 1: inc ecx; mov [rdi + 8], ecx; jmp 1b");

static void other_threads_may_write_beside_it_but_not_over_it(void **state)
{
	struct real_window *real = *state;

	real_window_begin_at(real, fills, data);
	real_cpu_step(real->child, 301);
	/* The other half of the same word. */
	assert_int_equal(ptrace(PTRACE_POKEDATA, real->child, (char *)data + 12, 7), 0);
	assert_int_equal(real_window_replay(real), WINDOW_VERIFIED);
	assert_false(real->result.exact);
	assert_int_equal(real->result.total.instructions, 301);

	assert_int_equal(ptrace(PTRACE_POKEDATA, real->child, (char *)data + 8, 7), 0);
	assert_int_equal(real_window_replay(real), WINDOW_LIMIT);
}

ROUTINE(roots_in_place, "xor ecx, ecx; 1: movsd xmm0, [rdi]; sqrtsd xmm0, xmm0; movsd [rdi], xmm0;"
			"movq rdx, xmm0; mov [rsp - 8], rdx; inc ecx; jmp 1b");
ROUTINE(counts_in_place, "1: inc dword ptr [rdi + 8]; mov ecx, [rdi + 8]; jmp 1b");

static void a_page_read_late_may_spoil_floats_but_not_integers(void **state)
{
	struct real_window *real = *state;

	real->late_page = (uintptr_t)data;
	expect_after(real, roots_in_place, 30);
	assert_false(real->result.exact);
	real_window_begin_at(real, counts_in_place, data);
	real_cpu_step(real->child, 30);
	assert_int_equal(real_window_replay(real), WINDOW_LIMIT);
}

ROUTINE(divides_by_itself,
	"xor ecx, ecx; 1: movsd xmm0, [rdi]; divsd xmm0, xmm0; movsd [rsp - 8], xmm0; inc ecx; jmp 1b");

static void a_spoilt_float_may_be_a_nan(void **state)
{
	struct real_window *real = *state;

	real->late_page = (uintptr_t)data;
	real_window_begin_at(real, divides_by_itself, data);
	real_cpu_step(real->child, 30);
	assert_int_equal(ptrace(PTRACE_POKEDATA, real->child, data, 0), 0);
	assert_int_equal(real_window_replay(real), WINDOW_VERIFIED);
	assert_int_equal(real->result.total.instructions, 30);
}

/* The state is the same whatever the clock says. */
ROUTINE(waits_for_the_clock, "1: mov ecx, 20; 2: loop 2b; rdtsc; xor eax, eax; xor edx, edx; jmp 1b");

static void a_clock_fails_a_window_even_after_its_end(void **state)
{
	struct real_window *real = *state;

	real_window_begin_at(real, waits_for_the_clock, data);
	real_cpu_step(real->child, 3 * 25 + 10);
	assert_int_equal(real_window_replay(real), WINDOW_UNPREDICTABLE);
	/* In the first iteration. */
	assert_in_range(real->result.interpreted, 1 + 20 + 1, 25);
}

static void run_past_a_waypoint(struct real_window *real, struct waypoint *waypoint, unsigned before, unsigned after)
{
	*waypoint = (struct waypoint){0};
	real->window.waypoint = waypoint;
	real_cpu_step(real->child, before);
	real_cpu_get(real->child, &real->end);
	memcpy(waypoint->gpr, real->end.gpr, sizeof(waypoint->gpr));
	waypoint->rip = real->end.rip;
	real_cpu_step(real->child, after);
}

static void replay_gives_up_soon_on_a_waypoint_that_does_not_come(void **state)
{
	struct real_window *real = *state;
	struct waypoint waypoint;

	real_window_begin_at(real, fills, data);
	run_past_a_waypoint(real, &waypoint, 100, 3000);
	waypoint.latest = 200;
	assert_int_equal(real_window_replay(real), WINDOW_VERIFIED);
	waypoint.gpr[GPR_RDI]++;
	assert_int_equal(real_window_replay(real), WINDOW_LIMIT);
	assert_in_range(real->result.interpreted, 200, 1000);
}

ROUTINE(loads_between_iterations, "1: mov ecx, 20; 2: loop 2b; mov ecx, [rdi]; inc dword ptr [rsp - 8]; jmp 1b");

static void an_early_likeness_does_not_survive_a_failure(void **state)
{
	struct real_window *real = *state;

	real->missing_page = (uintptr_t)data;
	real_window_begin_at(real, loads_between_iterations, data);
	real_cpu_step(real->child, 3 * 24 + 5);
	assert_int_equal(real_window_replay(real), WINDOW_MISSING_PAGE);
}

static void read_the_clock(void)
{
	struct timespec now;

	for (volatile int i = 0; i < 50; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

static void the_vdsos_clock_fails_a_window_but_not_a_trace(void **state)
{
	struct real_window *real = *state;

	real_window_begin(real, read_the_clock);
	assert_int_equal(real_window_finish(real), WINDOW_UNPREDICTABLE);
	real->window.end = NULL;
	interpreter_run(real->interpreter, &real->window, &real->result);
	/* At the breakpoint that follows the function. */
	assert_int_equal(real->result.outcome, WINDOW_UNSUPPORTED);
	assert_in_range(real->result.total.instructions, 50 * 20, 50 * 2000);
}

static void only_an_early_match_is_checked_to_the_limit(void **state)
{
	struct real_window *real = *state;

	real->window.credible_from = 10000;
	real->window.instruction_limit = 80000;
	real_window_begin_at(real, counts_in_red_zone, data);
	real_cpu_step(real->child, 11000);
	assert_int_equal(real_window_replay(real), WINDOW_VERIFIED);
	assert_in_range(real->result.interpreted, 11000, 40000);

	real->window.instruction_limit = 2000000;
	real_window_begin_at(real, repeats_slowly, data);
	real_cpu_step(real->child, 100);
	assert_int_equal(real_window_replay(real), WINDOW_REPEATS);
}

#define ROWS(name, after_each) ROUTINE(name, "1: mov ecx, 300; 2: dec ecx; jnz 2b; inc edx; " after_each "; jmp 1b")
ROWS(counts_rows_in_red_zone, "dec dword ptr [rsp - 128]");
ROWS(loads_and_stores_a_count, "mov esi, [rsp - 4]; inc esi; mov [rsp - 8], rsi");
ROWS(keeps_a_bound_in_red_zone, "cmp edx, [rsp - 8]; mov [rsp - 4], edx");
ROWS(spills_to_red_zone, "mov [rsp - 16], rdx; inc dword ptr [rsp - 12]");
ROWS(counts_rows_on_stack, "dec dword ptr [rsp]");

static enum window_outcome from_a_sample(struct real_window *real, const unsigned char *routine)
{
	real->window.is_from_a_sample = real->window.may_skip = true;
	real->window.accesses.consume = NULL;
	real_window_begin_at(real, routine, data);
	real_cpu_step(real->child, 700);
	return real_window_replay(real);
}

static void a_sample_starts_no_window_that_counts_in_the_red_zone(void **state)
{
	assert_int_equal(from_a_sample(*state, counts_rows_in_red_zone), WINDOW_RED_ZONE);
	assert_int_equal(from_a_sample(*state, loads_and_stores_a_count), WINDOW_RED_ZONE);
	assert_int_equal(from_a_sample(*state, keeps_a_bound_in_red_zone), WINDOW_VERIFIED);
	assert_int_equal(from_a_sample(*state, spills_to_red_zone), WINDOW_VERIFIED);
	assert_int_equal(from_a_sample(*state, counts_rows_on_stack), WINDOW_VERIFIED);
}

ROUTINE(divides_by_zero, "xor ecx, ecx; div ecx");
ROUTINE(loads, "nop; mov eax, [rdi]");
ROUTINE(changes_a_segment, "nop; wrfsbase rax");

static void each_failure_says_why(void **state)
{
	struct real_window *real = *state;
	const struct {
		const unsigned char *routine;
		enum window_outcome outcome;
	} cases[] = {
		{divides_by_zero, WINDOW_FAULT}, {loads, WINDOW_MISSING_PAGE}, {changes_a_segment, WINDOW_UNSUPPORTED}};

	real->missing_page = (uintptr_t)data;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		real_window_begin_at(real, cases[i].routine, data);
		interpreter_run(real->interpreter, &real->window, &real->result);
		assert_int_equal(real->result.outcome, cases[i].outcome);
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, real_window_set_up, real_window_tear_down)
	const struct CMUnitTest tests[] = {
		TEST(a_counter_may_be_anywhere),
		TEST(a_counter_may_be_in_a_frame_that_replay_has_yet_to_reach),
		TEST(a_sample_starts_no_window_that_counts_in_the_red_zone),
		TEST(a_state_that_repeats_proves_nothing),
		TEST(a_loop_that_needs_no_page_still_ends_when_time_is_up),
		TEST(other_threads_may_write_beside_it_but_not_over_it),
		TEST(a_page_read_late_may_spoil_floats_but_not_integers),
		TEST(a_spoilt_float_may_be_a_nan),
		TEST(a_clock_fails_a_window_even_after_its_end),
		TEST(replay_gives_up_soon_on_a_waypoint_that_does_not_come),
		TEST(an_early_likeness_does_not_survive_a_failure),
		TEST(the_vdsos_clock_fails_a_window_but_not_a_trace),
		TEST(only_an_early_match_is_checked_to_the_limit),
		TEST(each_failure_says_why),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
