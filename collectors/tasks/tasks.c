#include "collectors/tasks/tasks.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "collectors/tasks/cpu_limit.h"
#include "collectors/tasks/thread_reader.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/* A thread is often named by its creator while it sleeps, so a new one's stat is read even if it has not run. */
#define SCANS_WHILE_NEW 5
#define NEW_SECONDS 1.0
/* A thread that has not run for so long is read only when its process's clock shows that some such thread ran. */
#define DORMANT_SECONDS 2.5
/* Among many threads, one that has hardly run has its name, faults and CPU read only now and then. */
#define MANY_THREADS 100
#define HARDLY_RAN_SECONDS 0.002
#define STAT_SECONDS 5
#define ROUNDING_SECONDS 2e-7
/* A running thread's time is brought up to date at each tick: once a second on a CPU that is isolated from them. */
#define LATE_ACCOUNTING_SECONDS 1.1

bool tasks_init(struct tasks *tasks)
{
	struct task_reading own = {0};

	*tasks = (struct tasks){.started = clock_now(), .scanned = clock_now(), .locked_bytes = NAN};
	/* With its accounting switched off, an older kernel has the file but fills it with zeros. */
	tasks->has_schedstat = thread_read_schedstat(getpid(), gettid(), &own) && own.switches > 0;
	return processes_init(&tasks->processes);
}

void tasks_deinit(struct tasks *tasks)
{
	map_clear(&tasks->by_tid);
	processes_deinit(&tasks->processes);
}

struct task *tasks_find(const struct tasks *tasks, pid_t tid)
{
	return map_find(&tasks->by_tid, &tid, sizeof(tid));
}

struct scan {
	struct tasks *tasks;
	struct process *process;
};

static struct task *add_task(struct tasks *tasks, struct thread_id id, const struct thread_stat *stat,
			     struct task_reading reading)
{
	struct task *task = map_obtain(&tasks->by_tid, &id.tid, sizeof(id.tid), sizeof(*task));
	double age = clock_seconds(CLOCK_BOOTTIME) - (double)stat->began / sysconf(_SC_CLK_TCK);

	if (stat->began >= tasks->processes.started)
		reading = (struct task_reading){.at = fmax(reading.at - age, tasks->started)};
	*task = (struct task){.id = id,
			      .new_until_scan = age < NEW_SECONDS ? tasks->scans + SCANS_WHILE_NEW : 0,
			      .reported_up_to = reading,
			      .latest = reading};
	return task;
}

static void store_reading(struct tasks *tasks, struct task *task, struct task_reading reading)
{
	double ran = reading.run - task->latest.run, elapsed = reading.at - task->latest.at;
	double user_fraction = reading.run > 0 ? fmax(0, 1 - reading.system / reading.run) : 1;

	task->recent_user_share = elapsed > 0 ? fmin(1, ran / elapsed) * user_fraction : 0;
	task->ran_since_last_scan = ran > 0;
	task->last_ran = ran > 0 ? reading.at : task->last_ran;
	task->latest = reading;
	task->sampled_since_reading = 0;
	task->seen_in_scan = tasks->scans;
}

/* When another thread calls exec, it takes over the main thread's tid, and brings its own totals. */
static void follow_takeover(struct task *task, struct task_reading reading)
{
	double ran = reading.run - task->latest.run;

	if (ran >= 0 && ran <= reading.at - task->latest.at + LATE_ACCOUNTING_SECONDS)
		return;
	task->reported_up_to =
		(struct task_reading){.at = task->reported_up_to.at,
				      .run = reading.run - TASK_GROWTH(task, run),
				      .system = reading.system - TASK_GROWTH(task, system),
				      .wait = reading.wait - TASK_GROWTH(task, wait),
				      .switches = reading.switches - TASK_GROWTH(task, switches),
				      .faults = reading.faults - TASK_GROWTH(task, faults),
				      .major_faults = reading.major_faults - TASK_GROWTH(task, major_faults)};
	task->latest = reading;
}

static bool stat_can_wait(const struct scan *scan, const struct task *task, struct task_reading reading)
{
	double ran = reading.run - task->run_at_stat;

	if (!scan->tasks->has_schedstat || scan->tasks->scans <= task->new_until_scan || scan->process->ended)
		return false;
	return ran == 0 || (scan->process->threads > MANY_THREADS && task->id.tid != task->id.pid && ran > 0 &&
			    ran < HARDLY_RAN_SECONDS && reading.at - task->stat_read_at < STAT_SECONDS);
}

static void read_thread(void *context, pid_t tid)
{
	struct scan *scan = context;
	struct tasks *tasks = scan->tasks;
	pid_t pid = scan->process->pid;
	struct task *task = tasks_find(tasks, tid);
	struct task_reading reading = task ? task->latest : (struct task_reading){0};
	struct thread_stat stat;

	if ((task && (task->ended || task->seen_in_scan == tasks->scans)) ||
	    (tasks->has_schedstat && !thread_read_schedstat(pid, tid, &reading)))
		return;
	reading.at = clock_now();
	if (task && stat_can_wait(scan, task, reading)) {
		store_reading(tasks, task, reading);
		scan->process->live_tid = tid;
		return;
	}
	if (!thread_read_stat(pid, tid, &stat))
		return;
	bool exited = strchr("ZX", stat.state);
	struct thread_id id = {pid, tid, (uint32_t)stat.began};
	reading.run = tasks->has_schedstat ? reading.run : stat.user + stat.system;
	reading.system = stat.system;
	reading.faults = stat.faults;
	reading.major_faults = stat.major_faults;
	/* A tid that now belongs to another thread is taken up again once the old one has been reported. */
	if (task && id.generation != task->id.generation)
		return;
	if (task && tid == pid)
		follow_takeover(task, reading);
	/* An exited main thread stays listed, but is reported only once. */
	if (!task && exited && scan->process->main_thread_seen)
		return;
	task = task ? task : add_task(tasks, id, &stat, reading);
	store_reading(tasks, task, reading);
	memcpy(task->name, stat.name, sizeof(task->name));
	task->last_cpu = stat.last_cpu;
	task->run_at_stat = reading.run;
	task->stat_read_at = reading.at;
	scan->process->main_thread_seen |= tid == pid;
	if (exited)
		task->ended = true;
	else
		scan->process->live_tid = tid;
}

static void read_memory(struct process *process)
{
	char status[4096];

	/* Through a thread that lives, since an exited main thread has no memory. */
	file_read(status, sizeof(status), "/proc/%d/task/%d/status", process->pid, process->live_tid);
	process->resident_bytes = 1024 * field_number(status, "VmRSS");
	process->peak_bytes = 1024 * field_number(status, "VmHWM");
	process->locked_bytes = 1024 * (field_number(status, "VmLck") + fmax(0, field_number(status, "VmPin")));
}

static void track_memory(struct tasks *tasks)
{
	double resident = 0, locked = NAN;

	MAP_FOR_EACH (struct process, process, &tasks->processes.by_pid) {
		/* A command that waits to be released is still a copy of pftop. */
		if (tasks->scans == 1 && process->parent == getpid())
			continue;
		if ((process->active || !process->resident_bytes) && !process->ended)
			read_memory(process);
		if (process->ended || isnan(process->resident_bytes))
			continue;
		resident += process->resident_bytes;
		locked = fmax(0, locked) + process->locked_bytes;
		tasks->memory_bytes = fmax(tasks->memory_bytes, fmax(resident, process->peak_bytes));
	}
	tasks->locked_bytes = fmax(tasks->locked_bytes, locked);
}

/* What the processes ran before their threads were first read would otherwise pass for that of ended threads. */
static void start_totals_afresh(struct tasks *tasks)
{
	processes_scan(&tasks->processes);
	tasks->processes.total[USAGE_CPU_TIME] = tasks->processes.total[USAGE_SYSTEM_TIME] = 0;
}

static struct process *process_of(const struct tasks *tasks, const struct task *task, struct process *guess)
{
	return guess && guess->pid == task->id.pid ? guess
						   : map_find(&tasks->processes.by_pid, &task->id.pid, sizeof(pid_t));
}

static void add_up_threads(struct tasks *tasks)
{
	struct process *process = NULL;

	MAP_FOR_EACH (struct process, each, &tasks->processes.by_pid)
		each->threads_time = 0;
	MAP_FOR_EACH (const struct task, task, &tasks->by_tid)
		if ((process = process_of(tasks, task, process)) && !task->ended)
			process->threads_time += task->latest.run;
}

/* Both figures are sums of the same nanoseconds. A tick between their readings only costs a listing. */
static bool dormant_threads_slept(const struct tasks *tasks, const struct process *process)
{
	double unlisted = process->own[USAGE_CPU_TIME] - process->threads_time;

	return tasks->has_schedstat && !process->ended && process->threads == process->listed_threads &&
	       fabs(unlisted - process->unlisted_time) < ROUNDING_SECONDS;
}

static void read_wakeful_threads(struct tasks *tasks)
{
	struct process *process = NULL;

	MAP_FOR_EACH (struct task, task, &tasks->by_tid) {
		bool dormant = tasks->scanned - task->last_ran > DORMANT_SECONDS &&
			       tasks->scans > task->new_until_scan && task->run_at_stat == task->latest.run;

		if (dormant || task->ended || !(process = process_of(tasks, task, process)))
			continue;
		read_thread(&(struct scan){tasks, process}, task->id.tid);
		if (task->seen_in_scan != tasks->scans || task->ended)
			process->listed_threads = 0;
	}
}

/* Returns whether it listed any. */
static bool list_changed_processes(struct tasks *tasks)
{
	bool any = false;

	add_up_threads(tasks);
	MAP_FOR_EACH (struct process, process, &tasks->processes.by_pid) {
		process->listed = !dormant_threads_slept(tasks, process);
		if (process->listed)
			threads_list(process->pid, read_thread, &(struct scan){tasks, process});
		any |= process->listed;
	}
	return any;
}

static void settle_unread_threads(struct tasks *tasks)
{
	struct process *process = NULL;
	double active = 0;

	MAP_FOR_EACH (struct task, task, &tasks->by_tid) {
		if (task->seen_in_scan != tasks->scans && !task->ended &&
		    (process = process_of(tasks, task, process))) {
			struct task_reading unchanged = task->latest;

			unchanged.at = tasks->scanned;
			/* The listing can skip a live thread while others exit. */
			if (process->listed)
				read_thread(&(struct scan){tasks, process}, task->id.tid);
			else
				store_reading(tasks, task, unchanged);
		}
		task->ended |= task->seen_in_scan != tasks->scans;
		active += task->seen_in_scan == tasks->scans && task->ran_since_last_scan;
	}
	tasks->active_threads = fmax(tasks->active_threads, active);
}

static void remember_listings(struct tasks *tasks)
{
	add_up_threads(tasks);
	MAP_FOR_EACH (struct process, process, &tasks->processes.by_pid) {
		process->listed_threads = process->threads;
		process->unlisted_time = process->own[USAGE_CPU_TIME] - process->threads_time;
	}
}

void tasks_scan(struct tasks *tasks)
{
	tasks->scans++;
	tasks->scanned = clock_now();
	/* Before the threads, so that the totals are ahead of their sum only by what really went unseen. */
	processes_scan(&tasks->processes);
	read_wakeful_threads(tasks);
	bool listed = list_changed_processes(tasks);
	settle_unread_threads(tasks);
	if (listed)
		remember_listings(tasks);
	track_memory(tasks);
	if (tasks->scans == 1)
		start_totals_afresh(tasks);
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
	if (tasks->memory_bytes > 0)
		tally_add(total, Q_PEAK_MEMORY, amount_from_os(tasks->memory_bytes));
	if (!isnan(tasks->locked_bytes))
		tally_add(total, Q_LOCKED_MEMORY, amount_from_os(tasks->locked_bytes));
	profile_gap(interval, Q_PEAK_MEMORY, "the process ended before its memory was read");
	profile_gap(interval, Q_LOCKED_MEMORY, "the process ended before its memory was read");
	report_available_cores(tasks, interval);
}

void tasks_report(struct tasks *tasks, struct profile *interval)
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

void tasks_turn_page(struct tasks *tasks)
{
	MAP_FOR_EACH (struct task, task, &tasks->by_tid) {
		task->reported_up_to = task->latest;
		if (task->ended)
			map_remove(&tasks->by_tid, task);
	}
	memcpy(tasks->reported_total, tasks->processes.total, sizeof(tasks->reported_total));
	tasks->active_threads = tasks->memory_bytes = 0;
	tasks->locked_bytes = NAN;
}
