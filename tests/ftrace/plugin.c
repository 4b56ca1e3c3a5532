/* Built twice, with WORK as two names of one length, so that the two libraries have the same layout. */
#ifndef WORK
#define WORK work
#endif

void run(long count);

__attribute__((noinline)) static void WORK(void)
{
	__asm__ volatile("");
}

void run(long count)
{
	while (count--)
		WORK();
}
