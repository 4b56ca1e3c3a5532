#include "collectors/perf/ring_set.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* With its control page, half of what the kernel lets any user lock for each CPU; replay needs some too. */
#define RING_BYTES (256 << 10)
/* For one CPU. All of them together take at most half of `ulimit -l`, or else the least each. */
#define STACK_RING_MOST_BYTES (1 << 20)
#define STACK_RING_LEAST_BYTES (128 << 10)
#define STACK_RINGS_TOTAL_BYTES (4 << 20)
#define STACK_SAMPLES_IN_RING 4 /* at least */
#define LARGEST_RECORD_BYTES (64 << 10)
#define STACK_SAMPLE_OTHER_BYTES 1536 /* its registers, and a chain of frame pointers at the kernel's usual limit */

static void close_rings_from(struct ring_set *set, size_t first)
{
	while (set->all.count > first)
		ring_deinit(&set->all.items[--set->all.count]);
}

static enum ring_status open_rings(struct ring_set *set, size_t pages)
{
	for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++) {
		struct ring ring;
		enum ring_status status = ring_init(&ring, cpu, pages, pages * getpagesize() / 4);

		if (status == RING_READY) {
			*ARRAY_PUSH(set->all) = ring;
		} else if (errno != ENODEV) { /* which is what an offline CPU gives */
			close_rings_from(set, 0);
			return status;
		}
	}
	set->cpus = set->all.count;
	return set->cpus ? RING_READY : RING_NO_EVENT;
}

enum ring_status ring_set_init(struct ring_set *set)
{
	enum ring_status status = RING_NO_MEMORY;

	*set = (struct ring_set){0};
	for (size_t pages = RING_BYTES / getpagesize(); pages && status == RING_NO_MEMORY; pages /= 2)
		status = open_rings(set, pages);
	return status;
}

void ring_set_deinit(struct ring_set *set)
{
	close_rings_from(set, 0);
	free(set->all.items);
}

static bool open_stack_rings(struct ring_set *set, size_t bytes, size_t record_bytes)
{
	/* As late as can be, since a wake-up costs the target and pftop more than a sample does. */
	size_t wake_at = MAX(bytes / 2, bytes - 3 * record_bytes);

	for (size_t i = 0; i < set->cpus; i++) {
		struct ring ring;

		if (ring_init(&ring, set->all.items[i].cpu, bytes / getpagesize(), wake_at) != RING_READY) {
			close_rings_from(set, set->cpus);
			return false;
		}
		*ARRAY_PUSH(set->all) = ring;
	}
	return true;
}

size_t ring_set_add_stack_rings(struct ring_set *set)
{
	struct rlimit lockable = {0};

	getrlimit(RLIMIT_MEMLOCK, &lockable);
	size_t share = MIN(STACK_RINGS_TOTAL_BYTES, lockable.rlim_cur / 2) / set->cpus;
	for (size_t bytes = STACK_RING_MOST_BYTES; bytes >= STACK_RING_LEAST_BYTES; bytes /= 2) {
		size_t record_bytes = MIN(LARGEST_RECORD_BYTES, bytes / STACK_SAMPLES_IN_RING);

		if ((bytes <= share || bytes == STACK_RING_LEAST_BYTES) && open_stack_rings(set, bytes, record_bytes))
			return record_bytes - STACK_SAMPLE_OTHER_BYTES;
	}
	return 0;
}
