/* The input is what the kernel wrote to a ring, starting a little before the point where the ring wraps. */
#include "tests/fuzz/fuzz.h"

#include "base/memory.h"
#include "collectors/perf/record.h"
#include "collectors/perf/ring.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define RING_SIZE 4096

static void check(const struct perf_event_header *raw)
{
	struct record record;
	struct stack_copy copy;

	if (record_decode(raw, &record) && record.kind == RECORD_MAP)
		assert(record.map.path + strlen(record.map.path) < (const char *)raw + raw->size);
	if (record_decode_stack(raw, 2, &copy) && copy.size)
		assert(copy.bytes + copy.size <= (const unsigned char *)raw + raw->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE struct perf_event_mmap_page *control = allocate(getpagesize() + RING_SIZE);
	struct ring ring = {.control = control, .size = RING_SIZE};
	uint8_t *bytes = (uint8_t *)control + getpagesize();

	control->data_tail = UINT64_MAX - 8 * (size % 16) - 7;
	for (control->data_head = control->data_tail; control->data_head - control->data_tail < MIN(size, RING_SIZE);)
		bytes[control->data_head++ % RING_SIZE] = *data++;
	for (const struct perf_event_header *raw; (raw = ring_next(&ring));)
		check(raw);
	ring_release(&ring);
	assert(control->data_tail == control->data_head);
	return 0;
}
