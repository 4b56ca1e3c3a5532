/* One interval's samples, named and classified as they arrive, since the mappings may have changed by its end. */
#pragma once

#include "collectors/isa/isa.h"
#include "collectors/perf/stream.h"
#include "symbols/address_spaces.h"

/* One thread's samples at one instruction. */
struct hit {
	uint64_t address;
	struct location location;
	struct sample_class class;
	double samples[CHANNEL_COUNT];
	double events[CHANNEL_COUNT]; /* the sum of their periods */
};

struct thread_samples {
	pid_t tid;
	struct map hits; /* struct hit */
	double samples[CHANNEL_COUNT], events[CHANNEL_COUNT];
};

/* Zeroed is empty. */
struct samples {
	struct map by_tid;  /* struct thread_samples */
	struct map classes; /* of the instructions met so far; outlasts the interval */
};

void samples_deinit(struct samples *samples);
void samples_add(struct samples *samples, struct address_spaces *spaces, const struct record *record);
/* Moves a thread's samples to tid 0, which stands for the threads that have no row of their own. */
void samples_disown(struct samples *samples, struct thread_samples *thread);
const struct thread_samples *samples_of(const struct samples *samples, pid_t tid); /* never NULL */
void samples_turn_page(struct samples *samples);
