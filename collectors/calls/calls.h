/* Exact calls, exclusive times and regions, from the processes that have libftrace. */
#pragma once

#include "collectors/calls/shares.h"
#include "collectors/perf/record.h"
#include "collectors/sampled_time.h"

struct calls {
	struct map ledgers; /* struct ledger, by the channel's inode */
	struct map helpers; /* the pids of libftrace's own processes, which are no part of the target */
	struct names names;
	struct binaries binaries;
	struct clock_bridge bridge;
	struct shares shares;
	struct profile *owned; /* while an interval is made */
	bool hurried;	       /* a journal was overwritten before it was read */
	bool overflowed;
	bool forked; /* so a child may yet hand over a channel */
};

void calls_init(struct calls *calls);
void calls_deinit(struct calls *calls);

/* Before records are drained: takes up new channels, and drops the library's processes from the tasks. */
void calls_refresh(struct calls *calls, const struct channels *channels, struct tasks *tasks);
/* After a scan of the tasks and the channels. */
void calls_scan(struct calls *calls, const struct channels *channels, struct tasks *tasks);
/* The clock_now() by which records should be drained again. */
double calls_deadline(const struct calls *calls);

/* Whether a child of the program that has no companion of its own is still running, or has yet to be booked. */
enum offspring { OFFSPRING_NONE, OFFSPRING_ENDED, OFFSPRING_RUNNING };
enum offspring calls_offspring(const struct calls *calls, pid_t program);

/* For the sampler and replay: keeps out the library's processes, and notes where each sample fell. */
struct sample_filter calls_filter(struct calls *calls);

/* The three steps of an interval: before `tasks` is reported, after the counts, and after the stacks. */
void calls_read(struct calls *calls, struct tasks *tasks, bool last);
void calls_share_out(struct calls *calls, const struct tasks *tasks, struct profile *interval);
void calls_report(struct calls *calls, struct profile *interval);
/* Before that of the channels. */
void calls_turn_page(struct calls *calls);
