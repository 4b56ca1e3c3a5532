#include "collectors/replay/x86_64/odometer.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

#define WORD_LIMIT 4096
#define WINDOWS_TO_TRUST 3.5
#define WINDOWS_TO_FORGET 8
#define EVIDENCE_KEPT 0.95
#define SPEEDS_KEPT 0.7
#define STEPS_PER_INSTRUCTION_LIMIT 16
/* A word that is reset unseen, or that leaps between windows, gives a speed far from the timed one. */
#define LEAST_SPEED_UP 0.8
#define MOST_SPEED_UP 8
#define DOUBT_LIMIT 0.5
#define LEAST_DOUBT 0.04

struct word {
	uint64_t address;
	uint32_t value;
	double read_at; /* in the thread's user time */
	unsigned windows, last_window;
	double latest_pace; /* steps per second, since the window before */
	/* Sums that fade. */
	double steps, instructions, seconds;
	double steps_squared, instructions_squared, products;
	double steps_between, seconds_between;
};

static void word_add_window(struct word *word, const struct odometer_window *window, double steps)
{
	word->steps = EVIDENCE_KEPT * word->steps + steps;
	word->instructions = EVIDENCE_KEPT * word->instructions + window->instructions;
	word->seconds = EVIDENCE_KEPT * word->seconds + window->seconds;

	const double kept = EVIDENCE_KEPT * EVIDENCE_KEPT;
	word->steps_squared = kept * word->steps_squared + steps * steps;
	word->instructions_squared = kept * word->instructions_squared + window->instructions * window->instructions;
	word->products = kept * word->products + steps * window->instructions;
	word->windows++;
}

static void word_add_gap(struct word *word, const struct odometer_window *window, double steps)
{
	double seconds = window->user_seconds - word->read_at;

	word->latest_pace = seconds > 0 ? steps / seconds : 0;
	word->steps_between = EVIDENCE_KEPT * word->steps_between + steps;
	word->seconds_between = EVIDENCE_KEPT * word->seconds_between + seconds;
}

static bool is_a_step_forward(const struct odometer_window *window, uint32_t start, uint32_t end)
{
	int32_t steps = end - start;

	return steps >= 0 && steps < STEPS_PER_INSTRUCTION_LIMIT * window->instructions;
}

static void read_word(const struct odometer *odometer, const struct odometer_window *window, struct word *word,
		      uint32_t start, uint32_t end)
{
	word_add_window(word, window, end - start);
	word->value = start;
	word->read_at = window->user_seconds;
	word->last_window = odometer->windows;
}

static void follow_words(struct odometer *odometer, const struct odometer_window *window, const struct map *copies)
{
	MAP_FOR_EACH (struct word, word, &odometer->words) {
		uint64_t offset = word->address % TARGET_PAGE_SIZE, page = word->address - offset;
		const struct page_copy *copy = map_find(copies, &page, sizeof(page));

		if (!copy || !copy->at_start || !copy->at_end) {
			if (odometer->windows - word->last_window >= WINDOWS_TO_FORGET)
				map_remove(&odometer->words, word);
			continue;
		}
		uint32_t start = ((const uint32_t *)copy->at_start)[offset / sizeof(start)];
		uint32_t end = ((const uint32_t *)copy->at_end)[offset / sizeof(end)];
		if (!is_a_step_forward(window, start, end) || (int32_t)(start - word->value) <= 0) {
			map_remove(&odometer->words, word);
			continue;
		}
		word_add_gap(word, window, start - word->value);
		read_word(odometer, window, word, start, end);
	}
}

static void find_words(struct odometer *odometer, const struct odometer_window *window, const struct page_copy *copy)
{
	const uint32_t *start = copy->at_start, *end = copy->at_end;

	for (size_t i = 0; i < TARGET_PAGE_SIZE / sizeof(*start) && map_count(&odometer->words) < WORD_LIMIT; i++) {
		uint64_t address = copy->address + i * sizeof(*start);

		if (start[i] == end[i] || !is_a_step_forward(window, start[i], end[i]))
			continue;
		struct word *word = map_obtain(&odometer->words, &address, sizeof(address), sizeof(*word));
		word->address = address;
		if (!word->windows)
			read_word(odometer, window, word, start[i], end[i]);
	}
}

/* How many equal windows would say as much. One long window agrees with itself, whatever brief ones are beside it. */
static double effective_windows(const struct word *word)
{
	return word->instructions * word->instructions / word->instructions_squared;
}

/* Two standard errors of the ratio of instructions to steps. */
static double word_doubt(const struct word *word)
{
	double ratio = word->instructions / word->steps;
	double scatter = word->instructions_squared - 2 * ratio * word->products + ratio * ratio * word->steps_squared;
	double count = effective_windows(word);

	return hypot(LEAST_DOUBT, 2 * sqrt(fmax(scatter, 0) * count / (count - 1)) / word->instructions);
}

static bool word_is_trusted(const struct word *word)
{
	double speed_up = word->steps_between / word->seconds_between / (word->steps / word->seconds);

	return effective_windows(word) >= WINDOWS_TO_TRUST && word->latest_pace > 0 && speed_up >= LEAST_SPEED_UP &&
	       speed_up <= MOST_SPEED_UP && word_doubt(word) <= DOUBT_LIMIT;
}

static int slowest_first(const void *a, const void *b)
{
	const struct odometer_speed *first = a, *second = b;

	return (first->instructions_per_second > second->instructions_per_second) -
	       (first->instructions_per_second < second->instructions_per_second);
}

/* The median of the words that are nearly as steady as the steadiest. */
static struct odometer_speed speed_from_words(const struct odometer *odometer)
{
	AUTO_FREE struct odometer_speed *speeds = reallocate(NULL, map_count(&odometer->words), sizeof(*speeds));
	size_t count = 0, steady = 0;
	double least_doubt = INFINITY;

	MAP_FOR_EACH (const struct word, word, &odometer->words) {
		if (word->last_window == odometer->windows && word_is_trusted(word)) {
			speeds[count] = (struct odometer_speed){word->latest_pace * word->instructions / word->steps,
								word_doubt(word)};
			least_doubt = fmin(least_doubt, speeds[count++].doubt);
		}
	}
	for (size_t i = 0; i < count; i++)
		if (speeds[i].doubt <= 1.5 * least_doubt)
			speeds[steady++] = speeds[i];
	qsort(speeds, steady, sizeof(*speeds), slowest_first);
	return steady ? speeds[steady / 2] : (struct odometer_speed){0};
}

struct odometer_speed odometer_read(struct odometer *odometer, const struct odometer_window *window,
				    const struct map *copies)
{
	odometer->windows++;
	follow_words(odometer, window, copies);
	MAP_FOR_EACH (const struct page_copy, copy, copies)
		if (copy->at_start && copy->at_end)
			find_words(odometer, window, copy);
	return speed_from_words(odometer);
}

struct duration odometer_correct(struct odometer *odometer, struct odometer_speed speed, double instructions,
				 struct duration duration)
{
	double doubt = duration.doubt / duration.seconds,
	       trust = doubt * doubt / (doubt * doubt + speed.doubt * speed.doubt);

	odometer->own_speeds = SPEEDS_KEPT * odometer->own_speeds + speed.instructions_per_second;
	odometer->window_speeds = SPEEDS_KEPT * odometer->window_speeds + instructions / duration.seconds;
	double seconds = duration.seconds / (1 + trust * (odometer->own_speeds / odometer->window_speeds - 1));
	return (struct duration){seconds, seconds * sqrt(trust) * speed.doubt};
}
