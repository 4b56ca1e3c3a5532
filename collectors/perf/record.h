/* The perf records that pftop asks for, decoded. */
#pragma once

#include "symbols/binary.h"

#include <linux/perf_event.h>
#include <stdbool.h>

/* Every event that writes to a ring uses this, with sample_id_all, so that all records have one layout. */
#define RECORD_SAMPLE_TYPE                                                                                             \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD)

/* A sample of the stack goes on with these. */
#define RECORD_STACK_TYPE (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* A thread at the moment of a sample. It points into the raw record. */
struct stack_copy {
	const uint64_t *registers;  /* those asked for, in perf's order; NULL for 32-bit code */
	const unsigned char *bytes; /* from the stack pointer upwards */
	size_t size;
	const uint64_t *returns; /* what the kernel found by following frame pointers, which may be anything */
	size_t return_count;
	bool only_stack_pointer;	   /* of the registers is known, as for a thread that was read from outside */
	const struct python_stack *python; /* as read at the same moment, and not yet checked; or NULL */
};

enum record_kind { RECORD_SAMPLE, RECORD_MAP, RECORD_FORK, RECORD_EXEC, RECORD_LOST };

struct record {
	const struct perf_event_header *raw;
	enum record_kind kind;
	uint64_t time, event_id;
	pid_t pid, tid;
	union {
		struct {
			uint64_t address, period;
			unsigned channel; /* filled in by the stream */
		} sample;
		struct mapped_file map; /* its path points into the raw record */
		struct {
			pid_t parent_pid; /* equal to pid for a new thread */
			pid_t parent_tid;
		};
		uint64_t lost;
	};
};

/* False for a record of another kind, or one too short for its kind. */
bool record_decode(const struct perf_event_header *raw, struct record *record);
/* False if the sample is too short for what it says that it holds. */
bool record_decode_stack(const struct perf_event_header *raw, size_t register_count, struct stack_copy *copy);
