#include "collectors/perf/ring.h"

#include "base/memory.h"
#include "collectors/perf/event.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum ring_status ring_init(struct ring *ring, int cpu, size_t pages)
{
	size_t size = pages * getpagesize();
	int owner = event_open((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
							.config = PERF_COUNT_SW_DUMMY,
							.use_clockid = 1,
							.clockid = CLOCK_MONOTONIC,
							.watermark = 1,
							.wakeup_watermark = size / 4},
			       0, cpu, -1);

	if (owner < 0)
		return RING_NO_EVENT;
	void *memory = mmap(NULL, size + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, owner, 0);
	if (memory == MAP_FAILED) {
		close(owner);
		return RING_NO_MEMORY;
	}
	*ring = (struct ring){.owner = owner, .cpu = cpu, .control = memory, .size = size};
	return RING_READY;
}

void ring_deinit(struct ring *ring)
{
	munmap(ring->control, ring->size + getpagesize());
	close(ring->owner);
}

static void copy_out(const struct ring *ring, void *copy, uint64_t position, size_t size)
{
	const char *data = (const char *)ring->control + getpagesize();
	size_t start = position & (ring->size - 1), before_wrap = MIN(size, ring->size - start);

	memcpy(mempcpy(copy, data + start, before_wrap), data, size - before_wrap);
}

struct perf_event_header *ring_take(struct ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE), tail = ring->control->data_tail;
	struct perf_event_header header, *record = NULL;

	if (head == tail)
		return NULL;
	copy_out(ring, &header, tail, sizeof(header));
	if (header.size >= sizeof(header) && header.size <= MIN(head - tail, ring->size)) {
		record = allocate(header.size);
		copy_out(ring, record, tail, header.size);
	}
	/* After a header that makes no sense, no later record can be found. */
	__atomic_store_n(&ring->control->data_tail, record ? tail + header.size : head, __ATOMIC_RELEASE);
	return record;
}
