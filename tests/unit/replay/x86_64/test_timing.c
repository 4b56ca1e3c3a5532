/* The corrections to a window's time, on made-up threads whose true speed is chosen. */
#include "collectors/replay/x86_64/odometer.h"
#include "collectors/replay/x86_64/short_windows.h"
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

static struct duration fit_short_windows(double most_instructions)
{
	struct short_windows windows = {0};
	unsigned short random[3] = {1, 2, 3};

	for (int i = 0; i < 200; i++) {
		double instructions = most_instructions * erand48(random);
		double stop = 15e-6 + 3e-6 * erand48(random) + (i % 10 ? 0 : 50e-6);

		short_windows_add(&windows, (struct stretch){instructions, stop + instructions / TRUE_RATE});
	}
	return short_windows_time(&windows, TRUE_RATE);
}

static void short_windows_show_the_speed_whatever_their_stops_cost(void **state)
{
	struct duration second = fit_short_windows(15e-6 * TRUE_RATE), hopeless = fit_short_windows(100);

	(void)state;
	assert_near(second.seconds, 1, 0.1);
	assert_true(second.doubt < 0.3);
	assert_true(hopeless.doubt > 0.4 * hopeless.seconds);
}

/* Each word is a function of the instructions run so far. The windows are timed at half the true speed. */
static struct odometer_speed drive(uint32_t (*word)(double instructions), int windows)
{
	uint32_t start[TARGET_PAGE_SIZE / sizeof(uint32_t)] = {0}, end[COUNT_OF(start)] = {0};
	const uint64_t address = PAGE;
	struct odometer odometer = {0};
	struct odometer_speed speed = {0};
	struct map copies = {0};

	*(struct page_copy *)map_obtain(&copies, &address, sizeof(address), sizeof(struct page_copy)) =
		(struct page_copy){address, start, end};
	for (int i = 0; i < windows; i++) {
		const struct odometer_window window = {i * GAP, WINDOW_INSTRUCTIONS,
						       2 * WINDOW_INSTRUCTIONS / TRUE_RATE};

		start[7] = word(i * GAP * TRUE_RATE);
		end[7] = word(i * GAP * TRUE_RATE + WINDOW_INSTRUCTIONS);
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
	assert_near(drive(position_that_overflows, 10).instructions_per_second, TRUE_RATE, 0.001 * TRUE_RATE);
	assert_near(drive(position_that_overflows, 2).instructions_per_second, 0, 0);
	assert_near(drive(index_that_is_reset, 10).instructions_per_second, 0, 0);
	assert_near(drive(total_that_leaps_between_windows, 10).instructions_per_second, 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_start_is_found_and_mere_variation_is_not_taken_for_one),
		cmocka_unit_test(short_windows_show_the_speed_whatever_their_stops_cost),
		cmocka_unit_test(only_a_word_that_grows_with_the_work_gives_the_speed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
