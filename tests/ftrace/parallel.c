/* Three OpenMP threads: 3000 calls of element(), and 0.1 s each in the body of a parallel construct. */
#include "tests/workloads/burn.h"

__attribute__((noinline)) static long element(long i)
{
	return i;
}

__attribute__((noinline)) static long add_up(void)
{
	long sum = 0, squares[1000];

#pragma omp parallel for reduction(+ : sum) num_threads(3)
	for (long i = 0; i < 2000; i++)
		sum += element(i);
#pragma omp parallel for schedule(dynamic, 7) num_threads(3)
	for (long i = 0; i < 1000; i++)
		squares[i] = element(i) * i;
	return sum + squares[999];
}

__attribute__((noinline)) static void burn_together(void)
{
#pragma omp parallel num_threads(3)
	burn_seconds(0.1);
}

int main(void)
{
	burn_together();
	printf("%ld\n", add_up());
	return 0;
}
