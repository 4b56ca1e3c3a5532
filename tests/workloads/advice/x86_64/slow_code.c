/*
 * Loops that each deserve one kind of advice, and a mended twin of each. A comment names the line that takes the time.
 * Usage: slow_code FUNCTION SECONDS
 */
#include "tests/workloads/burn.h"

#include <stdlib.h>
#include <string.h>

#define SMALL 1024	 /* fits the first-level cache */
#define LARGE (32 << 20) /* links: 256 MB */
#define KERNEL __attribute__((noinline)) static void

static _Alignas(64) double numbers[SMALL];
static volatile double sum, divisor = 1.0000001;
static size_t *links;
static volatile size_t position;

KERNEL scalar_sum(void)
{
	double total = 0;

	for (int i = 0; i < SMALL; i++)
		total += numbers[i]; /* scalar_sum */
	sum = total;
}

#define ADD_VECTORS(bits)                                                                                              \
	typedef double vector __attribute__((vector_size((bits) / 8), may_alias));                                     \
	vector total = {0};                                                                                            \
	for (const vector *at = (vector *)numbers; at < (vector *)(numbers + SMALL); at += 2)                          \
		total = total + at[0] + at[1];                                                                         \
	*(volatile vector *)numbers = total

KERNEL sum_of_128_bits(void)
{
	ADD_VECTORS(128); /* sum_of_128_bits */
}

__attribute__((target("avx2"))) KERNEL sum_of_256_bits(void)
{
	ADD_VECTORS(256);
}

__attribute__((target("avx512f"))) KERNEL sum_of_512_bits(void)
{
	ADD_VECTORS(512);
}

KERNEL dividing(void)
{
	double value = 1, by = divisor;

	for (int i = 0; i < SMALL; i++)
		value /= by; /* dividing */
	sum = value;
}

KERNEL multiplying(void)
{
	double value = 1, by = 1 / divisor;

	for (int i = 0; i < SMALL; i++)
		value *= by;
	sum = value;
}

KERNEL following_links(void)
{
	size_t at = position;

	for (int i = 0; i < SMALL; i++)
		at = links[at]; /* following_links */
	position = at;
}

/* Either way, one cycle through every link. */
static void make_links(size_t count, size_t factor)
{
	links = malloc(count * sizeof(*links));
	for (size_t i = 0; links && i < count; i++)
		links[i] = (i * factor + 1) % count;
}

int main(int argc, char **argv)
{
	const struct {
		const char *name;
		void (*run)(void);
		size_t link_count, link_factor;
	} kernels[] = {
		{"scalar_sum", .run = scalar_sum},
		{"sum_of_128_bits", .run = sum_of_128_bits},
		{"sum_of_256_bits", .run = sum_of_256_bits},
		{"sum_of_512_bits", .run = sum_of_512_bits},
		{"dividing", .run = dividing},
		{"multiplying", .run = multiplying},
		{"scattered_links", following_links, LARGE, 1664525},
		{"ordered_links", following_links, LARGE, 1},
	};

	for (size_t i = 0; argc == 3 && i < sizeof(kernels) / sizeof(*kernels); i++) {
		if (strcmp(argv[1], kernels[i].name) != 0)
			continue;
		if (kernels[i].link_count)
			make_links(kernels[i].link_count, kernels[i].link_factor);
		double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + strtod(argv[2], NULL);
		while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
			for (int round = 0; round < 1000; round++)
				kernels[i].run();
		return 0;
	}
	return 2;
}
