/* Prints the CPU nanoseconds of one call of an empty function. Usage: calls COUNT */
#include "tests/workloads/burn.h"

#include <stdlib.h>

__attribute__((noinline)) static void empty(void)
{
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	double before = seconds_on(CLOCK_THREAD_CPUTIME_ID);

	for (long call = 0; call < count; call++)
		empty();
	printf("%f\n", (seconds_on(CLOCK_THREAD_CPUTIME_ID) - before) * 1e9 / (double)count);
	return 0;
}
