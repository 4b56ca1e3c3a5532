/* The corrections to a window's time, on made-up threads whose true speed is chosen. */
#include "collectors/replay/x86_64/odometer.h"
#include "collectors/replay/x86_64/short_windows.h"
#include "collectors/replay/x86_64/slow_start.h"
#include "collectors/replay/x86_64/timing.h"
#include "collectors/replay/x86_64/warming.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define TRUE_RATE 4e9
#define PAGE 0x5000
#define GAP 0.1
#define WINDOW_INSTRUCTIONS 2e5

static void a_slow_start_is_found_and_mere_variation_is_not_taken_for_one(void **state)
{
	struct slow_start cold = {0}, varied = {0};
	const double half = 200e-6, lost = 20e-6;

	(void)state;
	for (int i = 0; i < 20; i++) {
		slow_start_learn(&cold, (struct stretch){(half - lost) * TRUE_RATE, half},
				 (struct stretch){half * TRUE_RATE, half});
		slow_start_learn(&varied, (struct stretch){i % 2 ? 1e5 : 9e5, half},
				 (struct stretch){i % 2 ? 9e5 : 1e5, half});
	}
	assert_near(slow_start_estimate(&cold, lost).seconds, lost, 0.1 * lost);
	assert_near(slow_start_estimate(&varied, 0).seconds, 0, 0.01 * lost);
	assert_true(slow_start_estimate(&varied, 5 * lost).doubt > lost);
}

static const struct recovery usual = {400e-6, 0.2};

static void warm_up(struct warming *warming, double early_slowness, double late_slowness)
{
	const double half = 200e-6;

	for (int i = 0; i < 200; i++)
		warming_learn(warming, usual, (struct stretch){half * TRUE_RATE / early_slowness, half},
			      (struct stretch){half * TRUE_RATE / late_slowness, half});
}

static void a_cold_window_is_timed_by_how_fast_it_recovers(void **state)
{
	struct warming recovering = {0}, steady = {0};
	const struct duration timed = {400e-6, 0};

	(void)state;
	warm_up(&recovering, 1.5 * 1.5, 1.5);
	warm_up(&steady, 1, 1);
	double truth = 200e-6 / (1.5 * 1.5) + 200e-6 / 1.5;
	struct duration cold = warming_time(&recovering, usual, timed), warm = warming_time(&steady, usual, timed);
	assert_near(cold.seconds, truth, 0.05 * truth);
	assert_near(warm.seconds, timed.seconds, 0.05 * timed.seconds);
	assert_true(cold.doubt / cold.seconds > 1.5 * warm.doubt / warm.seconds);

	struct duration brief = warming_time(&steady, usual, (struct duration){60e-6, 0});
	assert_true(brief.doubt > brief.seconds);
}

static void a_few_windows_that_disagree_leave_the_usual_recovery(void **state)
{
	const struct duration timed = {400e-6, 0};
	struct warming varied = {0};

	(void)state;
	double before = warming_time(&varied, usual, timed).seconds;
	for (int i = 0; i < 4; i++)
		warming_learn(&varied, usual, (struct stretch){1e6, 200e-6},
			      (struct stretch){i % 2 ? 1.6e6 : 0.6e6, 200e-6});
	assert_near(warming_time(&varied, usual, timed).seconds, before, 0.06 * before);
}

/* Stops cost 16.5 us on average, and now and then much more. */
static struct duration fit_short_windows(double most_instructions, struct stretch asked)
{
	struct short_windows windows = {0};
	unsigned short random[3] = {1, 2, 3};

	for (int i = 0; i < 200; i++) {
		double instructions = most_instructions * erand48(random);
		double stop = 15e-6 + 3e-6 * erand48(random) + (i % 10 ? 0 : 50e-6);

		short_windows_add(&windows, (struct stretch){instructions, stop + instructions / TRUE_RATE});
	}
	return short_windows_time(&windows, asked, 20e-6);
}

static void short_windows_show_the_speed_whatever_their_stops_cost(void **state)
{
	struct duration brief = fit_short_windows(15e-6 * TRUE_RATE, (struct stretch){10e-6 * TRUE_RATE, 70e-6});
	struct duration hopeless = fit_short_windows(100, (struct stretch){50, 16e-6});

	(void)state;
	assert_near(brief.seconds, 10e-6, 1e-6);
	assert_true(brief.doubt < 3e-6);
	assert_true(hopeless.doubt > 0.4 * hopeless.seconds);
}

static void a_longer_window_keeps_its_own_time_less_the_stops(void **state)
{
	const struct stretch at_half_speed = {100e-6 * TRUE_RATE, 200e-6 + 16.5e-6};

	(void)state;
	assert_near(fit_short_windows(200e-6 * TRUE_RATE, at_half_speed).seconds, 200e-6, 1e-6);
}

static void a_line_bent_by_two_speeds_is_not_believed(void **state)
{
	struct short_windows windows = {0};
	struct stretch window;

	(void)state;
	/* The last 100 us before each system call run a tenth as fast. */
	for (int microseconds = 5; microseconds <= 500; microseconds += 5) {
		double fast = fmax(0, microseconds - 100) * 1e-6, slow = microseconds * 1e-6 - fast;

		window = (struct stretch){(fast + slow / 10) * TRUE_RATE, 16e-6 + fast + slow};
		short_windows_add(&windows, window);
	}
	assert_true(isinf(short_windows_time(&windows, window, 16e-6).doubt));
}

static void the_odometer_corrects_windows_and_keeps_their_differences(void **state)
{
	const struct odometer_speed mean = {TRUE_RATE, 0.01};
	struct odometer odometer = {0};
	double speeds[2];

	(void)state;
	/* One function is three times as fast as the other, and both are timed at half their speed. */
	for (int i = 0; i < 40; i++) {
		double instructions = (i % 2 ? 1.5 : 0.5) * TRUE_RATE * 1e-4;

		speeds[i % 2] = instructions /
				odometer_correct(&odometer, mean, instructions, (struct duration){2e-4, 1e-4}).seconds;
	}
	assert_near((speeds[0] + speeds[1]) / 2, TRUE_RATE, 0.05 * TRUE_RATE);
	assert_near(speeds[1] / speeds[0], 3, 0.6);
}

static enum attempt_outcome time_with_faults(uint64_t faults, struct duration *duration)
{
	const struct calibration calibration = {.fault_cost = {.values = {3e-6}, .count = 1},
						.timer_cost = {.values = {10e-6}, .count = 1},
						.interrupt_cost = {.values = {10e-6}, .count = 1}};
	const struct probe probe = {.ending = END_BY_TIMER, .cpu_seconds = 1510e-6, .page_faults = faults};
	const struct window_result result = {.total.instructions = 1000000};
	static const struct snapshot snapshot;
	struct subject subject = {0};

	tactics_init(&subject.tactics);
	if (is_mostly_page_faults(&probe, &calibration))
		return ATTEMPT_TOO_SHORT;
	return time_window(&(struct timed_window){TACTIC_PLAIN, &probe, &result, &snapshot, .user_seconds = NAN},
			   &calibration, &subject, duration);
}

static void a_window_that_is_mostly_page_faults_has_no_time(void **state)
{
	struct duration duration = {0};

	(void)state;
	assert_int_equal(time_with_faults(100, &duration), ATTEMPT_VERIFIED);
	assert_near(duration.seconds, 1200e-6, 1e-9);
	assert_int_equal(time_with_faults(480, &duration), ATTEMPT_TOO_SHORT);
}

/* A window that a system call ends, whose stops take 40 us as far as calibration knows. */
static enum attempt_outcome time_cut_short(struct subject *subject, struct stretch whole, struct duration *duration)
{
	const struct calibration calibration = {.system_call_cost = {.values = {40e-6}, .count = 1}};
	const struct probe probe = {.ending = END_BY_SYSTEM_CALL, .cpu_seconds = whole.seconds};
	const struct window_result result = {.total.instructions = whole.instructions};
	static const struct snapshot snapshot;

	return time_window(&(struct timed_window){TACTIC_PLAIN, &probe, &result, &snapshot, .user_seconds = NAN},
			   &calibration, subject, duration);
}

static void a_slow_stop_does_not_make_a_brief_window_long_enough(void **state)
{
	struct subject brief = {0}, slow = {0};
	struct duration duration;

	(void)state;
	tactics_init(&brief.tactics);
	tactics_init(&slow.tactics);
	for (int i = 0; i < 12; i++) {
		const struct stretch window = {20000, (i % 4 ? 40e-6 : 150e-6) + 20000 / TRUE_RATE};

		assert_int_equal(time_cut_short(&brief, window, &duration), ATTEMPT_TOO_SHORT);
		time_cut_short(&slow, (struct stretch){20000, 150e-6}, &duration);
	}
	assert_int_equal(time_cut_short(&slow, (struct stretch){20000, 150e-6}, &duration), ATTEMPT_VERIFIED);
	assert_near(duration.seconds, 110e-6, 1e-9);
}

static void noisy_stops_give_a_speed_within_its_doubt_or_none(void **state)
{
	unsigned short random[3] = {1, 2, 3};
	int timed = 0, held = 0;

	(void)state;
	for (int run = 0; run < 20; run++) {
		struct subject subject = {0};
		struct duration duration;

		tactics_init(&subject.tactics);
		for (int i = 0; i < 600; i++) {
			double seconds = 12e-6 * erand48(random),
			       stops = 28e-6 + 12e-6 * (erand48(random) + erand48(random));

			if (time_cut_short(&subject, (struct stretch){seconds * TRUE_RATE, stops + seconds}, &duration))
				continue;
			timed++;
			held += fabs(duration.seconds / seconds - 1) <= duration.doubt / duration.seconds;
		}
	}
	assert_true(timed > 20 * 100);
	assert_true(held > 0.9 * timed);
}

/* Each word is a function of the instructions run so far. The windows are timed at half the true speed. */
static struct odometer_speed drive(uint32_t (*word)(double instructions), int windows, double first_length)
{
	uint32_t start[TARGET_PAGE_SIZE / sizeof(uint32_t)] = {0}, end[COUNT_OF(start)] = {0};
	const uint64_t address = PAGE;
	struct odometer odometer = {0};
	struct odometer_speed speed = {0};
	struct map copies = {0};

	*(struct page_copy *)map_obtain(&copies, &address, sizeof(address), sizeof(struct page_copy)) =
		(struct page_copy){address, start, end};
	for (int i = 0; i < windows; i++) {
		double instructions = (i ? 1 : first_length) * WINDOW_INSTRUCTIONS;
		const struct odometer_window window = {i * GAP, instructions, 2 * instructions / TRUE_RATE};

		start[7] = word(i * GAP * TRUE_RATE);
		end[7] = word(i * GAP * TRUE_RATE + instructions);
		speed = odometer_read(&odometer, &window, &copies);
	}
	map_clear(&odometer.words);
	map_clear(&copies);
	return speed;
}

static uint32_t position_that_overflows(double instructions)
{
	return (uint64_t)(instructions / 100) + UINT32_MAX - 20000000;
}

static uint32_t index_that_is_reset(double instructions)
{
	return fmod(instructions / 100, 3999000);
}

static uint32_t total_that_leaps_between_windows(double instructions)
{
	return instructions / 1000 + 1e8 * floor(instructions / (GAP * TRUE_RATE) + 0.5);
}

static void only_a_word_that_grows_with_the_work_gives_the_speed(void **state)
{
	(void)state;
	assert_near(drive(position_that_overflows, 10, 1).instructions_per_second, TRUE_RATE, 0.001 * TRUE_RATE);
	assert_near(drive(position_that_overflows, 2, 1).instructions_per_second, 0, 0);
	assert_near(drive(position_that_overflows, 10, 100).instructions_per_second, 0, 0);
	assert_near(drive(index_that_is_reset, 10, 1).instructions_per_second, 0, 0);
	assert_near(drive(total_that_leaps_between_windows, 10, 1).instructions_per_second, 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_start_is_found_and_mere_variation_is_not_taken_for_one),
		cmocka_unit_test(short_windows_show_the_speed_whatever_their_stops_cost),
		cmocka_unit_test(a_longer_window_keeps_its_own_time_less_the_stops),
		cmocka_unit_test(a_cold_window_is_timed_by_how_fast_it_recovers),
		cmocka_unit_test(a_few_windows_that_disagree_leave_the_usual_recovery),
		cmocka_unit_test(a_line_bent_by_two_speeds_is_not_believed),
		cmocka_unit_test(the_odometer_corrects_windows_and_keeps_their_differences),
		cmocka_unit_test(a_window_that_is_mostly_page_faults_has_no_time),
		cmocka_unit_test(a_slow_stop_does_not_make_a_brief_window_long_enough),
		cmocka_unit_test(noisy_stops_give_a_speed_within_its_doubt_or_none),
		cmocka_unit_test(only_a_word_that_grows_with_the_work_gives_the_speed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
