#include "collectors/perf/record.h"

#include <string.h>
#include <sys/sysmacros.h>

struct raw_sample {
	uint64_t event_id, address;
	uint32_t pid, tid;
	uint64_t time, period;
};

/* The end of every other record. */
struct raw_trailer {
	uint32_t pid, tid;
	uint64_t time, event_id;
};

struct raw_map {
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
	char path[];
};

struct raw_fork {
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct raw_lost {
	uint64_t event_id, lost;
};

static bool decode_sample(const struct raw_sample *raw, size_t size, struct record *record)
{
	if (size < sizeof(*raw))
		return false;
	*record = (struct record){.raw = record->raw,
				  .kind = RECORD_SAMPLE,
				  .time = raw->time,
				  .event_id = raw->event_id,
				  .pid = raw->pid,
				  .tid = raw->tid,
				  .sample = {.address = raw->address, .period = raw->period}};
	return true;
}

static bool decode_map(const struct raw_map *raw, size_t size, struct record *record)
{
	if (size <= sizeof(*raw) || !memchr(raw->path, '\0', size - sizeof(*raw)))
		return false;
	record->kind = RECORD_MAP;
	record->map = (struct mapped_file){.tid = raw->tid,
					   .start = raw->start,
					   .end = raw->start + raw->length,
					   .offset = raw->offset,
					   .device = makedev(raw->major, raw->minor),
					   .inode = raw->inode,
					   .path = raw->path,
					   .time = (double)record->time * 1e-9};
	return true;
}

static bool decode_fork(const struct raw_fork *raw, size_t size, struct record *record)
{
	if (size < sizeof(*raw))
		return false;
	record->kind = RECORD_FORK;
	record->pid = raw->pid;
	record->tid = raw->tid;
	record->parent_pid = raw->parent_pid;
	record->parent_tid = raw->parent_tid;
	return true;
}

static bool decode_lost(const struct raw_lost *raw, size_t size, struct record *record)
{
	if (size < sizeof(*raw))
		return false;
	record->kind = RECORD_LOST;
	record->lost = raw->lost;
	return true;
}

bool record_decode(const struct perf_event_header *raw, struct record *record)
{
	const void *body = raw + 1;
	struct raw_trailer trailer;

	if (raw->size < sizeof(*raw) + sizeof(trailer))
		return false;
	size_t size = raw->size - sizeof(*raw);
	record->raw = raw;
	/* A counter's interrupt can come late, when its thread has already entered the kernel. */
	if (raw->type == PERF_RECORD_SAMPLE)
		return (raw->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL &&
		       decode_sample(body, size, record);

	size -= sizeof(trailer);
	memcpy(&trailer, (const char *)body + size, sizeof(trailer));
	*record = (struct record){
		.raw = raw, .time = trailer.time, .event_id = trailer.event_id, .pid = trailer.pid, .tid = trailer.tid};
	switch (raw->type) {
	case PERF_RECORD_MMAP2:
		return decode_map(body, size, record);
	case PERF_RECORD_FORK:
		return decode_fork(body, size, record);
	case PERF_RECORD_LOST:
		return decode_lost(body, size, record);
	case PERF_RECORD_COMM:
		record->kind = RECORD_EXEC;
		return raw->misc & PERF_RECORD_MISC_COMM_EXEC;
	default:
		return false;
	}
}

struct words {
	const uint64_t *next;
	size_t left;
};

/* NULL if there are not so many. */
static const uint64_t *take_words(struct words *words, uint64_t count)
{
	if (count > words->left)
		return NULL;
	words->next += count;
	words->left -= count;
	return words->next - count;
}

static bool decode_chain(struct words *words, struct stack_copy *copy)
{
	const uint64_t *count = take_words(words, 1), *chain = count ? take_words(words, *count) : NULL;
	const size_t before_returns = 2; /* the mark for user mode, and the sampled address */

	if (chain && *count > before_returns && *chain == PERF_CONTEXT_USER) {
		copy->returns = chain + before_returns;
		copy->return_count = *count - before_returns;
	}
	return chain;
}

static bool decode_registers(struct words *words, size_t count, struct stack_copy *copy)
{
	const uint64_t *abi = take_words(words, 1);
	const uint64_t *registers = abi ? take_words(words, *abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : count) : NULL;

	if (registers && *abi == PERF_SAMPLE_REGS_ABI_64)
		copy->registers = registers;
	return registers;
}

/* The room is always as large as was asked for, and is followed by how much of it the stack filled. */
static bool decode_stack_bytes(struct words *words, struct stack_copy *copy)
{
	const uint64_t *room = take_words(words, 1);

	if (!room || !*room)
		return room;
	const uint64_t *bytes = take_words(words, *room / sizeof(uint64_t)), *filled = take_words(words, 1);
	if (!bytes || !filled || *room % sizeof(uint64_t) || *filled > *room)
		return false;
	copy->bytes = (const unsigned char *)bytes;
	copy->size = *filled;
	return true;
}

bool record_decode_stack(const struct perf_event_header *raw, size_t register_count, struct stack_copy *copy)
{
	struct words words = {(const uint64_t *)raw, raw->size / sizeof(uint64_t)};

	*copy = (struct stack_copy){0};
	return take_words(&words, (sizeof(*raw) + sizeof(struct raw_sample)) / sizeof(uint64_t)) &&
	       decode_chain(&words, copy) && decode_registers(&words, register_count, copy) &&
	       decode_stack_bytes(&words, copy);
}
