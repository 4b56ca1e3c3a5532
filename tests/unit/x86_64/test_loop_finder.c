/* Loops in this program's own file, in functions that are written out so that the answer is known. */
#include "tests/unit/unit.h"

#include "collectors/choice/counts.h"
#include "collectors/counters/attribution.h"
#include "collectors/sampler/samples.h"
#include "model/metrics/metric.h"

#include <unistd.h>

#define FUNCTION(name, body) ".type " name ", @function\n" name ":\n" body ".size " name ", . - " name "\n"
#define SWITCH(name)                                                                                                   \
	name "_head: movslq (%rsi,%rdi,4), %rax\n add %rsi, %rax\n jmp *%rax\n" name "_one: inc %rdi\n jmp " name      \
	     "_head\n" name "_end:\n"                                                                                  \
	     ".pushsection .rodata\n" name "_table: .long " name "_one - " name "_table, " name "_end - " name         \
	     "_table\n.popsection\n"

/* clang-format off */
__asm__(".pushsection .text\n"
	FUNCTION("two_switches",
		 "lea first_table(%rip), %rsi\n" SWITCH("first")
		 "between: lea second_table(%rip), %rsi\n" SWITCH("second") "ret\n")
	FUNCTION("gives_up", "push %rax\n call abort@PLT\n")
	FUNCTION("checks",
		 "test %rdi, %rdi\n js checks_sign\n"
		 "checked: cmp $9, %rdi\n ja too_large\n cmp $7, %rdi\n je unlucky\n ret\n"
		 "too_large: call abort@PLT\n"
		 "checks_sign: test %rsi, %rsi\n js checks_again\n jmp checked\n"
		 "unlucky: call gives_up\n"
		 "checks_again: jmp checked\n")
	FUNCTION("has_a_cold_part",
		 "nop\n warm_head: dec %rdi\n jz warm_end\n warm_jump: jmp has_a_cold_part.cold\n"
		 "warm_tail: jmp warm_head\n warm_end: ret\n")
	FUNCTION("has_a_cold_part.cold", "cold_body: inc %rsi\n jmp warm_tail\n")
	FUNCTION("nested",
		 "nop\n outer_head: mov %rdi, %rax\n inner_head: dec %rax\n jnz inner_head\n"
		 "dec %rdi\n jnz outer_head\n after_both: ret\n")
	".popsection");
/* clang-format on */

#define LABEL extern const char __attribute__((visibility("hidden")))
LABEL first_head[], first_one[], between[], second_head[], second_one[], checked[], too_large[], unlucky[];
LABEL warm_head[], warm_jump[], cold_body[], outer_head[], inner_head[], after_both[];

struct bench {
	struct address_spaces *spaces;
	struct samples samples;
};

static int setup(void **state)
{
	struct bench *bench = *state = allocate(sizeof(*bench));

	bench->spaces = address_spaces_create();
	address_spaces_read(bench->spaces, getpid(), getpid());
	return 0;
}

static int teardown(void **state)
{
	struct bench *bench = *state;

	samples_deinit(&bench->samples);
	address_spaces_destroy(bench->spaces);
	cleanup_free(state);
	return 0;
}

static struct location location_of(struct bench *bench, const char *label)
{
	return address_spaces_locate(bench->spaces, getpid(), (uintptr_t)label);
}

static const struct machine_loop *loop_at(struct bench *bench, const char *label)
{
	struct location location = location_of(bench, label);

	return loop_finder_at(&bench->samples.loops, bench->spaces, getpid(), (uintptr_t)label, &location);
}

static void each_switch_leads_only_to_its_own_cases(void **state)
{
	assert_int_equal(loop_at(*state, first_one)->head, location_of(*state, first_head).offset);
	assert_int_equal(loop_at(*state, second_one)->head, location_of(*state, second_head).offset);
	assert_null(loop_at(*state, between));
}

static void nothing_follows_a_call_that_never_returns(void **state)
{
	assert_null(loop_at(*state, too_large));
	assert_null(loop_at(*state, unlucky));
	assert_null(loop_at(*state, checked));
}

static void a_loop_may_pass_through_a_cold_part(void **state)
{
	assert_int_equal(loop_at(*state, cold_body)->head, location_of(*state, warm_head).offset);
	assert_ptr_equal(loop_at(*state, warm_jump), loop_at(*state, cold_body));
	assert_string_equal(loop_at(*state, cold_body)->location.symbol->name, "has_a_cold_part");
}

static void an_inner_loop_knows_its_outer_one(void **state)
{
	const struct machine_loop *inner = loop_at(*state, inner_head), *outer = loop_at(*state, outer_head);

	assert_ptr_equal(inner->outer, outer);
	assert_true(inner->innermost && !outer->innermost && inner->depth == 2);
	assert_null(loop_at(*state, after_both));
}

static void overflow(struct bench *bench, unsigned channel, const char *label, int times)
{
	while (times--)
		samples_add(
			&bench->samples, bench->spaces, &(struct own_code){0},
			&(struct record){.pid = getpid(),
					 .tid = getpid(),
					 .sample = {.address = (uintptr_t)label, .period = 1000, .channel = channel}});
}

static double cpi_of(struct profile *interval, const struct machine_loop *loop)
{
	struct value cpi = metric_value(METRIC_CPI, interval, &machine_loop_row(loop, interval)->tally);

	assert_int_equal(cpi.source, SOURCE_SAMPLED);
	return cpi.number;
}

static void counters_samples_give_each_loop_its_own_cpi(void **state)
{
	enum { CYCLES = 10, INSTRUCTIONS };
	struct bench *bench = *state;
	struct contribution contributions[] = {
		{.quantity = Q_CYCLES, .channel = CYCLES, .amount = {.sum = 1e9, .source = SOURCE_COUNTED}},
		{.quantity = Q_INSTRUCTIONS, .channel = INSTRUCTIONS, .amount = {.sum = 2e9, .source = SOURCE_COUNTED}},
	};
	quantity_set both = QUANTITY_BIT(Q_CYCLES) | QUANTITY_BIT(Q_INSTRUCTIONS);
	struct counted_interval counted = {.contributions = {contributions, COUNT_OF(contributions)}};
	struct profile *interval = profile_create();

	tally_add(&interval->total, Q_USER_TIME, amount_from_os(1));
	tally_add(&machine_loop_row(loop_at(bench, inner_head), interval)->tally, Q_USER_TIME, amount_from_os(0.6));
	tally_add(&machine_loop_row(loop_at(bench, outer_head), interval)->tally, Q_USER_TIME, amount_from_os(0.3));
	overflow(bench, CYCLES, inner_head, 60);
	overflow(bench, CYCLES, outer_head, 30);
	overflow(bench, CYCLES, after_both, 10);
	overflow(bench, INSTRUCTIONS, inner_head, 10);
	overflow(bench, INSTRUCTIONS, outer_head, 75);
	overflow(bench, INSTRUCTIONS, after_both, 15);
	struct profile *rows = attribute_counts(&counted, both, &bench->samples, &(struct tasks){0}, interval);
	choose_counts(interval, &(struct counted){.rows = rows, .given = both});
	assert_near(cpi_of(interval, loop_at(bench, inner_head)), 0.6 / 0.2, 1e-9);
	assert_near(cpi_of(interval, loop_at(bench, outer_head)), 0.3 / 1.5, 1e-9);
	profile_destroy(rows);
	profile_destroy(interval);
}

static void a_programs_own_functions_are_not_taken_for_the_maths_library(UNUSED_STATE)
{
	const char *const theirs[] = {"__exp_fma",	   "__log1p",	    "__sincosf_sse2",
				      "__ieee754_pow_fma", "_ZGVdN4vv_pow", "_ZGVeN16v_tanhf_skx"};
	const char *const own[] = {"_ZGVdN4v_mandel", "_ZGVbN2v_expand",  "__single_step",
				   "__log_message",   "__cost_MOD_solve", "exponent"};

	for (size_t i = 0; i < COUNT_OF(theirs); i++)
		assert_true(symbol_is_mathematical(&(struct symbol){theirs[i], "app"}));
	for (size_t i = 0; i < COUNT_OF(own); i++)
		assert_false(symbol_is_mathematical(&(struct symbol){own[i], "app"}));
}

#define bench_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		bench_test(each_switch_leads_only_to_its_own_cases),
		bench_test(nothing_follows_a_call_that_never_returns),
		bench_test(a_loop_may_pass_through_a_cold_part),
		bench_test(an_inner_loop_knows_its_outer_one),
		cmocka_unit_test(a_programs_own_functions_are_not_taken_for_the_maths_library),
		bench_test(counters_samples_give_each_loop_its_own_cpi),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
