/* What the helper remembers of the threads that it has probed. */
#pragma once

#include "collectors/replay/capture/python_frames.h"
#include "collectors/replay/capture/recent.h"
#include "collectors/replay/capture/sample_turn.h"
#include "collectors/replay/capture/siblings.h"
#include "collectors/replay/helper/code_places.h"
#include "collectors/replay/helper/progress.h"
#include "collectors/replay/helper/used_pages.h"
#include "collectors/replay/models/memory_model.h"
#include "model/profile.h"

#define SHORT_PAUSE 1e-3
#define LONG_PAUSE 4e-3

struct probed_thread {
	struct thread_id id;
	struct python_target python;
	double last_used;
	struct memory_model *memory;
	struct code_places places;
	struct recent brief_lengths, far_lengths; /* in instructions, of those that found no speed */
	struct recent steady_cpis;		  /* of its probes; 0 unless all samples agreed */
	double wait;				  /* from the start of its next probe to the stop, at least */
	unsigned legs_too_long;			  /* for it to make no system call in them, where they are traced */
	struct turn_leftover leftover;
	struct progress progress;
	struct used_pages used;
	struct siblings siblings;

	unsigned probes;
	double sleeps, transfers, user_seconds, system_seconds; /* so far */
	double kernel_share;					/* of its CPU time lately */
	double waited_at;					/* when it was last found to have slept */
};

/* It may forget another thread to make room. */
struct probed_thread *probed_thread_obtain(struct map *threads, struct thread_id id, const struct machine *machine,
					   double now);
void probed_thread_note_times(struct probed_thread *thread, double user_seconds, double system_seconds);
/*
 * The pause is short unless the thread is only computing, since something may be waiting for its answers. Takes the
 * number of its sleeps so far, and may watch it for a moment.
 */
double probed_thread_choose_pause(struct probed_thread *thread, double sleeps);
