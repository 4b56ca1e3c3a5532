#include "collectors/tasks/processes.h"

#include "base/clock.h"
#include "base/debug.h"
#include "procfs/thread_stat.h"

#include <libproc2/pids.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* A parent's times for its children are rounded down to clock ticks, so that much may stay expected for long. */
#define ROUNDING_TICKS 2

/* The results are read without PIDS_VAL, whose arguments differ between releases of libproc2. */
enum item { PID, PARENT };

bool processes_init(struct processes *processes)
{
	enum pids_item items[] = {[PID] = PIDS_ID_PID, [PARENT] = PIDS_ID_PPID};

	*processes = (struct processes){.started = (double)clock_tick_of_birth(0), .scanned = clock_now()};
	return !procps_pids_new(&processes->reader, items, COUNT_OF(items));
}

void processes_deinit(struct processes *processes)
{
	map_clear(&processes->by_pid);
	procps_pids_unref(&processes->reader);
}

char *process_command_line(pid_t pid)
{
	struct pids_info *reader = NULL;

	if (procps_pids_new(&reader, &(enum pids_item){PIDS_CMDLINE}, 1))
		return NULL;
	struct pids_fetch *found = procps_pids_select(reader, &(unsigned){pid}, 1, PIDS_SELECT_PID);
	char *command = found && found->counts->total ? string_copy(found->stacks[0]->head->result.str) : NULL;
	procps_pids_unref(&reader);
	return command;
}

static void refine_children(const struct parent_inquiry *parent, struct process *process)
{
	struct rusage usage;

	if (!parent->final_usage || !parent->final_usage(parent->context, process->pid, &usage))
		return;
	double system = seconds_from_timeval(usage.ru_stime), cpu = seconds_from_timeval(usage.ru_utime) + system;
	process->children[USAGE_CPU_TIME] = fmax(process->children[USAGE_CPU_TIME], cpu - process->own[USAGE_CPU_TIME]);
	process->children[USAGE_SYSTEM_TIME] = system - process->own[USAGE_SYSTEM_TIME];
}

static void store_own_usage(struct process *process, const struct thread_stat *stat)
{
	double precise = process_cpu_clock(process->pid);

	process->own[USAGE_CPU_TIME] = fmax(process->own[USAGE_CPU_TIME], fmax(precise, stat->user + stat->system));
	process->own[USAGE_SYSTEM_TIME] = stat->system;
	process->own[USAGE_FAULTS] = stat->faults;
	process->own[USAGE_MAJOR_FAULTS] = stat->major_faults;
}

static void store_reading(const struct processes *processes, struct process *process, const struct thread_stat *stat)
{
	double *children = process->children;

	if (!process->glanced_at)
		store_own_usage(process, stat);
	children[USAGE_CPU_TIME] = stat->children.user + stat->children.system;
	children[USAGE_SYSTEM_TIME] = stat->children.system;
	children[USAGE_FAULTS] = stat->children.faults;
	children[USAGE_MAJOR_FAULTS] = stat->children.major_faults;

	process->parent = stat->parent;
	process->threads = stat->threads;
	process->forked = stat->forked;
	/* A main thread that has exited is a zombie too, while the others run on. */
	process->ended = strchr("ZX", stat->state) && stat->threads <= 1;
	if (process->ended && process->pid == processes->launched && children[USAGE_FAULTS] > 0)
		refine_children(&processes->parent, process);
}

struct process *processes_find(const struct processes *processes, pid_t pid)
{
	return map_find(&processes->by_pid, &pid, sizeof(pid));
}

struct process *processes_add(struct processes *processes, pid_t pid)
{
	struct process *process = processes_find(processes, pid);
	struct thread_stat stat;

	if (process || pid == getpid() || !process_read_stat(pid, &stat))
		return process;
	process = map_obtain(&processes->by_pid, &pid, sizeof(pid), sizeof(*process));
	process->pid = pid;
	process->parent = stat.parent;
	process->began = stat.began;
	debug_log("tasks", "found process %d (%s), a child of %d", pid, stat.name, stat.parent);
	if (process->began < processes->started)
		store_reading(processes, process, &stat);
	return process;
}

static bool has_only_our_children(const struct processes *processes, pid_t pid)
{
	const struct process *process = processes_find(processes, pid);

	return process ? !process->ended : pid && pid == processes->parent.adopter;
}

void processes_find_descendants(struct processes *processes)
{
	struct pids_fetch *all = procps_pids_reap(processes->reader, PIDS_FETCH_TASKS_ONLY);

	/* Pids wrap around, so a child can be listed before its parent. */
	for (bool added = all; added;) {
		added = false;
		for (int i = 0; i < all->counts->total; i++) {
			const struct pids_result *row = all->stacks[i]->head;
			pid_t pid = row[PID].result.s_int;

			if (has_only_our_children(processes, row[PARENT].result.s_int) &&
			    !processes_find(processes, pid) && processes_add(processes, pid))
				added = true;
		}
	}
}

/* The main thread's own file tells all but the process's usage. That will do while no thread comes or goes. */
static bool glance_at(const struct process *process, struct thread_stat *stat)
{
	return process->threads > MANY_THREADS && thread_read_stat(process->pid, process->pid, stat) &&
	       stat->threads == process->threads;
}

/* What has not come within a scan never will: the parent ignores its children, or they were orphans. */
static void write_off_expected(struct processes *processes, struct process *process)
{
	/* Unlike times, faults are handed on exactly. */
	if (process->expected[USAGE_FAULTS] > 0)
		processes->unaccounted += process->at_stake;
	process->at_stake = 0;
	for (enum usage usage = 0; usage < USAGE_COUNT; usage++) {
		double rounding = usage <= USAGE_SYSTEM_TIME ? (double)ROUNDING_TICKS / sysconf(_SC_CLK_TCK) : 0;

		process->expected[usage] = fmin(process->expected[usage], rounding);
	}
}

static void read_again(struct processes *processes, struct process *process, enum scan_depth depth)
{
	const struct process before = *process;
	struct thread_stat stat;

	process->glanced_at = depth == SCAN_LIGHT && glance_at(process, &stat);
	process->gone =
		!(process->glanced_at || process_read_stat(process->pid, &stat)) || stat.began != process->began;
	if (process->gone)
		return;
	store_reading(processes, process, &stat);
	process->active =
		process->glanced_at || process->own[USAGE_CPU_TIME] != before.own[USAGE_CPU_TIME] || !process->live_tid;
	for (enum usage usage = 0; usage < USAGE_COUNT; usage++) {
		processes->total[usage] += process->own[usage] - before.own[usage];
		process->expected[usage] -= process->children[usage] - before.children[usage];
	}
	write_off_expected(processes, process);
	double ran = process->own[USAGE_CPU_TIME] - before.own[USAGE_CPU_TIME];
	if (!process->glanced_at)
		process->cpus_in_use = fmin(ceil(ran / (processes->scanned - processes->scanned_before)),
					    fmin(process->threads, get_nprocs()));
}

/* What was counted of a process while it lived will come again in the totals of the parent that waited for it. */
static void hand_to_parent(struct processes *processes, struct process *gone)
{
	struct process *parent = processes_find(processes, gone->parent);
	double unread = gone->ended ? 0 : (processes->scanned - processes->scanned_before) * gone->cpus_in_use;

	*(parent ? &parent->at_stake : &processes->unaccounted) += unread + gone->at_stake;
	for (enum usage usage = 0; parent && usage < USAGE_COUNT; usage++)
		parent->expected[usage] += gone->own[usage] + gone->children[usage] + gone->expected[usage];
	debug_log("tasks", "process %d has gone", gone->pid);
	map_remove(&processes->by_pid, gone);
}

static void count_unseen_children(struct processes *processes, struct process *process)
{
	for (enum usage usage = 0; usage < USAGE_COUNT; usage++) {
		processes->total[usage] -= fmin(process->expected[usage], 0);
		process->expected[usage] = fmax(process->expected[usage], 0);
	}
}

void processes_scan(struct processes *processes, enum scan_depth depth)
{
	ARRAY(struct process *) in_order = {0};

	processes->scanned_before = processes->scanned;
	processes->scanned = clock_now();
	/* Parents first: a child that is in its parent's totals is then sure to be found gone. */
	MAP_FOR_EACH (struct process, process, &processes->by_pid) {
		read_again(processes, process, depth);
		*ARRAY_PUSH(in_order) = process;
	}
	for (size_t i = in_order.count; i--;) {
		if (in_order.items[i]->gone)
			hand_to_parent(processes, in_order.items[i]);
		else
			count_unseen_children(processes, in_order.items[i]);
	}
	processes->any_gone = map_count(&processes->by_pid) < in_order.count;
	free(in_order.items);
}

double processes_rounded_off(const struct processes *processes)
{
	double parents = 0;

	MAP_FOR_EACH (const struct process, process, &processes->by_pid)
		parents += process->children[USAGE_FAULTS] > 0;
	return parents * ROUNDING_TICKS / (double)sysconf(_SC_CLK_TCK);
}
