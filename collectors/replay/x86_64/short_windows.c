#include "collectors/replay/x86_64/short_windows.h"

#include "collectors/replay/x86_64/quantile.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_WINDOWS 18
#define LEAST_DOUBT 0.2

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

/* Tukey's resistant line, through the thirds with the fewest and the most instructions. */
struct duration short_windows_time(const struct short_windows *windows, double instructions)
{
	struct short_windows sorted = *windows;
	size_t count = fmin(windows->count, SHORT_WINDOW_MEMORY), third = count / 3;
	double pace = 0, error = INFINITY;

	qsort(sorted.latest, count, sizeof(*sorted.latest), fewest_first);
	for (int round = 0; count >= LEAST_WINDOWS && round < 3; round++) {
		struct group few = summarise(sorted.latest, third, pace);
		struct group many = summarise(sorted.latest + count - third, third, pace);

		pace += (many.seconds - few.seconds) / (many.instructions - few.instructions);
		error = 2 * hypot(few.standard_error, many.standard_error) / (many.instructions - few.instructions);
		if (!isfinite(pace))
			break;
	}
	if (!(isfinite(pace) && pace > 0))
		return (struct duration){1, INFINITY};
	return (struct duration){pace * instructions, hypot(error, LEAST_DOUBT * pace) * instructions};
}
