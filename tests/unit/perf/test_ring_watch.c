#include "tests/unit/unit.h"

#include "collectors/perf/ring_watch.h"

#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#define PATIENCE_MS 60000

static size_t thread_count(void)
{
	glob_t threads;

	assert_int_equal(glob("/proc/self/task/*", 0, NULL, &threads), 0);
	size_t count = threads.gl_pathc;
	globfree(&threads);
	return count;
}

static void *map_ring(void *ring)
{
	return ring_init(ring, sched_getcpu(), 1, 1) == RING_READY ? ring : NULL;
}

static void forget(void *state)
{
	(void)state;
}

/* Such a ring is always ready, so its watcher would spin on the target's CPU. */
static void a_watcher_leaves_once_the_thread_that_mapped_its_ring_has_ended(UNUSED_STATE)
{
	size_t threads = thread_count();
	struct ring ring;
	pthread_t mapper;
	void *mapped;

	assert_int_equal(pthread_create(&mapper, NULL, map_ring, &ring), 0);
	pthread_join(mapper, &mapped);
	if (!mapped) {
		print_message("perf events are refused\n");
		skip();
	}
	struct ring_watch *watch = ring_watch_start(&ring, sched_getcpu(), ring.size,
						    (struct sample_watcher){.state_size = 1, .deinit = forget});
	assert_non_null(watch);
	for (int waited = 0; thread_count() > threads && waited < PATIENCE_MS; waited++)
		usleep(1000);
	assert_int_equal(thread_count(), threads);
	ring_watch_stop(watch);
	ring_deinit(&ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_watcher_leaves_once_the_thread_that_mapped_its_ring_has_ended),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
