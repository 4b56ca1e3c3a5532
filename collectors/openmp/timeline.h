/*
 * One thread's elapsed time in an interval, cut into pieces. A sample stands for its period. The gaps between samples
 * share what the kernel says the thread spent asleep, and what it spent in the kernel or waiting for a CPU.
 */
#pragma once

#include "collectors/openmp/history.h"

struct piece {
	double time, seconds;
	struct doing doing;
	const struct timed_sample *sample; /* NULL in a gap */
	bool asleep;
	bool is_seen;	 /* in a gap: a stack of this very sleep was taken */
	bool is_minor;	 /* another piece at the same time is likelier */
	double variance; /* of its seconds, as a part of those of its kind */
	double doubt;	 /* the seconds that may have been spent otherwise */
};

typedef ARRAY(struct piece) piece_list;

/* A sample of a thread that was working in a region. */
struct work_mark {
	double time, period;
	const struct member *member;
	const struct openmp_place *region; /* or NULL */
	bool unbroken;			   /* it also worked at the samples before and after */
};

typedef ARRAY(struct work_mark) work_marks;

void work_marks_add(work_marks *marks, const struct member *member);
/* The nearest that shows another thread working at that time, or NULL. The marks are in order. */
const struct work_mark *others_working(const work_marks *marks, const struct member *member, double time);

/* How busy CPUs have delayed a team. */
struct crowding {
	double queued;	     /* thread seconds of waiting for a CPU */
	double unseen_turns; /* the least share of the workers' turns on a CPU that left no sample */
};

/* In the order of time; to free. */
piece_list timeline_of(struct member *member, const struct task *task, const work_marks *marks,
		       struct crowding crowding);
