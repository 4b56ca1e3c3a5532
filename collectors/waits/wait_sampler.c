#include "collectors/waits/wait_sampler.h"

#include "base/clock.h"
#include "base/debug.h"
#include "collectors/tasks/switching.h"
#include "collectors/waits/kernel_booking.h"
#include "collectors/waits/wait_books.h"
#include "procfs/maps.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* A thread is looked at while it spends more than this share of its time blocked, or in the kernel. */
#define NOTABLE_SHARE 0.015
/* The kernel's figures jump by a tick. */
#define NOTABLE_SECONDS 0.015
#define REMEMBERED_SECONDS 0.15
/* A new thread is watched for so long, before its figures can tell. */
#define TRIAL_SECONDS 0.3
/* Of a thread's CPU time. */
#define NOTABLE_QUEUEING 0.1
#define NOTABLE_FAULTS_PER_SECOND 200
#define KEPT_OPEN_LIMIT 12
#define FAULT_EVENT_LIMIT 32
#define FAULT_SAMPLES_PER_SECOND 100

/*
 * A thread whose waits are long is looked at less often, and less still among many. That goes by its habit: going by
 * its present wait would overlook the short ones that follow. In the end only scans check on it.
 */
#define LOOKS_IN_A_WAIT 40
#define FEW_THREADS 32
#define LONGEST_GAP_SECONDS 0.25
/* A thread that has only computed for so long is looked at seldom, until a scan finds that it does more. */
#define QUIET_SECONDS 0.3
#define QUIET_GAP_SECONDS 0.05
/* What is left of the habit of long waits after a scan that finds the thread awake again. */
#define HABIT_KEPT 0.25
/* Late rounds are better than none, as under a real-time target. */
#define PATIENCE_SECONDS 0.5
/* In which a thread that has lost its CPU to the look can run on. */
#define NAP_NANOSECONDS 40000

struct watched_thread {
	struct thread_id id;
	struct task_reading scanned;
	double blocked_lately, system_lately; /* seconds beyond the notable share */
	bool queues, faults, has_fault_event;
	bool queued, watched_in_interval;
	bool ran_at_last_scan;
	double quiet_seconds;
	double watched_wait; /* for a CPU, in this interval */
	double next_look, looked_at, longest_wait;
	struct thread_files files;
	bool is_kept_open;
	struct blocked_thread blocked;
	struct kernel_thread kernel;
};

void wait_sampler_init(struct wait_sampler *watch, struct address_spaces *spaces)
{
	*watch = (struct wait_sampler){.knowledge.sites.spaces = spaces};
	watch->stacks = reallocate(NULL, LOOKS_IN_A_ROUND, sizeof(*watch->stacks));
	pace_init(&watch->pace);
}

static void set_queued(struct wait_sampler *watch, struct watched_thread *thread, bool queued)
{
	if (queued == thread->queued)
		return;
	struct watched_thread **place = map_obtain(&watch->queue, &thread, sizeof(thread), sizeof(thread));

	*place = thread;
	if (!queued)
		map_remove(&watch->queue, place);
	thread->queued = queued;
	thread->watched_in_interval |= queued;
}

static void forget(struct wait_sampler *watch, struct watched_thread *thread)
{
	set_queued(watch, thread, false);
	thread_files_close(&thread->files);
	sightings_deinit(&thread->blocked.sightings);
	kernel_thread_deinit(&thread->kernel);
	map_remove(&watch->threads, thread);
}

void wait_sampler_deinit(struct wait_sampler *watch)
{
	MAP_FOR_EACH (struct watched_thread, thread, &watch->threads)
		forget(watch, thread);
	thread_files_close(&watch->own_files);
	map_clear(&watch->refused);
	known_waits_deinit(&watch->known);
	descriptors_deinit(&watch->descriptors);
	kernel_knowledge_deinit(&watch->knowledge);
	free(watch->stacks);
	pace_deinit(&watch->pace);
}

static struct watched_thread *thread_of(struct wait_sampler *watch, const struct task *task)
{
	struct watched_thread *thread = map_obtain(&watch->threads, &task->id.tid, sizeof(pid_t), sizeof(*thread));
	double trial = NOTABLE_SECONDS + NOTABLE_SHARE * TRIAL_SECONDS;

	if (!thread->id.tid)
		*thread = (struct watched_thread){task->id,
						  task->reported_up_to,
						  trial,
						  .queues = true,
						  .files = {task->id.pid, task->id.tid},
						  .looked_at = task->latest.at,
						  .blocked.seen_until = task->reported_up_to.at};
	return thread;
}

static double add_lately(double lately, double seconds, double elapsed)
{
	return fmax(0, fmin(REMEMBERED_SECONDS, lately + seconds - NOTABLE_SHARE * elapsed));
}

static void take_reading(struct watched_thread *thread, struct task_reading now)
{
	struct task_reading was = thread->scanned;
	double elapsed = now.at - was.at, run = now.run - was.run, wait = now.wait - was.wait;

	thread->blocked_lately = add_lately(thread->blocked_lately, elapsed - run - wait, elapsed);
	thread->system_lately = add_lately(thread->system_lately, now.system - was.system, elapsed);
	bool quiet = elapsed - run - wait + now.system - was.system <= NOTABLE_SHARE * elapsed;
	if (!quiet && thread->quiet_seconds >= QUIET_SECONDS)
		thread->next_look = 0;
	thread->quiet_seconds = quiet ? thread->quiet_seconds + elapsed : 0;
	thread->watched_wait += thread->queued ? wait : 0;
	if (run > 0) {
		thread->queues = wait > NOTABLE_QUEUEING * run;
		thread->faults = now.faults - was.faults > NOTABLE_FAULTS_PER_SECOND * elapsed;
	}
	thread->scanned = now;
}

static bool works_in_kernel(const struct watched_thread *thread)
{
	return thread->system_lately > NOTABLE_SECONDS;
}

/* In frequency mode, since with a period the kernel would sample every fault. */
static void sample_faults(struct wait_sampler *watch, struct watched_thread *thread, struct stream *stream)
{
	const struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_PAGE_FAULTS,
					      .freq = 1,
					      .sample_freq = FAULT_SAMPLES_PER_SECOND};

	if (!stream || thread->has_fault_event || watch->fault_events == FAULT_EVENT_LIMIT)
		return;
	thread->has_fault_event = true;
	watch->fault_events++;
	stream_follow(stream, (struct stream_request){CHANNEL_FAULTS, &event, 1, NULL}, thread->id.tid);
}

static bool is_refused(const struct wait_sampler *watch, pid_t pid)
{
	return map_find(&watch->refused, &pid, sizeof(pid));
}

static double gap_of(const struct wait_sampler *watch, const struct watched_thread *thread)
{
	return fmax(thread->longest_wait / LOOKS_IN_A_WAIT * fmax(1, (double)map_count(&watch->threads) / FEW_THREADS),
		    thread->quiet_seconds >= QUIET_SECONDS ? QUIET_GAP_SECONDS : 0);
}

static bool confirm(struct watched_thread *thread, uint64_t switches, double time)
{
	bool stays = blocked_confirm(&thread->blocked, switches, time);

	if (stays)
		thread->longest_wait = fmax(thread->longest_wait, time - thread->blocked.since);
	return stays;
}

/* An event of its own ends for good the cheap swap of events between threads that inherited theirs. */
static bool can_bear_an_event(const struct tasks *tasks, const struct task *task)
{
	return !task_has_barely_begun(tasks, task) && !task_runs_in_short_slices(tasks, task);
}

static void choose(struct wait_sampler *watch, const struct tasks *tasks, const struct task *task,
		   struct sampler *sampler)
{
	struct watched_thread *thread = thread_of(watch, task);
	double previous_scan = thread->scanned.at;
	bool ran = task->latest.run > thread->scanned.run;

	take_reading(thread, task->latest);
	bool stays = confirm(thread, (uint64_t)task->latest.switches, task->latest.at);
	bool wanted = !task->ended && !is_refused(watch, task->id.pid) &&
		      (stays ? thread->queued : thread->blocked_lately > NOTABLE_SECONDS || works_in_kernel(thread));

	/* No look speaks for the time in which there were none. */
	if (wanted && !thread->queued) {
		thread->blocked.seen_until = fmax(thread->blocked.seen_until, previous_scan);
		thread->looked_at = task->latest.at;
		thread->next_look = thread->longest_wait = 0;
	}
	if (ran && thread->ran_at_last_scan) {
		thread->longest_wait *= HABIT_KEPT;
		thread->next_look = fmin(thread->next_look, task->latest.at + gap_of(watch, thread));
	}
	thread->ran_at_last_scan = ran;
	set_queued(watch, thread, wanted);
	if (thread->faults && works_in_kernel(thread) && wanted && can_bear_an_event(tasks, task))
		sample_faults(watch, thread, sampler->stream);
}

static void plan_round(struct wait_sampler *watch, double now)
{
	double wanted = INFINITY;

	MAP_FOR_EACH (struct watched_thread *, thread, &watch->queue)
		if ((wanted = fmin(wanted, (*thread)->next_look)) <= now)
			break;
	pace_plan(&watch->pace, now, wanted);
}

void wait_sampler_scan(struct wait_sampler *watch, const struct tasks *tasks, struct sampler *sampler)
{
	double now = clock_now();

	if (!tasks->has_schedstat)
		return;
	MAP_FOR_EACH (const pid_t, tid, &tasks->wakeful) {
		const struct task *task = tasks_find(tasks, *tid);

		if (task)
			choose(watch, tasks, task, sampler);
	}
	/* Such a target feels every preemption, and gives each look plenty to see. */
	watch->pace.is_sparing = sampler->rest.meter.heavy;
	if (watch->pace.due > now + 2 * pace_gap(&watch->pace))
		plan_round(watch, now);
}

/* It is not asked again, since Yama logs each refusal. A thread that is exiting refuses too. */
static void note_failure(struct wait_sampler *watch, struct watched_thread *thread)
{
	struct thread_id id = thread->id;

	if ((errno == EPERM || errno == EACCES) && maps_try(id.pid, id.tid) == MAPS_READABLE) {
		debug_log("waits", "the system calls of process %d cannot be read", id.pid);
		*(struct thread_note *)map_obtain(&watch->refused, &id.pid, sizeof(id.pid),
						  sizeof(struct thread_note)) = (struct thread_note){id.pid};
	}
	set_queued(watch, thread, false);
}

/* Returns whether there is anything new to see. */
static bool read_call(struct wait_sampler *watch, struct watched_thread *thread, bool on_time,
		      struct blocked_look *look)
{
	struct thread_id id = thread->id;

	if (!thread_files_schedstat(&thread->files, &look->before) || is_refused(watch, id.pid)) {
		set_queued(watch, thread, false);
		return false;
	}
	look->time = clock_now();
	bool stays = confirm(thread, look->before.switches, look->time);
	look->is_late = !stays && !on_time && look->time - thread->looked_at < PATIENCE_SECONDS;
	if (look->is_late && !works_in_kernel(thread))
		return false;
	thread->looked_at = look->is_late ? thread->looked_at : look->time;
	thread->next_look = look->time + gap_of(watch, thread) * (0.5 + erand48(watch->pace.random));
	if (stays) {
		set_queued(watch, thread, gap_of(watch, thread) <= LONGEST_GAP_SECONDS);
		return false;
	}
	if (thread_files_system_call(&thread->files, &look->call))
		return look->call.runnable || (look->call.stack_pointer && !look->is_late);
	note_failure(watch, thread);
	return false;
}

static void put_files_away(struct wait_sampler *watch, struct watched_thread *thread)
{
	if (thread->is_kept_open)
		return;
	thread->is_kept_open = watch->kept_open < KEPT_OPEN_LIMIT && gap_of(watch, thread) < QUIET_GAP_SECONDS;
	watch->kept_open += thread->is_kept_open;
	if (!thread->is_kept_open)
		thread_files_close(&thread->files);
}

/* Those whose turn it is go to the back. */
static size_t take_turns(struct wait_sampler *watch, double now, struct watched_thread *chosen[LOOKS_IN_A_ROUND])
{
	size_t count = 0;

	MAP_FOR_EACH (struct watched_thread *, thread, &watch->queue) {
		if (count == LOOKS_IN_A_ROUND)
			break;
		if ((*thread)->next_look <= now)
			chosen[count++] = *thread;
	}
	for (size_t i = 0; i < count; i++) {
		size_t other = i + (size_t)nrand48(watch->pace.random) % (count - i);
		struct watched_thread *thread = chosen[other];

		chosen[other] = chosen[i];
		chosen[i] = thread;
		set_queued(watch, thread, false);
		set_queued(watch, thread, true);
	}
	return count;
}

static void look_at_running_threads(struct wait_sampler *watch, double woke_at, bool on_time, long sleeps)
{
	struct onlooker onlooker = {0};
	bool nap = false;

	for (struct look *look = watch->looks; look < watch->looks + watch->look_count; look++) {
		struct watched_thread *thread = look->thread;

		if ((!look->blocked.call.runnable && !look->blocked.woke) ||
		    !(works_in_kernel(thread) || (thread->queues && on_time)))
			continue;
		if (!onlooker.woke_at)
			onlooker = onlooker_now(&watch->own_files, watch->pace.due, woke_at, on_time);
		look->running = (struct running_look){thread->id, &thread->files, look->blocked.before,
						      look->blocked.call.runnable, thread->faults};
		running_look_take(&look->running, &thread->kernel.window, &onlooker, thread->queues,
				  works_in_kernel(thread));
		look->running.is_delayed = look->running.counts && onlooker_sleeps() > sleeps;
		if (look->running.counts && thread->faults && !look->running.displaced)
			running_look_again(&look->running);
		nap |= look->running.counts && thread->faults && look->running.displaced;
	}
	if (!nap)
		return;
	nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
	for (struct look *look = watch->looks; look < watch->looks + watch->look_count; look++)
		if (look->running.counts && look->thread->faults && look->running.displaced)
			running_look_again(&look->running);
}

/* The calls come first, all of them, since each microsecond of delay loses some of the shortest waits. */
void wait_sampler_look(struct wait_sampler *watch)
{
	struct watched_thread *chosen[LOOKS_IN_A_ROUND];
	double now = clock_now();

	if (now < watch->pace.due)
		return;
	bool on_time = pace_is_on_time(&watch->pace, now);
	size_t count = take_turns(watch, now, chosen);
	watch->round_cost = -clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	watch->in_round = true;
	for (size_t i = 0; i < count; i++) {
		struct look *look = &watch->looks[watch->look_count];

		*look = (struct look){chosen[i]};
		if (read_call(watch, chosen[i], on_time, &look->blocked))
			watch->look_count++;
		else
			put_files_away(watch, chosen[i]);
	}
	long sleeps = onlooker_sleeps();
	for (struct look *look = watch->looks; look < watch->looks + watch->look_count; look++)
		if (!look->blocked.call.runnable)
			blocked_capture(&look->blocked, &watch->descriptors, &look->thread->files,
					watch->stacks[look - watch->looks]);
	look_at_running_threads(watch, now, on_time, sleeps);
	watch->round_cost += clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	watch->rounds++;
	watch->late_rounds += !on_time;
}

void wait_sampler_identify(struct wait_sampler *watch, struct sampler *sampler)
{
	if (!watch->in_round)
		return;
	double began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);

	for (struct look *look = watch->looks; look < watch->looks + watch->look_count; look++) {
		struct watched_thread *thread = look->thread;
		struct blocked_look *blocked = &look->blocked;

		if (!blocked->is_late)
			blocked_note(&thread->blocked,
				     blocked->call.runnable ? NULL
							    : blocked_identify(&thread->blocked, &watch->known, blocked,
									       sampler, &thread->files),
				     blocked->before.switches, blocked->time);
		if (look->running.counts || look->running.queued)
			kernel_note(&thread->kernel, &look->running, &watch->knowledge, sampler);
		put_files_away(watch, thread);
		free((void *)look->running.stack.bytes);
		free((void *)look->running.later.bytes);
	}
	watch->look_count = 0;
	watch->in_round = false;
	pace_prepare_thread(&watch->pace);
	pace_charge(&watch->pace, clock_now(), watch->round_cost + clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began);
	plan_round(watch, clock_now());
}

struct process_sums {
	double run;
	unsigned threads;
};

static struct process_sums *sums_of(struct map *sums, pid_t pid)
{
	return map_obtain(sums, &pid, sizeof(pid), sizeof(struct process_sums));
}

static struct map sums_of_processes(const struct tasks *tasks)
{
	struct map sums = {0};

	MAP_FOR_EACH (const struct task, task, &tasks->by_tid) {
		struct process_sums *process = sums_of(&sums, task->id.pid);

		process->run += TASK_GROWTH(task, run);
		process->threads++;
	}
	return sums;
}

static void report_thread(const struct wait_sampler *watch, struct watched_thread *thread, const struct task *task,
			  struct process_sums process, struct profile *interval, struct wait_books *waits,
			  struct sighting_writer *kernel, struct sighting_writer *queued)
{
	struct thread *row = profile_thread(interval, task->id);
	struct blocked_thread *blocked = &thread->blocked;
	bool stays = blocked_confirm(blocked, (uint64_t)task->latest.switches, task->latest.at);

	if (task->ended && !stays)
		blocked_note(blocked, NULL, 0, task->latest.at);
	blocked_match_dropped_stacks(blocked, &watch->known);
	wait_books_add(waits, blocked,
		       (struct blocked_figures){tally_sum(&row->tally, Q_BLOCKED_TIME), TASK_GROWTH(task, at),
						TASK_GROWTH(task, switches), thread->watched_in_interval || stays,
						TASK_GROWTH(task, run), process.run, process.threads == 1});
	run_queue_book(&thread->kernel.queued, row, thread->watched_wait, queued);
	thread->watched_wait = 0;
	kernel_book(&thread->kernel, &watch->knowledge, thread->watched_in_interval, row, interval, kernel);
	thread->watched_in_interval = thread->queued;
}

/* They are closed together, once most of them have no more use. */
static void review_fault_events(struct wait_sampler *watch, struct stream *stream)
{
	unsigned useful = 0;

	MAP_FOR_EACH (const struct watched_thread, thread, &watch->threads)
		useful += thread->has_fault_event && works_in_kernel(thread);
	if (2 * useful >= watch->fault_events)
		return;
	stream_unfollow(stream, CHANNEL_FAULTS, 1);
	watch->fault_events = 0;
	MAP_FOR_EACH (struct watched_thread, thread, &watch->threads)
		thread->has_fault_event = false;
}

void wait_sampler_report(struct wait_sampler *watch, const struct tasks *tasks, const struct sampler *sampler,
			 struct profile *interval)
{
	struct wait_books waits = {{&interval->waits}};
	struct sighting_writer kernel = {&interval->kernel}, queued = {&interval->queued};
	struct map sums = sums_of_processes(tasks);
	size_t blocked = 0;

	MAP_FOR_EACH (struct watched_thread, thread, &watch->threads) {
		const struct task *task = tasks_find(tasks, thread->id.tid);

		thread_files_close(&thread->files);
		thread->is_kept_open = false;
		if (task)
			report_thread(watch, thread, task, *sums_of(&sums, task->id.pid), interval, &waits, &kernel,
				      &queued);
		blocked += task && thread->blocked.current && thread->blocked.seen_until >= task->latest.at;
		if (!task || task->ended)
			forget(watch, thread);
	}
	map_clear(&sums);
	wait_books_close(&waits, tally_sum(&interval->total, Q_REAL_TIME));
	sighting_writer_deinit(&kernel);
	sighting_writer_deinit(&queued);
	stack_times_prune(&interval->waits);
	stack_times_prune(&interval->queued);
	kernel_knowledge_age(&watch->knowledge, &sampler->samples, clock_now());
	review_fault_events(watch, sampler->stream);
	profile_gap(interval, Q_KERNEL_TIME, "no time in the kernel was traced to a function");
	if (map_count(&watch->refused))
		profile_note(interval, NOTE_ON_WAITS, false,
			     "Waits and kernel time have no stacks, for want of the right to trace the target. To get "
			     "them, start it under pftop, or run: sudo pftop");
	tasks_sweep_notes(tasks, &watch->refused);
	debug_log("waits", "%u rounds, %u of them late, of %.0f us each; %zu threads are watched; %zu are blocked",
		  watch->rounds, watch->late_rounds, watch->pace.cost * 1e6, map_count(&watch->queue), blocked);
	watch->rounds = watch->late_rounds = watch->kept_open = 0;
}
