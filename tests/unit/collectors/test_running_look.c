#include "tests/unit/unit.h"

#include "collectors/waits/running_look.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A large frame ends just above the lowest page that the stack has grown into, and its callee's return address is
 * there. */
static void the_lowest_page_of_a_stack_is_read_whole(UNUSED_STATE)
{
	const size_t half = 128 << 10;
	char *memory = mmap(NULL, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t bottom = (uintptr_t)memory + half;
	struct thread_files files = {getpid(), gettid()};
	struct running_look look = {{files.pid, files.tid}, &files};
	struct stack_window window = {0};

	assert_int_equal(mprotect(memory, half, PROT_NONE), 0);
	stack_window_fit(&window, &(struct call_chain){.depth = 1, .start_slot = bottom + half - 8}, bottom + 16);
	running_look_take(&look, &window, &(struct onlooker){0}, false, true);
	assert_int_equal(look.stack.start, bottom);
	assert_int_equal(look.stack.size, half);
	free((void *)look.stack.bytes);
	thread_files_close(&files);
	munmap(memory, 2 * half);
}

struct yielder {
	_Atomic pid_t tid;
	_Atomic unsigned turns;
	_Atomic bool ends;
};

static void *keep_yielding(void *context)
{
	struct yielder *yielder = context;

	for (yielder->tid = gettid(); !yielder->ends; yielder->turns++)
		sched_yield();
	return NULL;
}

/* On the onlooker's CPU, it is always found in the call in which it gave way. */
static void a_thread_that_has_lost_its_cpu_is_no_sample_of_its_cpu_time(UNUSED_STATE)
{
	struct yielder yielder = {0};
	struct stack_window window = {0};
	cpu_set_t all, one = {0};
	pthread_t thread;
	int cpu = sched_getcpu(), samples = 0;

	CPU_SET(cpu, &one);
	assert_int_equal(sched_getaffinity(0, sizeof(all), &all) | sched_setaffinity(0, sizeof(one), &one), 0);
	assert_int_equal(pthread_create(&thread, NULL, keep_yielding, &yielder), 0);
	for (int i = 0; i < 5; i++) {
		for (unsigned turns = yielder.turns; turns == yielder.turns;)
			sched_yield();
		struct thread_files files = {getpid(), yielder.tid};
		struct running_look look = {{files.pid, files.tid}, &files};
		/* The round is due only after the thread has left the CPU. */
		struct onlooker onlooker = {.due = INFINITY, .cpu = cpu, .on_time = true};

		assert_true(thread_files_schedstat(&files, &look.first));
		running_look_take(&look, &window, &onlooker, true, true);
		samples += look.counts;
		free((void *)look.stack.bytes);
		thread_files_close(&files);
	}
	yielder.ends = true;
	pthread_join(thread, NULL);
	sched_setaffinity(0, sizeof(all), &all);
	assert_int_equal(samples, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_lowest_page_of_a_stack_is_read_whole),
		cmocka_unit_test(a_thread_that_has_lost_its_cpu_is_no_sample_of_its_cpu_time)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
