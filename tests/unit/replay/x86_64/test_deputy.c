#include "collectors/replay/x86_64/deputy.h"
#include "tests/unit/unit.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#define PIECES 4

struct job {
	atomic_int next, done;
};

/* Each piece takes longer than the caller waits before it moves the deputy. */
static void do_pieces(void *context)
{
	for (struct job *job = context; job->next++ < PIECES; job->done++)
		usleep(1000 * job->next);
}

static void a_job_is_whole_when_the_call_returns(void **state)
{
	static struct deputy deputy;
	const int no_such_cpu = CPU_SETSIZE - 1;

	(void)state;
	assert_true(deputy_init(&deputy));
	for (int round = 0; round < 20; round++) {
		struct job shared = {0}, handed_over = {0};
		int cpu = round % 4 ? sched_getcpu() : no_such_cpu;

		deputy_share(&deputy, cpu, do_pieces, &shared);
		assert_int_equal(shared.done, PIECES);
		deputy_run(&deputy, cpu, do_pieces, &handed_over);
		assert_int_equal(handed_over.done, PIECES);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_job_is_whole_when_the_call_returns)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
