#include "collectors/perf/ring_watch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/time_slice.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#define THREAD_STACK_BYTES (256 << 10)

struct ring_watch {
	pthread_t thread;
	int ring, stop, full;	     /* descriptors */
	_Atomic eventfd_t said_full; /* how often; counted before `full` is written, and taken off as that is read */
	const struct perf_event_mmap_page *control;
	size_t size, full_bytes;
	uint64_t seen; /* the position up to which records have been looked at */
	struct sample_watcher watcher;
	void *state;
	uint64_t unwrapped[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* Only the newest record can be of the thread that was running. The kernel writes none while this one has its CPU. */
static const struct perf_event_header *newest_record(struct ring_watch *watch, uint64_t head)
{
	const char *data = (const char *)watch->control + getpagesize();
	const struct perf_event_header *record = NULL;
	size_t start = 0;

	for (uint64_t at = head - watch->seen > watch->size ? head : watch->seen; at < head; at += record->size) {
		start = at & (watch->size - 1);
		record = (const void *)(data + start);
		if (record->size < sizeof(*record) || record->size % sizeof(uint64_t) || record->size > head - at)
			return NULL;
	}
	if (!record || start + record->size <= watch->size)
		return record;
	size_t before_end = watch->size - start;
	memcpy(mempcpy(watch->unwrapped, record, before_end), data, record->size - before_end);
	return (const void *)watch->unwrapped;
}

static double look(struct ring_watch *watch)
{
	uint64_t head = __atomic_load_n(&watch->control->data_head, __ATOMIC_ACQUIRE);
	const struct perf_event_header *raw = newest_record(watch, head);
	struct record record;
	double patience = INFINITY;

	watch->seen = head;
	if (raw && record_decode(raw, &record) && record.kind == RECORD_SAMPLE)
		patience = watch->watcher.look(watch->watcher.context, watch->state, &record);
	if (head - __atomic_load_n(&watch->control->data_tail, __ATOMIC_ACQUIRE) >= watch->full_bytes) {
		watch->said_full++;
		eventfd_write(watch->full, 1);
	}
	return patience;
}

static void *run(void *argument)
{
	struct ring_watch *watch = argument;
	struct pollfd waits[] = {{watch->stop, POLLIN}, {watch->ring, POLLIN}};

	ask_for_slice(SCHED_OTHER, SHORTEST_SLICE);
	/* The ring hangs up, for good, once the thread that mapped it has ended. */
	for (double patience = INFINITY; !waits[0].revents && !(waits[1].revents & ~POLLIN);) {
		const struct timespec timeout = timespec_from_seconds(isinf(patience) ? 0 : patience);

		patience = ppoll(waits, COUNT_OF(waits), isinf(patience) ? NULL : &timeout, NULL) > 0
				   ? look(watch)
				   : watch->watcher.miss(watch->watcher.context, watch->state);
	}
	return NULL;
}

static void release(struct ring_watch *watch)
{
	cleanup_close(&watch->stop);
	cleanup_close(&watch->full);
	watch->watcher.deinit(watch->state);
	free(watch->state);
	free(watch);
}

struct ring_watch *ring_watch_start(const struct ring *ring, int cpu, size_t full_bytes, struct sample_watcher watcher)
{
	struct ring_watch *watch = allocate(sizeof(*watch));
	pthread_attr_t attributes;
	cpu_set_t only;

	watch->ring = ring->owner;
	watch->stop = eventfd(0, EFD_CLOEXEC);
	watch->full = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	watch->control = ring->control;
	watch->size = ring->size;
	watch->full_bytes = full_bytes;
	watch->watcher = watcher;
	watch->state = allocate(watcher.state_size);
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	pthread_attr_setaffinity_np(&attributes, sizeof(only), &only);
	bool started = MIN(watch->stop, watch->full) >= 0 && !pthread_create(&watch->thread, &attributes, run, watch);
	pthread_attr_destroy(&attributes);
	if (started)
		return watch;
	release(watch);
	return NULL;
}

void ring_watch_stop(struct ring_watch *watch)
{
	if (!watch)
		return;
	eventfd_write(watch->stop, 1);
	pthread_join(watch->thread, NULL);
	release(watch);
}

int ring_watch_descriptor(const struct ring_watch *watch)
{
	return watch->full;
}

void ring_watch_note_drain(struct ring_watch *watch)
{
	eventfd_t heard;

	if (watch->said_full && !eventfd_read(watch->full, &heard))
		watch->said_full -= heard;
}
