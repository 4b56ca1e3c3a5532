/* How a thread is probed, as its windows succeed and fail. */
#include "collectors/replay/x86_64/tactics.h"
#include "tests/unit/unit.h"

#define TRUE_RATE 4e9
#define ATTEMPTS 60
#define SMALL_IMAGE 1e-3
#define LARGE_IMAGE 20e-3

static const struct window_record works = {.verified = true, .cost = 1e-3, .blocks = 50},
				  misses_a_change = {.cost = 1e-3, .missed_changes = 5}, fails = {.cost = 1e-3};

/* How many attempts use the tactic, if plain windows always fare one way, and the others another. */
static int uses_of(enum tactic tactic, struct tactics *tactics, double image_pause, struct window_record plain,
		   struct window_record other)
{
	int uses = 0;

	for (int i = 0; i < ATTEMPTS; i++) {
		enum tactic chosen = tactics_choose(tactics, image_pause);
		struct window_record record = chosen == TACTIC_PLAIN ? plain : other;

		record.tactic = chosen;
		tactics_learn(tactics, record);
		uses += chosen == tactic;
	}
	return uses;
}

static int first_uses_of(enum tactic tactic, double image_pause, struct window_record plain, struct window_record other)
{
	struct tactics tactics;

	tactics_init(&tactics);
	return uses_of(tactic, &tactics, image_pause, plain, other);
}

static void unforeseen_changes_call_for_an_image_or_else_for_scouting(UNUSED_STATE)
{
	assert_int_equal(first_uses_of(TACTIC_PLAIN, LARGE_IMAGE, works, works), ATTEMPTS);
	assert_true(first_uses_of(TACTIC_IMAGED, LARGE_IMAGE, misses_a_change, works) > ATTEMPTS / 2);
	assert_true(first_uses_of(TACTIC_SCOUTED, INFINITY, misses_a_change, works) > ATTEMPTS / 2);
}

static void dear_plain_windows_that_miss_a_whole_table_are_given_up_at_once(UNUSED_STATE)
{
	const struct window_record misses_a_table = {.cost = 50e-3, .missed_changes = 700};

	assert_int_equal(first_uses_of(TACTIC_PLAIN, LARGE_IMAGE, misses_a_table, works), 1);
	assert_int_equal(first_uses_of(TACTIC_PLAIN, INFINITY, misses_a_table, works), 1);
}

static void plain_windows_return_once_they_work(UNUSED_STATE)
{
	struct tactics tactics;

	tactics_init(&tactics);
	uses_of(TACTIC_IMAGED, &tactics, LARGE_IMAGE, misses_a_change, works);
	assert_true(uses_of(TACTIC_IMAGED, &tactics, LARGE_IMAGE, works, works) <= 10);
}

static void failures_that_other_threads_cause_bring_no_long_pause(UNUSED_STATE)
{
	struct tactics tactics;

	tactics_init(&tactics);
	for (int i = 0; i < ATTEMPTS; i++) {
		assert_int_equal(tactics_choose(&tactics, LARGE_IMAGE), TACTIC_PLAIN);
		tactics_learn(&tactics, i % 3 ? fails : works);
	}
}

static void failures_that_no_page_would_prevent_bring_no_long_pause(UNUSED_STATE)
{
	const struct window_record reads_the_clock = {.cost = 1e-3, .failed_regardless = true};

	assert_int_equal(first_uses_of(TACTIC_PLAIN, LARGE_IMAGE, reads_the_clock, fails), ATTEMPTS);
	assert_int_equal(first_uses_of(TACTIC_PLAIN, INFINITY, reads_the_clock, fails), ATTEMPTS);
	assert_true(first_uses_of(TACTIC_IMAGED, LARGE_IMAGE, fails, fails) > 0);
}

static void much_code_gets_long_windows_while_they_are_cheap_and_verify(UNUSED_STATE)
{
	const struct window_record interprets = {.verified = true, .cost = 1e-2, .blocks = 3000};

	assert_true(first_uses_of(TACTIC_IMAGED, SMALL_IMAGE, interprets, interprets) > ATTEMPTS - 5);
	assert_int_equal(first_uses_of(TACTIC_IMAGED, LARGE_IMAGE, interprets, interprets), 0);
	assert_int_equal(first_uses_of(TACTIC_IMAGED, SMALL_IMAGE, works, works), 0);
	assert_true(first_uses_of(TACTIC_IMAGED, SMALL_IMAGE, interprets, fails) <= 2);
}

static void scouting_keeps_ahead_of_the_thread(void **state)
{
	struct tactics tactics;
	const double *rate = &tactics.instruction_rate[TACTIC_SCOUTED];

	(void)state;
	tactics_init(&tactics);
	double first = *rate;
	tactics_learn(&tactics, (struct window_record){TACTIC_SCOUTED, .ran_further = true});
	assert_true(*rate > first);
	tactics_learn(&tactics, (struct window_record){TACTIC_SCOUTED, .verified = true, .instruction_rate = 1e6});
	assert_true(*rate > first);
}

static double steadiness_after(struct tactics *tactics, double one_rate, double other_rate)
{
	for (int i = 0; i < 40; i++)
		tactics_learn(tactics, (struct window_record){.verified = true,
							      .cost = 1e-3,
							      .instruction_rate = i % 2 ? one_rate : other_rate});
	return tactics_steadiness(tactics);
}

static void a_thread_is_steady_only_while_its_windows_agree(void **state)
{
	struct tactics tactics;

	(void)state;
	tactics_init(&tactics);
	assert_near(tactics_steadiness(&tactics), 0, 0);
	assert_near(steadiness_after(&tactics, TRUE_RATE, 0.8 * TRUE_RATE), 0, 0);
	assert_near(steadiness_after(&tactics, TRUE_RATE, 0.98 * TRUE_RATE), 1, 0);
	tactics_learn(&tactics, (struct window_record){.verified = false});
	assert_near(tactics_steadiness(&tactics), 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unforeseen_changes_call_for_an_image_or_else_for_scouting),
		cmocka_unit_test(dear_plain_windows_that_miss_a_whole_table_are_given_up_at_once),
		cmocka_unit_test(plain_windows_return_once_they_work),
		cmocka_unit_test(failures_that_other_threads_cause_bring_no_long_pause),
		cmocka_unit_test(failures_that_no_page_would_prevent_bring_no_long_pause),
		cmocka_unit_test(much_code_gets_long_windows_while_they_are_cheap_and_verify),
		cmocka_unit_test(scouting_keeps_ahead_of_the_thread),
		cmocka_unit_test(a_thread_is_steady_only_while_its_windows_agree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
