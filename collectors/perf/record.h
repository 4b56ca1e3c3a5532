/* The perf records that pftop asks for, decoded. */
#pragma once

#include "symbols/binary.h"

#include <linux/perf_event.h>
#include <stdbool.h>

/* Every event that writes to a ring uses this, with sample_id_all, so that all records have one layout. */
#define RECORD_SAMPLE_TYPE                                                                                             \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD)

enum record_kind { RECORD_SAMPLE, RECORD_MAP, RECORD_FORK, RECORD_EXEC, RECORD_LOST };

struct record {
	enum record_kind kind;
	uint64_t time, event_id;
	pid_t pid, tid;
	union {
		struct {
			uint64_t address, period;
			unsigned channel; /* filled in by the stream */
		} sample;
		struct mapped_file map; /* its path points into the raw record */
		pid_t parent_pid;	/* equal to pid for a new thread */
		uint64_t lost;
	};
};

/* False for a record of another kind, or one too short for its kind. */
bool record_decode(const struct perf_event_header *raw, struct record *record);
