/* Which thread to probe, and when, so that replay stays within its budget. The caller supplies the time. */
#pragma once

#include "collectors/replay/replay.h"

/* Of the budget, which is a share of one core, this much may be taken from any one thread. */
#define THREAD_SHARE_OF_BUDGET 0.2
/* Counted only while the target is busy, so that a script that starts the real program does not use it up. */
#define BURST_SECONDS 1.2

struct scheduled_thread {
	struct thread_id id;
	double user_share; /* 0 while it is not a candidate */
	double first_listed, last_listed, last_verified;
	double ready_at;
	double span; /* the usual gap between its verified windows */
};

/* map_clear() of the threads releases it. */
struct schedule {
	double budget; /* a share of one core */
	bool spare_core;
	double burst_left;
	double listed_at, ready_at;
	double total_share;
	struct map threads; /* struct scheduled_thread */
	unsigned short random[3];
};

struct probe_cost {
	double helper_seconds; /* of CPU time */
	double thread_seconds; /* paused, or in the kernel on the probe's behalf */
	double rest;	       /* how long to leave the thread alone in any case */
	double steadiness;     /* from 0 to 1: how well the thread's recent windows agree */
};

void schedule_init(struct schedule *schedule, double budget_percent, bool burst, uint64_t seed);
void schedule_set_candidates(struct schedule *schedule, const struct replay_candidate *candidates, size_t count,
			     bool spare_core, double now);

/* When schedule_pick() will next have a thread; infinity if that needs new candidates. */
double schedule_next_time(const struct schedule *schedule, double now);
/* One of the threads that are due, drawn by CPU time; or NULL. */
struct scheduled_thread *schedule_pick(struct schedule *schedule, double now);
/* Whether no other thread of its process has been busy lately. */
bool schedule_runs_alone(const struct schedule *schedule, struct thread_id id);
/* For work that began at `began`. With no thread, it was done for all of them. */
void schedule_charge(struct schedule *schedule, struct scheduled_thread *thread, struct probe_cost cost, double began);
/* Call once for each verified window. Returns the time that it stands for. */
double schedule_note_window(struct scheduled_thread *thread, double now);
