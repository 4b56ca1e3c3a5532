#include "collectors/counters.h"

#include "collectors/perf/encoding.h"
#include "collectors/perf/event.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FULL_TIME 0.99

static const struct {
	const char *event; /* as libpfm4 names it */
	enum channel channel;
	enum quantity quantity;
} roles[COUNTER_COUNT] = {{"PERF_COUNT_HW_CPU_CYCLES", CHANNEL_CYCLES, Q_CYCLES},
			  {"PERF_COUNT_HW_INSTRUCTIONS", CHANNEL_INSTRUCTIONS, Q_INSTRUCTIONS}};

struct group_reading {
	uint64_t members, enabled, running, counts[COUNTER_COUNT];
};

struct group {
	int descriptors[COUNTER_COUNT];
	struct group_reading reported;
	double run_before_opening; /* the part of the current interval's CPU time that it missed */
};

static void close_group(struct group *group)
{
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		cleanup_close(&group->descriptors[counter]);
		group->descriptors[counter] = -1;
	}
}

/* One group, so that both sides of CPI cover the same time. */
static bool open_group(const struct counters *counters, struct group *group, pid_t tid, bool from_exec)
{
	*group = (struct group){0};
	memset(group->descriptors, -1, sizeof(group->descriptors));
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		struct perf_event_attr event = counters->events[counter];

		event.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		event.disabled = counter == 0;
		event.enable_on_exec = counter == 0 && from_exec;
		group->descriptors[counter] = event_open(event, tid, -1, group->descriptors[0]);
		if (group->descriptors[counter] < 0) {
			close_group(group);
			return false;
		}
	}
	return from_exec || !ioctl(group->descriptors[0], PERF_EVENT_IOC_ENABLE, 0);
}

static bool read_group(const struct group *group, struct group_reading *reading)
{
	return read(group->descriptors[0], reading, sizeof(*reading)) == sizeof(*reading);
}

/* Some hypervisors offer counters that open and then stay at zero. */
static bool counters_advance(const struct counters *counters)
{
	struct group group;
	struct group_reading reading = {0};
	bool advance = open_group(counters, &group, 0, false) && read_group(&group, &reading);

	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
		advance = advance && (reading.counts[counter] || !reading.running);
	close_group(&group);
	return advance;
}

void counters_init(struct counters *counters, double frequency, bool from_exec)
{
	*counters = (struct counters){.frequency = frequency, .from_exec = from_exec};
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		struct encoding encoding;

		if (!encoding_of(roles[counter].event, &encoding))
			return;
		counters->events[counter] = (struct perf_event_attr){
			.type = encoding.type, .config = encoding.config, .config1 = encoding.config1};
	}
	counters->present = counters_advance(counters);
}

void counters_deinit(struct counters *counters)
{
	MAP_FOR_EACH (struct group, group, &counters->groups)
		close_group(group);
	map_clear(&counters->groups);
}

void counters_follow(struct counters *counters, struct stream *stream, pid_t tid)
{
	for (enum counter counter = 0; counters->present && counter < COUNTER_COUNT; counter++) {
		struct perf_event_attr event = counters->events[counter];

		event.freq = 1;
		event.sample_freq = counters->frequency;
		event.enable_on_exec = counters->from_exec;
		stream_follow(stream, roles[counter].channel, event, tid);
	}
}

void counters_scan(struct counters *counters, const struct tasks *tasks)
{
	if (!counters->present)
		return;
	MAP_FOR_EACH (const struct task, task, &tasks->by_tid) {
		pid_t tid = task->id.tid;
		bool waiting_to_start = counters->from_exec && tasks->scans == 1;

		if (task->ended || map_find(&counters->groups, &tid, sizeof(tid)))
			continue;
		struct group *group = map_obtain(&counters->groups, &tid, sizeof(tid), sizeof(*group));
		open_group(counters, group, tid, waiting_to_start);
		group->run_before_opening = waiting_to_start ? 0 : TASK_GROWTH(task, run);
	}
}

/* `seen` is the share of the row's time in which the counter was on the PMU. */
static struct amount counted(double count, const struct tally *row, double seen)
{
	return (struct amount){.sum = count, .covered = tally_sum(row, Q_USER_TIME) * seen, .source = SOURCE_COUNTED};
}

static void share_among_functions(struct profile *interval, struct thread *thread, const struct thread_samples *samples,
				  enum counter counter, double count, double seen)
{
	enum channel channel = roles[counter].channel;

	if (!samples->events[channel])
		return;
	MAP_FOR_EACH (const struct hit, hit, &samples->hits) {
		const struct symbol *symbol = hit->location.symbol;
		double share = count * hit->events[channel] / samples->events[channel];

		if (hit->samples[channel])
			cell_add(thread_cell(thread, profile_function(interval, symbol->name, symbol->module)),
				 roles[counter].quantity,
				 (struct amount){.sum = share,
						 .variance = share * share / hit->samples[channel],
						 .source = SOURCE_SAMPLED});
	}
	/* Also where no overflow fell in this interval, or a rare function's lucky ones would be scaled up. */
	MAP_FOR_EACH (struct cell, cell, &thread->cells)
		if (*cell->function->module)
			cell_add(cell, roles[counter].quantity,
				 (struct amount){.covered = tally_sum(&cell->tally, Q_USER_TIME) * seen,
						 .source = SOURCE_SAMPLED});
}

/* A thread with no group of its own still has its overflow samples, each of which stands for its period. */
static void report_from_samples(struct profile *interval, struct thread *thread, const struct thread_samples *samples)
{
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		double count = samples->events[roles[counter].channel];
		struct amount amount = counted(count, &thread->tally, 1);

		amount.source = SOURCE_ESTIMATED;
		if (count > 0)
			tally_add(&thread->tally, roles[counter].quantity, amount);
		share_among_functions(interval, thread, samples, counter, count, 1);
	}
}

static bool report_from_group(struct group *group, const struct task *task, const struct thread_samples *samples,
			      struct profile *interval)
{
	struct thread *thread = profile_thread(interval, task->id);
	struct group_reading now, before = group->reported;
	double run = TASK_GROWTH(task, run);

	if (!read_group(group, &now))
		return false;
	double seen = now.enabled > before.enabled
			      ? (double)(now.running - before.running) / (now.enabled - before.enabled)
			      : 1;
	if (run > 0)
		seen *= 1 - group->run_before_opening / run;
	for (enum counter counter = 0; counter < COUNTER_COUNT && seen > 0; counter++) {
		double count = now.counts[counter] - before.counts[counter];

		tally_add(&thread->tally, roles[counter].quantity, counted(count, &thread->tally, seen));
		share_among_functions(interval, thread, samples, counter, count, seen);
	}
	group->reported = now;
	group->run_before_opening = 0;
	return true;
}

/* An event bound to a CPU is "enabled" while its thread runs elsewhere too, so its running time is held against the
 * timer's. */
static void report_total(struct counters *counters, const struct stream *stream, struct profile *interval)
{
	struct stream_total growth[CHANNEL_COUNT];

	for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++) {
		struct stream_total now = stream_total(stream, channel), *before = &counters->reported[channel];

		growth[channel] = (struct stream_total){now.count - before->count, now.running - before->running};
		*before = now;
	}
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		struct stream_total own = growth[roles[counter].channel], timer = growth[CHANNEL_TIME];
		double seen = timer.running > 0 ? own.running / timer.running : 1;

		/* The events are read one after another, so a small difference is not multiplexing. */
		if (seen > 0)
			tally_add(&interval->total, roles[counter].quantity,
				  counted(own.count, &interval->total, seen > FULL_TIME ? 1 : seen));
		profile_gap(interval, roles[counter].quantity, "not counted: the PMU's counters are all in use");
	}
}

void counters_report(struct counters *counters, const struct stream *stream, const struct tasks *tasks,
		     const struct samples *samples, struct profile *interval)
{
	MAP_FOR_EACH (const struct task, task, &tasks->by_tid) {
		struct group *group = map_find(&counters->groups, &task->id.tid, sizeof(pid_t));
		const struct thread_samples *own = samples_of(samples, task->id.tid);

		if (!group || !report_from_group(group, task, own, interval))
			report_from_samples(interval, profile_thread(interval, task->id), own);
		if (group && task->ended) {
			close_group(group);
			map_remove(&counters->groups, group);
		}
	}
	if (profile_find_thread(interval, OTHER_THREADS_ID))
		report_from_samples(interval, profile_thread(interval, OTHER_THREADS_ID), samples_of(samples, 0));
	report_total(counters, stream, interval);
}
