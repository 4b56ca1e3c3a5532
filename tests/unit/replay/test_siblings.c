#include "tests/unit/unit.h"

#include "collectors/replay/capture/interruptions.h"
#include "collectors/replay/capture/siblings.h"
#include "procfs/process_files.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MANY_LOOKS 10

static void *wait_for_good(void *tid)
{
	int poller = epoll_create1(EPOLL_CLOEXEC);

	*(_Atomic pid_t *)tid = gettid();
	for (;;)
		epoll_wait(poller, &(struct epoll_event){0}, 1, -1);
	return NULL;
}

static int start_a_waiter(UNUSED_STATE)
{
	static _Atomic pid_t tid;
	struct system_call call = {.runnable = true};
	pthread_t thread;

	if (pthread_create(&thread, NULL, wait_for_good, &tid) || pthread_detach(thread))
		return -1;
	while (!tid || (thread_read_system_call(getpid(), tid, &call) && call.runnable))
		usleep(1000);
	return 0;
}

static enum exposure look_with_mask(struct siblings *siblings, uint64_t blocked)
{
	return siblings_look(siblings, (struct thread_id){getpid(), getpid()},
			     &(struct thread_status){.threads = 2, .blocked_signals = blocked});
}

static void signals_that_are_blocked_for_a_moment_can_still_be_diverted(UNUSED_STATE)
{
	struct siblings siblings = {0};

	assert_int_equal(look_with_mask(&siblings, UINT64_MAX), EXPOSURE_UNKNOWN);
	assert_int_equal(look_with_mask(&siblings, 0), EXPOSURE_FOUND);
	assert_int_equal(look_with_mask(&siblings, UINT64_MAX), EXPOSURE_FOUND);
}

static void those_that_are_always_blocked_cannot(UNUSED_STATE)
{
	struct siblings siblings = {0};

	for (int i = 0; i < MANY_LOOKS; i++)
		look_with_mask(&siblings, UINT64_MAX);
	assert_int_equal(look_with_mask(&siblings, UINT64_MAX), EXPOSURE_NONE);
}

/* As glibc leaves it for sigwait() or sigwaitinfo(): a saved pointer into the stack, and then the return address. */
static void only_sigwait_retries_even_on_an_executable_stack(UNUSED_STATE)
{
	const size_t size = getpagesize(), return_slot = 24;
	uint64_t *stack = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct system_call call = {SYS_rt_sigtimedwait, .stack_pointer = (uintptr_t)stack};

	assert_ptr_not_equal(stack, MAP_FAILED);
	stack[0] = (uintptr_t)(stack + return_slot + 1);
	stack[return_slot] = (uintptr_t)wait_for_good;
	call.second = (uintptr_t)(stack + 6);
	assert_true(interruption_is_retried(getpid(), gettid(), call));
	call.second = (uintptr_t)(stack + return_slot + 1);
	assert_false(interruption_is_retried(getpid(), gettid(), call));
	munmap(stack, size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(signals_that_are_blocked_for_a_moment_can_still_be_diverted),
		cmocka_unit_test(those_that_are_always_blocked_cannot),
		cmocka_unit_test(only_sigwait_retries_even_on_an_executable_stack),
	};

	return cmocka_run_group_tests(tests, start_a_waiter, NULL);
}
