/* Whom to probe, where and when, so that replay stays within its budget. The caller supplies the time. */
#pragma once

#include "collectors/replay/schedule/candidates.h"

/* Of the budget, what is spent once errors are narrow. */
#define STEADY_SHARE_OF_BUDGET 0.2

struct scheduled_thread {
	struct thread_id id;
	double user_share; /* 0 while it is not a candidate */
	double uncovered;  /* before that, since its last probe that gave evidence */
	double unprobed;   /* its user time since its last probe */
	struct python_interpreter python;
	bool wants_samples;
	double unsampled; /* the elapsed time for which it has, since its last ones */
	double first_listed, last_listed, resting_until;
};

struct account {
	double charged_at;
	double owed, due; /* seconds spent and not yet rested for; the part that the present rest pays */
};

/* map_clear() of the threads releases it. */
struct schedule {
	double budget; /* a share of one core */
	bool spare_core, aimed_last, sampled_last;
	struct probe_hints hints;
	unsigned aims_taken;
	double listed_at, counted_at;
	struct account probes, samples;
	double total_share, sampled_share; /* of all candidates, and of those that want samples */
	struct map threads;		   /* struct scheduled_thread */
	unsigned short random[3];
};

struct assignment {
	struct scheduled_thread *thread; /* NULL if nothing is due */
	struct aim aim;			 /* or zeroed */
	double span; /* the user time that a probe stands for, or the elapsed time that samples do */
	bool is_for_samples;
};

void schedule_init(struct schedule *schedule, double budget_percent, uint64_t seed);
void schedule_set_candidates(struct schedule *schedule, const struct candidates_packet *packet, double now);

/* When schedule_pick() will next have a thread; infinity if that needs new candidates. */
double schedule_next_time(const struct schedule *schedule, double now);
struct assignment schedule_pick(struct schedule *schedule, double now);
/* The next probe of the thread then stands for the time of this one too. */
void schedule_note_miss(struct assignment assignment);
/* For the seconds that work which began then may have taken from the target. */
void schedule_charge(struct schedule *schedule, struct assignment assignment, double seconds, double began);
