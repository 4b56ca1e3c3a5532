#include "collectors/replay/x86_64/short_windows.h"

#include "collectors/replay/x86_64/quantile.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#define LEAST_WINDOWS 18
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

/* Tukey's resistant line, through the thirds with the fewest and the most instructions. */
static bool fit_line(const struct short_windows *windows, struct line *line)
{
	struct short_windows sorted = *windows;
	size_t count = fmin(windows->count, SHORT_WINDOW_MEMORY), third = count / 3;

	*line = (struct line){0};
	qsort(sorted.latest, count, sizeof(*sorted.latest), fewest_first);
	for (int round = 0; count >= LEAST_WINDOWS && round < 3 && isfinite(line->pace); round++) {
		struct group few = summarise(sorted.latest, third, line->pace);
		struct group many = summarise(sorted.latest + count - third, third, line->pace);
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

	/* Code of another speed before each system call bends the line, which then misses the stops by far. */
	if (!fit_line(windows, &line) || line.stops.seconds < usual_stops / STOPS_RANGE ||
	    line.stops.seconds > usual_stops * STOPS_RANGE)
		return (struct duration){1, INFINITY};
	/* A short window that seems long enough to time by itself may only have had a slow stop. */
	if (line.pace * window.instructions < LONG_ENOUGH_ALONE * line.stops.seconds)
		return (struct duration){line.pace * window.instructions,
					 hypot(line.pace_doubt, LEAST_DOUBT * line.pace) * window.instructions};
	return (struct duration){window.seconds - line.stops.seconds,
				 hypot(line.stops.doubt, LEAST_DOUBT * line.stops.seconds)};
}
