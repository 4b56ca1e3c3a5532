/* The evidence that one probe gathers: a trace, with a speed from induction variables, a window, or counters. */
#pragma once

#include "collectors/replay/capture/probe.h"
#include "collectors/replay/helper/admission.h"
#include "collectors/replay/helper/programs.h"
#include "collectors/replay/helper/worker.h"

/* The helper's CPU time for a trace or a window: enough for the mix of any code, and enough to find its speed. */
#define BRIEF_WORK 0.6e-3
#define LONGEST_WORK 2.2e-3

struct gathering {
	struct worker *worker;
	struct probed_thread *thread;
	struct program *program;
	struct aim aim;	    /* or zeroed */
	bool is_for_a_call; /* the aim is at a whole call of the function */
	double resident_bytes, longest_pause;

	/* Of the program's own counters. */
	bool is_pacing;
	struct progress_reading earlier, at_stop; /* the first is from when the timer began, or from a first stop */
	struct duration between_readings;

	/* From the stop on. */
	const struct machine_state *state; /* where the path starts, with its memory */
	struct page_source pages;
	struct machine_state at_entry; /* of a whole call */
	struct code_place *place;
	double stopped_at;
	bool is_in_a_loop; /* the samples before the stop were all in code near it */
	bool may_replay_window;
	bool keeps_used_pages; /* at a first stop, for a window to a second */
	enum { TRACE_BRIEFLY, TRACE_WHILE_PROMISING, TRACE_FAR } reach;
	double work_began, cpu_time_then; /* by clock_now(); the helper's */
	double translating;		  /* seconds, since then */

	struct window_result trace;
	struct watched_lines watched;
	struct speed speed; /* credible, or zeroed */
	uint64_t speed_at;  /* how far the trace had got when it gave that */
	bool is_traced, is_contradicted, is_described, is_sound, has_watched;

	enum attempt_outcome outcome;
	struct stretch stretch;
};

/* For probe_request.timer. */
struct timer_request stop_plan(struct gathering *gathering);
/* For probe_request.when_stopped, with a gathering. */
void stop_gather(struct probe *probe, void *context);
/* After a probe that came to a stop, or waited in vain for a function's entry. */
void stop_learn(struct gathering *gathering);
/* These two run in the probe's stop, but may outlast it. */
void trace_gather(struct gathering *gathering);
/* If it verifies, it takes the trace's place in the worker's report. */
void window_gather(struct gathering *gathering);
/* Makes the trace the evidence, if it is sound. The thread need not be held. */
void trace_describe(struct gathering *gathering);
/* For that, once the report has it. The speed may yet be refused. */
void trace_time_by_induction(struct gathering *gathering);
/* From a stop at a function's entry: the window of the call after that one, which no stop has disturbed. */
void whole_call_gather(struct gathering *gathering, struct probe *probe);
/* Whether a window is worth a try here, should the trace give no speed. */
bool window_is_due(struct gathering *gathering);
/* And where it has given one. A window is exact, so that from the second sample may be worth its cost. */
bool long_window_is_due(struct gathering *gathering);

void gathering_begin_stop(struct gathering *gathering, const struct probe *probe);
void gathering_interpret(struct gathering *gathering, struct window window, struct window_result *result);
void gathering_begin_work(struct gathering *gathering);
/* Whether it has taken so much CPU time since then, apart from translating. */
bool gathering_has_worked(const struct gathering *gathering, double seconds);
/* That the thread could have run in that time. */
double gathering_most_instructions(const struct gathering *gathering, double seconds);
void gathering_describe(struct gathering *gathering, const struct window_result *result);
/* Once the first accesses are in. */
void gathering_watch_written_lines(struct gathering *gathering);
/* Whether the models could account for so much time in the report. */
bool gathering_fits_the_models(const struct gathering *gathering, double seconds);
bool gathering_fits_without_misses(const struct gathering *gathering, double seconds);
/* Whether even the shortest leg fits between system calls only while the thread is slow, so that its speed misleads. */
bool gathering_is_cramped_by_calls(const struct gathering *gathering);
/* Gives the evidence a time, in which the thread ran so many instructions. */
void gathering_set_time(struct gathering *gathering, enum stretch_kind kind, double instructions,
			struct duration duration);
