#include "inspect/text/directives.h"
#include "tests/unit/unit.h"

#define TEXT(...)                                                                                                      \
	(&(struct source_text){.lines = {.items = (const char *[]){__VA_ARGS__},                                       \
					 .count = COUNT_OF(((const char *[]){__VA_ARGS__}))}})

static void a_continued_directive_is_at_its_first_line(void **state)
{
	(void)state;
	assert_int_equal(
		directive_first_line(
			TEXT("x = 1", "  !$omp parallel do & ! why", "  !$OMP private(t) &", "  !$omp& shared(s)"), 4),
		2);
	assert_int_equal(directive_first_line(TEXT("C$OMP BARRIER", "C$OMP PARALLEL DO", "C$OMP+PRIVATE(T)"), 3), 2);
	assert_int_equal(directive_first_line(TEXT("!$omp end parallel", "!$omp parallel"), 2), 2);
	assert_int_equal(directive_first_line(&(struct source_text){0}, 7), 7);
}

static void only_the_line_that_opens_a_construct_is_found(void **state)
{
	const struct source_text *text =
		TEXT("!$omp do ordered", "t = w(i)", "  !$omp ordered", "s = s + t", "!$omp end ordered", "", "");

	(void)state;
	assert_int_equal(directive_near(text, "ordered", 1, 1, 7), 3);
	assert_int_equal(directive_near(text, "ordered", 5, 1, 7), 3);
	assert_int_equal(directive_near(text, "ordered", 6, 4, 8), 0);
	assert_int_equal(directive_near(TEXT("f();", "# pragma omp critical(a)"), "critical", 1, 1, 2), 2);
}

static void assert_lock(const char *line, const char *expected)
{
	AUTO_FREE char *name = lock_named_at(TEXT(line), 1);

	assert_string_equal(name ?: "none", expected);
}

static void a_lock_is_named_as_it_is_written(void **state)
{
	(void)state;
	assert_lock("\tomp_set_lock(&bins[hash(i)].lock); f(x);", "bins[hash(i)].lock");
	assert_lock("CALL OMP_SET_NEST_LOCK( LCK )", "LCK");
	assert_lock("#pragma omp critical (tally) hint(0)", "tally");
	assert_lock("#pragma omp critical /* (why) */", "none");
	assert_lock("omp_set_lock(&locks[", "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_continued_directive_is_at_its_first_line),
		cmocka_unit_test(only_the_line_that_opens_a_construct_is_found),
		cmocka_unit_test(a_lock_is_named_as_it_is_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
