#include "collectors/tasks/tasks.h"

#include "base/clock.h"
#include "base/text.h"
#include "collectors/tasks/threads.h"
#include "procfs/cpu_limit.h"
#include "procfs/schedstat.h"
#include "procfs/thread_status.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

bool tasks_init(struct tasks *tasks)
{
	struct schedstat own;

	*tasks = (struct tasks){.started = clock_now(), .scanned = clock_now(), .locked_bytes = NAN};
	/* With its accounting switched off, an older kernel has the file but fills it with zeros. */
	tasks->has_schedstat = schedstat_read(&own, getpid(), gettid()) && own.switches > 0;
	return processes_init(&tasks->processes);
}

void tasks_deinit(struct tasks *tasks)
{
	map_clear(&tasks->by_tid);
	map_clear(&tasks->wakeful);
	processes_deinit(&tasks->processes);
}

struct task *tasks_find(const struct tasks *tasks, pid_t tid)
{
	return map_find(&tasks->by_tid, &tid, sizeof(tid));
}

struct task *tasks_add_ended(struct tasks *tasks, struct thread_id id)
{
	struct task *task = map_obtain(&tasks->by_tid, &id.tid, sizeof(id.tid), sizeof(*task));

	*task = (struct task){.id = id, .last_cpu = -1, .ended = true};
	return task;
}

void tasks_drop_process(struct tasks *tasks, pid_t pid)
{
	struct process *process = processes_find(&tasks->processes, pid);

	if (!process)
		return;
	map_remove(&tasks->processes.by_pid, process);
	MAP_FOR_EACH (struct task, task, &tasks->by_tid)
		if (task->id.pid == pid)
			map_remove(&tasks->by_tid, task);
}

/* Not at once, since the record of a fork can come before the scan that finds the thread. */
void tasks_sweep_notes(const struct tasks *tasks, struct map *notes)
{
	MAP_FOR_EACH (struct thread_note, note, notes) {
		bool was_absent = note->absent;

		note->absent = !tasks_find(tasks, note->tid);
		if (was_absent && note->absent)
			map_remove(notes, note);
	}
}

static void read_memory(struct process *process)
{
	struct thread_status status;

	/* Through a thread that lives, since an exited main thread has no memory. */
	thread_status_read(&status, process->pid, process->live_tid);
	process->resident_bytes = status.resident_bytes;
	process->anonymous_bytes = fmin(status.anonymous_bytes, status.resident_bytes);
	process->peak_bytes = status.peak_bytes;
	process->locked_bytes = status.locked_bytes;
}

static void track_memory(struct tasks *tasks)
{
	double locked = NAN;

	MAP_FOR_EACH (struct process, process, &tasks->processes.by_pid) {
		/* A command that waits to be released is still a copy of pftop. */
		if (tasks->scans == 1 && process->pid == tasks->processes.launched)
			continue;
		if ((process->active || !process->resident_bytes) && !process->ended)
			read_memory(process);
		if (process->ended || isnan(process->resident_bytes))
			continue;
		locked = fmax(0, locked) + process->locked_bytes;
	}
	memory_use_track(&tasks->peak_memory, &tasks->processes.by_pid);
	tasks->locked_bytes = fmax(tasks->locked_bytes, locked);
}

/* What the processes ran before their threads were first read would otherwise pass for that of ended threads. */
static void start_totals_afresh(struct tasks *tasks)
{
	processes_scan(&tasks->processes, SCAN_THOROUGH);
	tasks->processes.total[USAGE_CPU_TIME] = tasks->processes.total[USAGE_SYSTEM_TIME] = 0;
}

void tasks_scan(struct tasks *tasks, enum scan_depth depth)
{
	tasks->scans++;
	tasks->scanned_before = tasks->scanned;
	tasks->scanned = clock_now();
	/* Before the threads, so that the totals are ahead of their sum only by what really went unseen. */
	processes_scan(&tasks->processes, tasks->has_schedstat ? depth : SCAN_THOROUGH);
	threads_scan(tasks, depth);
	track_memory(tasks);
	if (tasks->scans == 1)
		start_totals_afresh(tasks);
}

void tasks_complete_readings(struct tasks *tasks)
{
	MAP_FOR_EACH (struct task, task, &tasks->by_tid)
		if (task_ends_with_samples(task)) {
			task->latest.run += task->sampled_since_reading;
			task->latest.at += task->sampled_since_reading;
		}
}

static void report_available_cores(const struct tasks *tasks, struct profile *interval)
{
	cpu_set_t all[CPU_LIMIT / CPU_SETSIZE] = {0}, one[CPU_LIMIT / CPU_SETSIZE];

	MAP_FOR_EACH (const struct task, task, &tasks->by_tid)
		if ((TASK_GROWTH(task, run) > 0 || task->id.tid == task->id.pid) &&
		    !sched_getaffinity(task->id.tid, sizeof(one), one))
			CPU_OR_S(sizeof(all), all, all, one);
	if (CPU_COUNT_S(sizeof(all), all))
		tally_add(&interval->total, Q_AVAILABLE_CORES, amount_from_os(CPU_COUNT_S(sizeof(all), all)));
}

static void report_totals(const struct tasks *tasks, struct profile *interval)
{
	const double *now = tasks->processes.total, *before = tasks->reported_total;
	struct tally *total = &interval->total;

	tally_add(total, Q_PAGE_FAULTS, amount_from_os(now[USAGE_FAULTS] - before[USAGE_FAULTS]));
	tally_add(total, Q_MAJOR_FAULTS, amount_from_os(now[USAGE_MAJOR_FAULTS] - before[USAGE_MAJOR_FAULTS]));
	tally_add(total, Q_ACTIVE_THREADS, amount_from_os(tasks->active_threads));
	if (tasks->peak_memory.likely > 0)
		tally_add(total, Q_PEAK_MEMORY, memory_use_amount(tasks->peak_memory));
	if (!isnan(tasks->locked_bytes))
		tally_add(total, Q_LOCKED_MEMORY, amount_from_os(tasks->locked_bytes));
	profile_gap(interval, Q_PEAK_MEMORY, "the process ended before its memory was read");
	profile_gap(interval, Q_LOCKED_MEMORY, "the process ended before its memory was read");
	report_available_cores(tasks, interval);
}

void tasks_report(const struct tasks *tasks, struct profile *interval)
{
	MAP_FOR_EACH (const struct task, task, &tasks->by_tid) {
		struct thread *thread = profile_thread(interval, task->id);

		text_replace(&thread->name, task->name);
		thread->last_cpu = task->last_cpu;
		thread->ended = task->ended;
		tally_add(&thread->tally, Q_PAGE_FAULTS, amount_from_os(TASK_GROWTH(task, faults)));
		tally_add(&thread->tally, Q_MAJOR_FAULTS, amount_from_os(TASK_GROWTH(task, major_faults)));
		if (tasks->has_schedstat)
			profile_add_to_thread(interval, thread, Q_CONTEXT_SWITCHES,
					      amount_from_os(TASK_GROWTH(task, switches)));
	}
	report_totals(tasks, interval);
}

void tasks_end_interval(struct tasks *tasks)
{
	MAP_FOR_EACH (struct task, task, &tasks->by_tid) {
		task->reported_up_to = task->latest;
		if (task->ended)
			map_remove(&tasks->by_tid, task);
	}
	memcpy(tasks->reported_total, tasks->processes.total, sizeof(tasks->reported_total));
	tasks->active_threads = 0;
	tasks->peak_memory = (struct memory_use){0};
	tasks->locked_bytes = NAN;
}
