/* Programs of several shapes, each of which ends by printing its getrusage times. Usage: shapes SHAPE */
#include "tests/workloads/burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

BURNER(early_work)
BURNER(late_work)
BURNER(child_work)
BURNER(brief_work)

__attribute__((noinline)) static void three_quarters(void)
{
	burn_steps(900000);
}

__attribute__((noinline)) static void one_quarter(void)
{
	burn_steps(300000);
}

static void split(void)
{
	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 3) {
		three_quarters();
		one_quarter();
	}
}

static void kernel_heavy(void)
{
	static char buffer[1 << 20];
	int zeros = open("/dev/zero", O_RDONLY);

	early_work(0.5);
	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 1.5 && read(zeros, buffer, sizeof(buffer)) > 0)
		continue;
}

static void run_thread(void *(*body)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, body, NULL))
		exit(1);
	pthread_join(thread, NULL);
}

/* Tells the test that it is ready, and waits for a line from it. */
static void wait_for_test(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}

static void *late_thread(void *unused)
{
	prctl(PR_SET_NAME, "late");
	late_work(0.5);
	return unused;
}

static void *early_thread(void *unused)
{
	prctl(PR_SET_NAME, "early");
	wait_for_test();
	early_work(0.5);
	run_thread(late_thread);
	if (!fork()) {
		prctl(PR_SET_NAME, "child");
		child_work(0.5);
		_exit(0);
	}
	wait(NULL);
	print_rusage();
	exit(0);
	return unused;
}

static void generations(void)
{
	run_thread(early_thread);
}

static void main_exits_first(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, early_thread, NULL);
	pthread_exit(NULL);
}

static void *brief_thread(void *unused)
{
	brief_work(0.005);
	return unused;
}

static void *tiny_thread(void *unused)
{
	burn_steps(50000);
	return unused;
}

static void thread_churn(void)
{
	for (int i = 0; i < 10000; i++)
		run_thread(i % 100 ? tiny_thread : brief_thread);
}

static void fork_children(int count, double seconds)
{
	for (int i = 0; i < count; i++) {
		if (!fork()) {
			child_work(seconds);
			_exit(0);
		}
		wait(NULL);
	}
}

/* Some live long enough to be read, and some do not. */
static void process_churn(void)
{
	for (int i = 0; i < 4; i++) {
		if (!fork()) {
			fork_children(1, 0.25);
			fork_children(30, 0.005);
			_exit(0);
		}
		wait(NULL);
	}
}

static void unwaited_children(void)
{
	signal(SIGCHLD, SIG_IGN);
	fork_children(4, 0.4);
}

/* Each is too brief to be sampled or read. Prints the CPU time of all, as getrusage() would if it had them. */
static void brief_unwaited_children(void)
{
	_Atomic clock_t *used = mmap(NULL, sizeof(*used), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	signal(SIGCHLD, SIG_IGN);
	for (int i = 0; i < 300; i++) {
		if (!fork()) {
			while (clock() < CLOCKS_PER_SEC / 1000)
				continue;
			*used += clock();
			_exit(0);
		}
		wait(NULL);
	}
	printf("%f\n", (double)(*used + clock()) / CLOCKS_PER_SEC);
}

static void *exec_from_thread(void *unused)
{
	early_work(1.3);
	execl("/proc/self/exe", "shapes", "after-exec", NULL);
	return unused;
}

static void thread_execs(void)
{
	run_thread(exec_from_thread);
}

static void after_exec(void)
{
	late_work(0.5);
}

static void *idle_thread(void *unused)
{
	pause();
	return unused;
}

static void crowd(void)
{
	pthread_t thread;

	for (int i = 0; i < 600; i++)
		pthread_create(&thread, NULL, idle_thread, NULL);
	early_work(0.05);
	wait_for_test();
	late_work(0.5);
}

static void memory(void)
{
	size_t size = 100 << 20;
	char *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (block == MAP_FAILED || mlock(block, 32 << 10))
		exit(1);
	early_work(1.2);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {{"split", split},
		      {"kernel-heavy", kernel_heavy},
		      {"generations", generations},
		      {"main-exits-first", main_exits_first},
		      {"thread-churn", thread_churn},
		      {"process-churn", process_churn},
		      {"unwaited-children", unwaited_children},
		      {"brief-unwaited-children", brief_unwaited_children},
		      {"thread-execs", thread_execs},
		      {"after-exec", after_exec},
		      {"crowd", crowd},
		      {"memory", memory}};

	for (size_t i = 0; argc == 2 && i < sizeof(shapes) / sizeof(*shapes); i++)
		if (!strcmp(argv[1], shapes[i].name)) {
			shapes[i].run();
			print_rusage();
			return 0;
		}
	return 2;
}
