/* The collectors of one target, and the passes that are made over them. */
#pragma once

#include "collection/count_sources.h"
#include "collection/interval_log.h"
#include "collection/memory_guard.h"
#include "collectors/ftrace/reader.h"
#include "collectors/mpi/job.h"
#include "collectors/openmp/openmp.h"
#include "collectors/python/python.h"
#include "collectors/sampler/cpu_time.h"
#include "collectors/sampler/sampler.h"
#include "collectors/target/cgroup_watch.h"
#include "collectors/throttle/throttle.h"
#include "collectors/waits/wait_sampler.h"

struct collectors {
	bool launched;
	struct cgroup_watch *cgroup; /* or NULL */
	struct memory_guard memory;
	struct tasks tasks;
	struct sampler sampler;
	struct python python;
	struct openmp openmp;
	struct channels channels;
	struct job job;
	struct ftrace_reader ftrace;
	struct count_sources counts;
	struct cpu_time cpu_time;
	struct throttle throttle;
	struct wait_sampler waits;
	struct interval_log log;
	double reported_up_to; /* clock_now() */
};

/* What the steps of a pass hand on to each other. */
struct pass {
	struct collectors *all;

	/* A scan's */
	enum scan_depth depth;
	bool attaching; /* there may be threads that inherited no events */

	/* An interval's */
	bool last;     /* the target has ended */
	bool ends_run; /* for that reason or another */
	struct profile *interval;
	struct counted counted; /* by hardware counters */
	struct profile *owned;	/* by the functions and regions of libftrace */
};

/* In gathering.c */
void collectors_receive(struct collectors *all);
void collectors_scan(struct collectors *all, enum scan_depth depth);
/* In interval.c */
struct profile *collectors_make_interval(struct collectors *all, bool last, bool ends_run);
