/*
 * rounds waits|kernel|compute|siblings|faults|handlers SECONDS: repeats a few jobs in turn, and prints each one's
 * blocked and CPU seconds by the kernel's own clocks, with its page faults.
 */
#include "tests/workloads/burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")
#define BUFFER_BYTES (4 << 20)
#define PAGE_BYTES 4096

struct usage {
	double blocked, cpu, faults;
};

struct job {
	const char *name;
	void (*run)(void);
	struct usage usage;
};

static int zeros;
static char pages[BUFFER_BYTES] __attribute__((aligned(PAGE_BYTES)));

static NAMED void short_naps(void)
{
	for (int i = 0; i < 20; i++)
		usleep(150);
	NO_TAIL_CALL;
}

/* With the others, a round takes about one of pftop's own gaps. */
static NAMED void long_nap(void)
{
	usleep(3000);
	NO_TAIL_CALL;
}

static NAMED void compute(void)
{
	burn_steps(1000000);
}

static NAMED char *fresh_buffer(void)
{
	char *buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(buffer, BUFFER_BYTES, MADV_NOHUGEPAGE);
	NO_TAIL_CALL;
	return buffer;
}

/* The faults come after a call that has returned. */
static NAMED void touch_pages(void)
{
	volatile char *buffer = fresh_buffer();

	for (size_t at = 0; at < BUFFER_BYTES; at += PAGE_BYTES)
		buffer[at] = 1;
	munmap((char *)buffer, BUFFER_BYTES);
	NO_TAIL_CALL;
}

static NAMED void large_reads(void)
{
	char buffer[128 << 10];

	for (int i = 0; i < 640; i++)
		if (read(zeros, buffer, sizeof(buffer)) < 0)
			abort();
}

static NAMED void small_calls(void)
{
	for (int i = 0; i < 8000; i++)
		syscall(SYS_getppid);
	NO_TAIL_CALL;
}

/* It leaves the stack as it finds it. */
static NAMED void leaf(void)
{
	for (long i = 0; i < 12000000; i++)
		__asm__ volatile("");
}

/* One call site for both, and no other call between them. */
static NAMED void siblings(void)
{
	static void (*volatile const steps[])(void) = {small_calls, leaf};
	volatile size_t count = 2;

	for (size_t i = 0; i < count; i++)
		steps[i]();
	NO_TAIL_CALL;
}

static NAMED void renew_pages(void)
{
	madvise(pages, sizeof(pages), MADV_NOHUGEPAGE);
	madvise(pages, sizeof(pages), MADV_DONTNEED);
	NO_TAIL_CALL;
}

static NAMED void faulting_leaf(void)
{
	for (size_t at = 0; at < sizeof(pages); at += PAGE_BYTES)
		((volatile char *)pages)[at] = 1;
}

static NAMED void faulting_siblings(void)
{
	static void (*volatile const steps[])(void) = {renew_pages, faulting_leaf};
	volatile size_t count = 2;

	for (size_t i = 0; i < count; i++)
		steps[i]();
	NO_TAIL_CALL;
}

static NAMED void greet(void)
{
	char frame[256];

	__asm__ volatile("" : : "r"(frame));
	if (getuid() == (uid_t)-1)
		abort();
}

/* The return address that greet() left stays for good in its array. */
static NAMED void serve(void)
{
	char unused[4096];

	__asm__ volatile("" : : "r"(unused));
	for (int i = 0; i < 100; i++)
		if (read(zeros, pages, sizeof(pages)) < 0)
			abort();
}

static NAMED void handlers(void)
{
	static void (*volatile const steps[])(void) = {greet, serve};
	volatile size_t count = 2;

	for (size_t i = 0; i < count; i++)
		steps[i]();
	NO_TAIL_CALL;
}

static struct usage usage_so_far(int schedstat)
{
	char text[96] = "", *rest = text;
	struct rusage usage;
	double cpu = seconds_on(CLOCK_THREAD_CPUTIME_ID);

	getrusage(RUSAGE_THREAD, &usage);
	if (pread(schedstat, text, sizeof(text) - 1, 0) > 0)
		strtod(text, &rest);
	return (struct usage){seconds_on(CLOCK_MONOTONIC) - cpu - strtod(rest, NULL) * 1e-9, cpu,
			      (double)usage.ru_minflt};
}

static void *do_nothing(void *nothing)
{
	return nothing;
}

/* From now on read() makes calls of its own. Binding these names leaves the dynamic linker's frames on the stack. */
__attribute__((constructor)) static void have_had_a_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, do_nothing, NULL);
	pthread_join(thread, NULL);
}

int main(int count, char **words)
{
	char keeps_old_frames[32 << 10];
	struct job waits[] = {{"short_naps", short_naps}, {"compute", compute}, {"long_nap", long_nap}, {0}};
	struct job kernel[] = {{"touch_pages", touch_pages},
			       {"compute", compute},
			       {"large_reads", large_reads},
			       {"small_calls", small_calls},
			       {0}};
	struct job mixed[] = {{"siblings", siblings}, {"large_reads", large_reads}, {0}};
	struct job faults[] = {{"faulting_siblings", faulting_siblings}, {0}};
	struct job events[] = {{"handlers", handlers}, {0}};
	int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);

	__asm__ volatile("" : : "r"(keeps_old_frames));
	if (count != 3)
		return 2;
	struct job *jobs = !strcmp(words[1], "waits")	   ? waits
			   : !strcmp(words[1], "kernel")   ? kernel
			   : !strcmp(words[1], "siblings") ? mixed
			   : !strcmp(words[1], "faults")   ? faults
			   : !strcmp(words[1], "handlers") ? events
							   : (struct job[]){{"compute", compute}, {0}};
	struct usage first = usage_so_far(schedstat), last = first;
	zeros = open("/dev/zero", O_RDONLY);
	while (last.blocked + last.cpu - first.blocked - first.cpu < atof(words[2]))
		for (struct job *job = jobs; job->name; job++) {
			job->run();
			struct usage now = usage_so_far(schedstat);
			job->usage.blocked += now.blocked - last.blocked;
			job->usage.cpu += now.cpu - last.cpu;
			job->usage.faults += now.faults - last.faults;
			last = now;
		}
	for (const struct job *job = jobs; job->name; job++)
		printf("%s %.4f %.4f %.0f\n", job->name, job->usage.blocked, job->usage.cpu, job->usage.faults);
	return 0;
}
