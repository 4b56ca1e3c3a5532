#include "collectors/replay/x86_64/short_windows.h"

#include "collectors/replay/x86_64/quantile.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>

#define LEAST_WINDOWS 18
/* Older windows may be of another phase, so they are used only where the stops are too noisy for the latest. */
#define RECENT_WINDOWS 120
#define DOUBT_OF_A_GOOD_LINE 0.25
#define PEERS 5
#define LEAST_DOUBT 0.2
#define STOPS_RANGE 3
#define LONG_ENOUGH_ALONE 3 /* times the stops */

struct group {
	double instructions, seconds, standard_error;
};

void short_windows_add(struct short_windows *windows, struct stretch window)
{
	windows->latest[windows->count++ % SHORT_WINDOW_MEMORY] = window;
}

static int fewest_first(const void *a, const void *b)
{
	const struct stretch *first = a, *second = b;

	return (first->instructions > second->instructions) - (first->instructions < second->instructions);
}

/* The seconds are those left once the instructions have been allowed `pace` seconds each. */
static struct group summarise(const struct stretch *windows, size_t count, double pace)
{
	double seconds[SHORT_WINDOW_MEMORY];

	for (size_t i = 0; i < count; i++)
		seconds[i] = windows[i].seconds - pace * windows[i].instructions;
	double spread = quantile(seconds, count, 0.75) - quantile(seconds, count, 0.25);
	return (struct group){windows[count / 2].instructions, quantile(seconds, count, 0.5), spread / sqrt(count)};
}

struct line {
	double pace, pace_doubt; /* seconds for an instruction */
	struct duration stops;
};

static size_t sort_latest(const struct short_windows *windows, size_t most, struct stretch *sorted)
{
	size_t count = MIN(windows->count, most);

	for (size_t i = 0; i < count; i++)
		sorted[i] = windows->latest[(windows->count - 1 - i) % SHORT_WINDOW_MEMORY];
	qsort(sorted, count, sizeof(*sorted), fewest_first);
	return count;
}

/* Tukey's resistant line, through the thirds with the fewest and the most instructions. */
static bool fit_line(const struct short_windows *windows, size_t most, struct line *line)
{
	struct stretch sorted[SHORT_WINDOW_MEMORY];
	size_t count = sort_latest(windows, most, sorted), third = count / 3;

	*line = (struct line){0};
	for (int round = 0; count >= LEAST_WINDOWS && round < 3 && isfinite(line->pace); round++) {
		struct group few = summarise(sorted, third, line->pace);
		struct group many = summarise(sorted + count - third, third, line->pace);
		double span = many.instructions - few.instructions;

		line->pace += (many.seconds - few.seconds) / span;
		line->pace_doubt = 2 * hypot(few.standard_error, many.standard_error) / span;
		line->stops = (struct duration){few.seconds,
						hypot(2 * few.standard_error, line->pace_doubt * few.instructions)};
	}
	return isfinite(line->pace) && line->pace > 0;
}

struct duration short_windows_time(const struct short_windows *windows, struct stretch window, double usual_stops)
{
	struct line line;
	bool fits = (fit_line(windows, RECENT_WINDOWS, &line) && line.pace_doubt < DOUBT_OF_A_GOOD_LINE * line.pace) ||
		    fit_line(windows, SHORT_WINDOW_MEMORY, &line);

	/* Code of another speed before each system call bends the line, which then misses the stops by far. */
	if (!fits || line.stops.seconds < usual_stops / STOPS_RANGE || line.stops.seconds > usual_stops * STOPS_RANGE)
		return (struct duration){1, INFINITY};
	/* A pace that may be a third less is a speed that may be half as much again. */
	double doubt = line.pace_doubt / fmax(0, 1 - line.pace_doubt / line.pace);
	/* A short window that seems long enough to time by itself may only have had a slow stop. */
	if (line.pace * window.instructions < LONG_ENOUGH_ALONE * line.stops.seconds)
		return (struct duration){line.pace * window.instructions,
					 hypot(doubt, LEAST_DOUBT * line.pace) * window.instructions};
	return (struct duration){window.seconds - line.stops.seconds,
				 hypot(line.stops.doubt, LEAST_DOUBT * line.stops.seconds)};
}

double short_windows_usual_seconds(const struct short_windows *windows, double instructions)
{
	struct stretch sorted[RECENT_WINDOWS];
	size_t count = sort_latest(windows, RECENT_WINDOWS, sorted), first = 0;

	if (count < PEERS)
		return 0;
	while (first + PEERS < count && sorted[first + PEERS / 2].instructions < instructions)
		first++;
	return summarise(sorted + first, PEERS, 0).seconds;
}
