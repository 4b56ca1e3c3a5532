/* Two threads that run known numbers of instructions on 64-bit Arm. With an argument, they wait for input first. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

static inline __attribute__((always_inline)) void run_instructions(unsigned long count)
{
	unsigned long rounds = count / 2;

	__asm__ volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r"(rounds) : : "cc");
}

__attribute__((noinline)) static void first_loop(void)
{
	run_instructions(900000000);
}

__attribute__((noinline)) static void second_loop(void)
{
	run_instructions(300000000);
}

__attribute__((noinline)) static void worker_loop(void)
{
	run_instructions(800000000);
}

static void *work(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	worker_loop();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t worker;

	(void)argv;
	if (argc > 1)
		getchar();
	pthread_create(&worker, NULL, work, NULL);
	first_loop();
	second_loop();
	return pthread_join(worker, NULL);
}
