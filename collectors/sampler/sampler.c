#include "collectors/sampler/sampler.h"

#include "base/debug.h"
#include "collectors/isa/control.h"
#include "collectors/perf/event.h"
#include "collectors/perf/timer_rate.h"
#include "collectors/sampler/brief_threads.h"
#include "collectors/sampler/forkers.h"
#include "collectors/sampler/timer_offer.h"
#include "collectors/tasks/threads.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* On attaching, so many threads get their stacks sampled before they have been seen to work. */
#define BUSIEST_THREADS 8
/* Nothing tells of a library that has taken another's place. */
#define STOPPED_MAPS_SECONDS 0.25
#define NOTABLE_UNNAMED_SHARE 0.1

void sampler_init(struct sampler *sampler, struct sampler_options options)
{
	*sampler = (struct sampler){.options = options, .spaces = address_spaces_create()};
	sampler->period = timer_draw_period(options.frequency, options.frequency);
	sampler->stream = stream_create("", &sampler->refusal);
	sampler->refused = !sampler->stream && perf_events_are_refused();
	stack_sampler_init(&sampler->stacks, sampler->stream, options.frequency, options.from_exec);
	unwaited_init(&sampler->unwaited);
	sampler->stacks.loops = &sampler->samples.loops;
}

void sampler_deinit(struct sampler *sampler)
{
	stream_destroy(sampler->stream);
	samples_deinit(&sampler->samples);
	stack_sampler_deinit(&sampler->stacks);
	address_spaces_destroy(sampler->spaces);
	fallback_deinit(&sampler->fallback);
	map_clear(&sampler->covered);
	forkers_deinit(&sampler->forkers);
	free(sampler->refusal);
}

void sampler_take_timer(struct sampler *sampler, int segment_id)
{
	if (!sampler->stream)
		ticks_open(&sampler->fallback.ticks, segment_id,
			   timer_period(sampler->options.frequency, sampler->options.keeps_rate));
}

static void mark_covered(struct sampler *sampler, pid_t tid)
{
	struct thread_note *note = map_obtain(&sampler->covered, &tid, sizeof(tid), sizeof(*note));

	*note = (struct thread_note){.tid = tid};
}

static bool open_events(const struct sampler *sampler, pid_t tid)
{
	const struct perf_event_attr timer = {.type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_TASK_CLOCK,
					      .sample_period = sampler->period,
					      .enable_on_exec = sampler->options.from_exec};
	struct perf_event_attr tracker = timer;

	tracker.mmap = tracker.mmap2 = tracker.comm = tracker.comm_exec = tracker.task = 1;
	if (sampler->rest.possible) {
		tracker.config = PERF_COUNT_SW_DUMMY;
		tracker.sample_period = 0;
	}
	return stream_follow(sampler->stream, (struct stream_request){CHANNEL_TIME, &tracker, 1, NULL}, tid) &&
	       (!sampler->rest.possible ||
		stream_follow(sampler->stream, (struct stream_request){CHANNEL_QUICK_TIMER, &timer, 1, NULL}, tid));
}

static bool follow(struct sampler *sampler, pid_t tid)
{
	if (open_events(sampler, tid)) {
		debug_log("sampler", "thread %d and its descendants are sampled every %.0f us", tid,
			  sampler->period * 1e-3);
		sampler->followed++;
		return true;
	}
	if (errno != ESRCH) {
		debug_log("sampler", "thread %d is left out: %m", tid);
		sampler->left_out++;
		sampler->left_out_because = errno;
	}
	return false;
}

/* Where descriptors run short, the threads that have worked hardest should get them. */
static int by_run_time_descending(const void *first, const void *second)
{
	double a = (*(const struct task *const *)first)->latest.run,
	       b = (*(const struct task *const *)second)->latest.run;

	return (a < b) - (a > b);
}

void sampler_attach(struct sampler *sampler, struct tasks *tasks, void (*followed)(void *context, pid_t tid),
		    void *context)
{
	ARRAY(const struct task *) uncovered = {0};
	struct map processes = {0};

	if (!sampler->stream)
		return;
	/* For the forks, which say who has inherited events. */
	sampler_drain(sampler, tasks);
	if (tasks->scans == 1 && !sampler->options.keeps_rate && !sampler->options.open_ended)
		timer_rest_init(&sampler->rest, &sampler->stacks, tasks);
	MAP_FOR_EACH (const struct task, task, &tasks->by_tid)
		if (!task->ended && !map_find(&sampler->covered, &task->id.tid, sizeof(pid_t)))
			*ARRAY_PUSH(uncovered) = task;
	if (uncovered.count) {
		stream_close_finished(sampler->stream);
		qsort(uncovered.items, uncovered.count, sizeof(*uncovered.items), by_run_time_descending);
	}
	for (size_t i = 0; i < uncovered.count; i++) {
		struct thread_id id = uncovered.items[i]->id;

		/* Its fork may be among the lost records, and no samples are better than each one twice. */
		mark_covered(sampler, id.tid);
		if (sampler->lost_lately || !follow(sampler, id.tid))
			continue;
		stack_sampler_find(&sampler->stacks, id.tid, i < BUSIEST_THREADS);
		followed(context, id.tid);
		*(struct thread_id *)map_obtain(&processes, &id.pid, sizeof(id.pid), sizeof(id)) = id;
	}
	/* Only now, so that whatever is mapped after this reading comes in a record. */
	MAP_FOR_EACH (const struct thread_id, id, &processes)
		if (!sampler->options.from_exec)
			address_spaces_read(sampler->spaces, id->pid, id->tid);
	map_clear(&processes);
	free(uncovered.items);
}

void sampler_adapt(struct sampler *sampler, const struct tasks *tasks)
{
	timer_rest_update(&sampler->rest, &sampler->stacks, tasks);
	forkers_update(&sampler->forkers, tasks);
	unwaited_note_scan(&sampler->unwaited, tasks);
	ticks_note_scan(&sampler->fallback.ticks, tasks);
}

static void take_sample(struct sampler *sampler, struct tasks *tasks, struct record sample)
{
	if (sample.sample.channel == CHANNEL_STACK || sample.sample.channel == CHANNEL_QUICK_TIMER) {
		if (!timer_rest_admits(&sampler->rest, &sample))
			return;
		sample.sample.channel = CHANNEL_TIME;
	}
	const struct hit *hit = samples_add(&sampler->samples, sampler->spaces, &sampler->stacks.own_code, &sample);
	const struct sample_observer *observer = &sampler->stacks.observer;
	if (!hit)
		return;
	threads_note_sample(tasks, sample.tid, sample.time * 1e-9, sample.sample.period * 1e-9);
	if (observer->take_sample)
		observer->take_sample(observer->context, &sample, hit->location.symbol, hit->class.spinning);
}

struct drain {
	struct sampler *sampler;
	struct tasks *tasks;
};

static void receive(void *context, const struct record *record)
{
	struct drain *drain = context;
	struct sampler *sampler = drain->sampler;
	const struct sample_filter *filter = &sampler->samples.filter;

	if (filter->admit && !filter->admit(filter->context, record))
		return;
	address_spaces_set_time(sampler->spaces, record->time * 1e-9);
	stack_sampler_receive(&sampler->stacks, sampler->spaces, record);
	switch (record->kind) {
	case RECORD_SAMPLE:
		take_sample(sampler, drain->tasks, *record);
		break;
	case RECORD_MAP:
		address_spaces_map(sampler->spaces, record->pid, &record->map);
		break;
	case RECORD_EXEC:
		debug_log("sampler", "process %d called exec", record->pid);
		address_spaces_exec(sampler->spaces, record->pid);
		break;
	case RECORD_FORK:
		sampler->rest.births++;
		sampler->births++;
		forkers_note_fork(&sampler->forkers, record->parent_tid, record->tid);
		if (drain->tasks->scans <= SAMPLER_ATTACH_SCANS || sampler->options.open_ended)
			mark_covered(sampler, record->tid);
		if (record->pid != record->parent_pid) {
			sampler->unwaited.births++;
			address_spaces_fork(sampler->spaces, record->parent_pid, record->pid);
			processes_add(&drain->tasks->processes, record->pid);
		}
		break;
	case RECORD_LOST:
		debug_log("sampler", "the kernel dropped %.0f records", (double)record->lost);
		sampler->lost_records += record->lost;
		sampler->lost_lately = true;
		break;
	}
}

static void add_plain(struct sampler *sampler, struct tasks *tasks, const struct plain_sample *sample,
		      struct sample_total *total)
{
	const struct sample_filter *filter = &sampler->samples.filter;
	const struct record record = {.kind = RECORD_SAMPLE,
				      .time = sample->time,
				      .pid = sample->pid,
				      .tid = sample->tid,
				      .sample = {sample->address, sample->period, CHANNEL_TIME}};

	if (!fallback_admits(&sampler->fallback, tasks, sample) ||
	    (filter->admit && !filter->admit(filter->context, &record)))
		return;
	address_spaces_set_time(sampler->spaces, sample->time * 1e-9);
	stack_sampler_add(&sampler->stacks, sampler->spaces, &record, &sample->stack);
	take_sample(sampler, tasks, record);
	total->samples++;
	total->seconds += sample->period * 1e-9;
}

static void receive_tick(void *context, const struct plain_sample *sample)
{
	struct drain *drain = context;

	add_plain(drain->sampler, drain->tasks, sample, &drain->sampler->fallback.of_timer);
}

double sampler_deadline(const struct sampler *sampler)
{
	return ticks_deadline(&sampler->fallback.ticks);
}

void sampler_drain(struct sampler *sampler, struct tasks *tasks)
{
	struct drain drain = {sampler, tasks};

	if (sampler->stream)
		stream_drain(sampler->stream, receive, &drain);
	ticks_drain(&sampler->fallback.ticks,
		    (struct tick_receiver){sampler->spaces, &sampler->fallback.refresh, receive_tick, &drain});
	address_spaces_set_time(sampler->spaces, 0);
}

bool sampler_covers(const struct sampler *sampler, const struct task *task)
{
	return sampler->stream || ticks_cover(&sampler->fallback.ticks, task);
}

void sampler_add_stop(struct sampler *sampler, struct tasks *tasks, const struct plain_sample *sample)
{
	const struct task *task = tasks_find(tasks, sample->tid);
	struct fallback *fallback = &sampler->fallback;

	if (!task || !sample->period || sampler_covers(sampler, task))
		return;
	map_refresh_note_program(&fallback->refresh, sampler->spaces, sample->pid, sample->tid);
	map_refresh_for(&fallback->refresh, sampler->spaces, sample, STOPPED_MAPS_SECONDS);
	add_plain(sampler, tasks, sample, &fallback->of_stops);
	sampler->samples.some_from_stops = fallback->of_stops.samples > 0;
	address_spaces_set_time(sampler->spaces, 0);
}

bool sampler_sees_every_fork(const struct sampler *sampler)
{
	return sampler->stream && !sampler->left_out && !sampler->lost_lately;
}

static void explain_missing_samples(const struct sampler *sampler, struct profile *interval)
{
	static const enum quantity sampled[] = {Q_VECTOR_TIME,	     Q_VECTOR_ARITH_TIME, Q_VECTOR_LOAD_TIME,
						Q_SCALAR_FLOAT_TIME, Q_DIVIDE_TIME,	  Q_SPIN_TIME};
	const char *reason = interval->run.frequency > 0 ? isa_unsupported() : NO_SAMPLES;
	AUTO_FREE char *note = NULL;

	for (size_t i = 0; reason && i < COUNT_OF(sampled); i++)
		profile_gap(interval, sampled[i], reason);
	if (isa_control_unsupported())
		profile_note(interval, LOOPS_TOPIC, false, isa_control_unsupported());
	if (sampler->left_out && !sampler->followed)
		note = event_explain_refusal(sampler->left_out_because);
	else if (sampler->left_out)
		note = string_format("Only %u of %u threads are sampled: %s. For all of them, %s", sampler->followed,
				     sampler->followed + sampler->left_out, strerror(sampler->left_out_because),
				     sampler->left_out_because == EMFILE ? "raise: ulimit -n" : "run: sudo pftop");
	if (note)
		profile_note(interval, "sampling", true, note);
}

static void explain_generated_code(const struct sampler *sampler, struct profile *interval)
{
	if (address_spaces_problem(sampler->spaces))
		profile_note(interval, "generated code", false, address_spaces_problem(sampler->spaces));
	else if (samples_share_in(&sampler->samples, SYMBOL_UNKNOWN, MODULE_ANONYMOUS) > NOTABLE_UNNAMED_SHARE)
		profile_note(interval, "generated code", false,
			     "Some generated code is " SYMBOL_UNKNOWN
			     ", as its compiler gave it no name. For Julia, set "
			     "ENABLE_GDBLISTENER=1; for PyTorch, ONEDNN_JIT_PROFILE=2; for Node.js, --perf-prof; for "
			     "Java, run: jcmd PID Compiler.perfmap");
}

static void explain_lower_rate(struct profile *interval)
{
	AUTO_FREE char *note = string_format(
		"--freq was lowered to %d, as a quicker timer can keep a CPU in interrupts.", TIMER_HIGHEST_RATE);

	profile_note(interval, "rate", false, note);
}

/* Lost records may have told of new code. */
static void read_mappings(struct sampler *sampler, const struct tasks *tasks)
{
	MAP_FOR_EACH (const struct process, process, &tasks->processes.by_pid)
		address_spaces_read(sampler->spaces, process->pid, process->live_tid ?: process->pid);
}

void sampler_watch_cpus(struct sampler *sampler, struct tasks *tasks)
{
	if (!sampler->stream || !stream_watch_cpus(sampler->stream))
		return;
	processes_find_descendants(&tasks->processes);
	read_mappings(sampler, tasks);
}

static void recover_from_loss(struct sampler *sampler, const struct tasks *tasks, struct profile *interval)
{
	AUTO_FREE char *note =
		string_format("The kernel dropped %.0f records; their time is in %s. A lower --freq or a "
			      "higher ulimit -l avoids that.",
			      sampler->lost_records, FUNCTION_UNSAMPLED);

	profile_note(interval, "lost records", false, note);
	read_mappings(sampler, tasks);
}

/* In seconds. */
static double period_of_time_samples(const struct sampler *sampler)
{
	return 1e-9 * (sampler->rest.resting ? (double)sampler->stacks.timer.sample_period : sampler->period);
}

void sampler_disown_unknown_threads(struct sampler *sampler, const struct tasks *tasks)
{
	/* The preloaded timer starts at any point of its period. */
	if (sampler->stream)
		brief_threads_bound_bias(&sampler->samples, tasks, period_of_time_samples(sampler));
	MAP_FOR_EACH (struct thread_samples, thread, &sampler->samples.by_tid)
		if (thread->tid && !tasks_find(tasks, thread->tid))
			samples_disown(&sampler->samples, thread);
}

void sampler_recover_time(struct sampler *sampler, struct tasks *tasks, bool last)
{
	if (sampler->followed)
		unwaited_recover(&sampler->unwaited, sampler->stream,
				 !sampler->left_out && !sampler->options.open_ended, tasks, last);
	else
		unwaited_bound(&sampler->unwaited, sampler->fallback.of_timer.seconds, &tasks->processes);
}

void sampler_qualify_times(struct sampler *sampler, struct profile *interval)
{
	unwaited_report(&sampler->unwaited, interval);
	brief_threads_explain(sampler->births, period_of_time_samples(sampler), interval);
}

static void report_fallback(struct sampler *sampler, const struct tasks *tasks, struct profile *interval)
{
	struct sampler_options options = sampler->options;
	struct fallback_context context = {sampler->refusal, sampler->refused, options.from_exec, options.with_stops,
					   options.keeps_rate ? options.frequency : 0};

	fallback_report(&sampler->fallback, context, tasks, interval);
}

void sampler_report(struct sampler *sampler, const struct tasks *tasks, struct profile *interval)
{
	interval->run.frequency = sampler->followed ? fmin(sampler->options.frequency, TIMER_HIGHEST_RATE) : 0;
	if (!sampler->stream)
		report_fallback(sampler, tasks, interval);
	if (sampler->followed && sampler->options.frequency > TIMER_HIGHEST_RATE)
		explain_lower_rate(interval);
	timer_rest_report(&sampler->rest, &sampler->stacks, interval);
	explain_missing_samples(sampler, interval);
	explain_generated_code(sampler, interval);
	tasks_sweep_notes(tasks, &sampler->covered);
	if (sampler->stream)
		stream_explain_cpus(sampler->stream, interval);
	if (sampler->lost_lately)
		recover_from_loss(sampler, tasks, interval);
}

void sampler_end_interval(struct sampler *sampler)
{
	samples_end_interval(&sampler->samples);
	address_spaces_sweep(sampler->spaces);
	map_refresh_sweep(&sampler->fallback.refresh, sampler->spaces);
	sampler->lost_lately = false;
	sampler->births = 0;
}
