#include "collectors/sampler/unwaited.h"

#include "base/clock.h"
#include "base/debug.h"

#include <math.h>
#include <sys/sysinfo.h>

/* About twice what an exit takes, and half of what a page fault does. */
#define EXIT_SECONDS 1e-4
#define EXIT_SECONDS_PER_BYTE 2e-10
#define FAULT_SECONDS 2.5e-7
/* The step of /proc/stat, and the most by which a running thread's time is out of date. */
#define TICK_SECONDS 0.01
#define SAMPLED_BY_CHANCE_SECONDS 0.05
/* Of the CPU time so far, or of a second. With more doubt, the total is no longer the kernel's figure. */
#define ESTIMATED_SHARE 0.1

void unwaited_init(struct unwaited *unwaited)
{
	*unwaited = (struct unwaited){.machine_at_start = machine_time_now()};
}

void unwaited_note_scan(struct unwaited *unwaited, const struct tasks *tasks)
{
	const struct processes *processes = &tasks->processes;

	if (unwaited->births || processes->any_gone) {
		unwaited->room += (tasks->scanned - tasks->scanned_before) * get_nprocs();
		unwaited->exit_time +=
			unwaited->births * (EXIT_SECONDS + tasks->peak_memory.likely * EXIT_SECONDS_PER_BYTE);
		unwaited->due = true;
	}
	unwaited->births = 0;
	unwaited->found |= processes->unaccounted > 0;
}

void unwaited_compare(struct unwaited *unwaited, struct clock_comparison clocks, bool last)
{
	double excess = clocks.by_events - clocks.by_kernel - clocks.rounding, diverted = clocks.machine.diverted;
	/* Events go on through steal and interrupts, which the kernel may leave out. */
	double own_diverted = diverted * fmin(1, 2 * clocks.by_events / fmax(clocks.machine.busy, TICK_SECONDS));
	bool suspected = excess > own_diverted + clocks.skew + TICK_SECONDS;

	/* A child that is reaped during a scan is missing only until the next. */
	unwaited->found |= suspected && (unwaited->suspected || last);
	unwaited->due = unwaited->suspected = suspected && !unwaited->found;
	if (!unwaited->found)
		return;
	double doubt = clocks.complete ? own_diverted + clocks.skew + clocks.rounding + unwaited->exit_time : INFINITY;
	unwaited->now.recovered = fmax(unwaited->now.recovered, fmin(excess, unwaited->room));
	unwaited->now.doubt = fmax(unwaited->now.doubt, fmin(doubt, unwaited->room));
}

void unwaited_recover(struct unwaited *unwaited, const struct stream *stream, bool complete, struct tasks *tasks,
		      bool last)
{
	double *total = &tasks->processes.total[USAGE_CPU_TIME], before = unwaited->now.recovered;

	if (!unwaited->due && !(last && unwaited->found))
		return;
	struct clock_comparison clocks = {stream_total(stream, CHANNEL_TIME, NULL).running, *total - before,
					  .rounding = processes_rounded_off(&tasks->processes),
					  .machine = machine_time_now(), .complete = complete};
	double running = fmin(tasks->active_threads, get_nprocs());

	clocks.skew = running * (clock_now() - tasks->scanned + TICK_SECONDS);
	clocks.machine.busy -= unwaited->machine_at_start.busy;
	clocks.machine.diverted -= unwaited->machine_at_start.diverted;
	unwaited_compare(unwaited, clocks, last);
	*total += unwaited->now.recovered - before;
	debug_log("sampler", "events have timed %.4f s and the kernel %.4f s; %.4f s go to unwaited processes",
		  clocks.by_events, clocks.by_kernel, unwaited->now.recovered);
}

/* Samples stand in for their user time, and nothing for their system time, which is taken to be at most as much. */
void unwaited_bound(struct unwaited *unwaited, double sampled, const struct processes *processes)
{
	double by_kernel = processes->total[USAGE_CPU_TIME], excess = sampled - by_kernel;

	unwaited->now.doubt = fmax(unwaited->now.doubt, processes->unaccounted);
	if (excess > fmax(by_kernel, SAMPLED_BY_CHANCE_SECONDS))
		unwaited->now.doubt = fmax(unwaited->now.doubt, excess);
}

/* `others` is NULL if they have no time in the interval. */
static void add_doubt(struct profile *interval, struct thread *others, enum quantity quantity, struct amount doubt)
{
	tally_add(&interval->total, quantity, doubt);
	if (!others)
		return;
	tally_add(&others->tally, quantity, doubt);
	cell_add(thread_cell(others, profile_function(interval, FUNCTION_UNSAMPLED, "")), quantity, doubt);
}

static struct thread *find_other_threads(const struct profile *interval)
{
	MAP_FOR_EACH (struct thread, thread, &interval->threads)
		if (!thread->id.tid)
			return thread;
	return NULL;
}

static double unsampled_time(struct profile *interval, struct thread *thread)
{
	return tally_sum(&thread_cell(thread, profile_function(interval, FUNCTION_UNSAMPLED, ""))->tally, Q_CPU_TIME);
}

void unwaited_report(struct unwaited *unwaited, struct profile *interval)
{
	double recovered = unwaited->now.recovered - unwaited->reported.recovered;
	double doubt = unwaited->now.doubt - unwaited->reported.doubt;
	struct thread *others = find_other_threads(interval);

	unwaited->reported = unwaited->now;
	unwaited->cpu_time += tally_sum(&interval->total, Q_CPU_TIME);
	if (recovered + doubt <= 0)
		return;
	/* Events do not tell user from system time, so what has no sample may be either. */
	double either = doubt + (others ? fmax(0, fmin(recovered, unsampled_time(interval, others))) : 0);
	unwaited->unsure += either;
	bool notable = unwaited->unsure > ESTIMATED_SHARE * fmax(unwaited->cpu_time, 1);
	enum source source = notable ? SOURCE_ESTIMATED : SOURCE_OS;

	add_doubt(interval, others, Q_CPU_TIME, (struct amount){.bias_bound = doubt, .source = source});
	add_doubt(interval, others, Q_USER_TIME, (struct amount){.bias_bound = either, .source = source});
	add_doubt(interval, others, Q_SYSTEM_TIME, (struct amount){.bias_bound = either, .source = source});
	add_doubt(interval, NULL, Q_PAGE_FAULTS,
		  (struct amount){.bias_bound = either / FAULT_SECONDS, .source = source});
	if (notable)
		profile_note(interval, "unwaited", false,
			     "The kernel gives a process's last figures only to its parent, and some had none in the "
			     "target that waited. Their CPU time is an estimate, and their system time and page faults "
			     "are too low.");
}
