#include "collectors/openmp/openmp.h"

#include "collectors/openmp/openers.h"
#include "collectors/openmp/team.h"

#include <math.h>
#include <stdlib.h>

struct openmp_process {
	pid_t pid;
	bool has_shown_openmp;
	struct profile *early; /* the serial time before it had; NULL if none is held */
	struct openers openers;
	member_list members; /* while an interval is read */
};

struct wait_name {
	const struct symbol *symbol;
	double lead; /* in samples, over all other rows together */
};

struct report {
	struct openmp *openmp;
	struct sampler *sampler;
	const struct tasks *tasks;
	struct profile *interval;
};

static void forget_process(struct openmp *openmp, struct openmp_process *process)
{
	profile_destroy(process->early);
	openers_deinit(&process->openers);
	free(process->members.items);
	map_remove(&openmp->processes, process);
}

void openmp_deinit(struct openmp *openmp)
{
	MAP_FOR_EACH (struct openmp_process, process, &openmp->processes)
		forget_process(openmp, process);
	history_deinit(&openmp->history);
	places_deinit(&openmp->places);
	map_clear(&openmp->wait_names);
}

static void take_sample(void *openmp, const struct record *record, const struct symbol *leaf, bool spinning)
{
	history_add_sample(&((struct openmp *)openmp)->history, record, leaf, spinning);
}

static struct openmp_process *obtain_process(struct openmp *openmp, pid_t pid)
{
	struct openmp_process *process = map_obtain(&openmp->processes, &pid, sizeof(pid), sizeof(*process));

	process->pid = pid;
	return process;
}

static void take_stack(void *context, const struct record *record, const struct unwound *unwound, size_t index)
{
	struct openmp *openmp = context;
	struct timed_stack *stack = history_add_stack(&openmp->history, record, unwound, index);

	if (stack->position.opening_count)
		openers_learn(&obtain_process(openmp, record->pid)->openers,
			      history_find(&openmp->history, record->tid), stack);
}

static void complete_stack(void *openmp, pid_t pid, struct unwound *unwound)
{
	if (unwound->openmp.worker_frames)
		openers_complete(&obtain_process(openmp, pid)->openers, unwound);
}

static void take_thread(void *openmp, const struct record *record)
{
	struct member *member = history_member(&((struct openmp *)openmp)->history, record->pid, record->tid);

	member->parent = record->pid == record->parent_pid ? record->parent_tid : 0;
	member->is_worker = member->is_master = member->is_outer = false;
}

void openmp_observe(struct openmp *openmp, struct sampler *sampler)
{
	sampler->stacks.observer =
		(struct sample_observer){take_sample, take_stack, complete_stack, take_thread, openmp};
}

const struct symbol *openmp_rename(const struct openmp *openmp, const struct symbol *symbol)
{
	const struct wait_name *name = map_find(&openmp->wait_names, &symbol, sizeof(symbol));

	return name ? name->symbol : symbol;
}

static const struct symbol *rename_for_counters(const void *openmp, const struct symbol *symbol)
{
	return openmp_rename(openmp, symbol);
}

/* Boyer and Moore's vote for a majority. */
static void vote(struct openmp *openmp, const struct symbol *leaf, const struct symbol *row)
{
	struct wait_name *name = map_obtain(&openmp->wait_names, &leaf, sizeof(leaf), sizeof(*name));

	if (!name->lead)
		name->symbol = row;
	name->lead += name->symbol == row ? 1 : -1;
}

static void name_waits(struct report report, const struct member *member)
{
	ARRAY_FOR_EACH (sample, member->samples) {
		bool of_runtime = openmp_is_runtime(sample->leaf);
		const struct symbol *row = sample->leaf;

		if (sample->doing.wait && (sample->stack || of_runtime)) {
			row = openmp_wait_symbol(
				&report.sampler->stacks.openmp, sample->doing.wait,
				(sample->stack ? sample->stack->frames->symbol : sample->leaf)->module);
			samples_move_to_wait(&report.sampler->samples, member->note.tid, sample->address, sample->leaf,
					     row, sample->count);
		}
		if (of_runtime)
			vote(report.openmp, sample->leaf, row);
	}
}

static void replace_stacks(struct report report, const struct member *member)
{
	struct unwound unwound;

	ARRAY_FOR_EACH (stack, member->running) {
		if (!stack->position.worker_frames)
			continue;
		timed_stack_unpack(stack, &unwound);
		if (stack->doing.wait)
			unwound.symbols[0] = openmp_wait_symbol(&report.sampler->stacks.openmp, stack->doing.wait,
								stack->frames->symbol->module);
		sampled_stacks_replace(&report.sampler->stacks.sampled, stack->booked_at, &unwound);
	}
}

static bool has_task(struct report report, const struct member *member)
{
	return tasks_find(report.tasks, member->note.tid);
}

/* Its master need not have been sampled in a region. Where none is known, it is the main thread. */
static member_list find_masters(struct report report, const struct openmp_process *process)
{
	struct member *main_thread = history_find(&report.openmp->history, process->pid);
	member_list masters = {0};

	ARRAY_FOR_EACH (member, process->members) {
		struct member *parent = history_find(&report.openmp->history, (*member)->parent);

		if ((*member)->is_worker && parent)
			parent->is_master |= !parent->is_worker && parent->running.count;
	}
	ARRAY_FOR_EACH (member, process->members)
		if ((*member)->is_master && has_task(report, *member))
			*ARRAY_PUSH(masters) = *member;
	if (!masters.count && main_thread && has_task(report, main_thread))
		*ARRAY_PUSH(masters) = main_thread;
	return masters;
}

/* NULL if that is not known. */
static const struct member *master_of(const struct member *worker, const member_list *masters)
{
	if (masters->count == 1)
		return masters->items[0];
	ARRAY_FOR_EACH (master, *masters)
		if ((*master)->note.tid == (worker->parent ?: worker->master))
			return *master;
	return NULL;
}

/* The threads of inner teams come and go, and their time is part of that of the thread that opened them. */
static bool is_outer_worker(struct report report, const struct openmp_process *process, const struct member *member)
{
	return member->is_worker && (member->is_outer || !process->openers.has_inner_workers) &&
	       has_task(report, member);
}

static struct balance account_for(struct report report, const struct openmp_process *process,
				  const member_list *masters, struct member *master)
{
	member_list team = {0};
	bool is_whole = true;

	*ARRAY_PUSH(team) = master;
	ARRAY_FOR_EACH (member, process->members) {
		if (!is_outer_worker(report, process, *member))
			continue;
		is_whole &= master_of(*member, masters) != NULL;
		if (master_of(*member, masters) == master)
			*ARRAY_PUSH(team) = *member;
	}
	struct balance balance = team_account(&team, report.tasks);
	balance.is_whole = is_whole;
	balance.cores = tally_sum(&report.interval->total, Q_AVAILABLE_CORES) ?: INFINITY;
	free(team.items);
	return balance;
}

static void add_sum(struct report report, const struct member *master, const struct tally *sum)
{
	struct thread *thread = profile_thread(report.interval, tasks_find(report.tasks, master->note.tid)->id);

	tally_merge(&thread->tally, sum, MERGE_IN_SEQUENCE);
	tally_merge(&report.interval->total, sum, MERGE_IN_SEQUENCE);
}

static double parallel_seconds(const struct balance *balance)
{
	return balance->elapsed - balance->serial.sum;
}

/* A process is serial only while all its teams are, so the busiest tells; the others' regions bound the error. */
static void book_teams(struct report report, struct openmp_process *process, const member_list *masters)
{
	AUTO_FREE struct balance *balances = allocate(masters->count * sizeof(*balances));
	struct balance *busiest = balances;
	double parallel = 0;

	for (size_t i = 0; i < masters->count; i++) {
		balances[i] = account_for(report, process, masters, masters->items[i]);
		busiest = parallel_seconds(&balances[i]) > parallel_seconds(busiest) ? &balances[i] : busiest;
		parallel += parallel_seconds(&balances[i]);
	}
	busiest->serial.bias_bound += fmin(busiest->serial.sum, parallel - parallel_seconds(busiest));
	for (size_t i = 0; i < masters->count; i++) {
		struct tally sum = {0};

		balances[i].weight = parallel > 0 ? parallel_seconds(busiest) / parallel : 1;
		if (process->has_shown_openmp) {
			balance_book(&balances[i], &balances[i] == busiest, report.interval, &sum);
			add_sum(report, masters->items[i], &sum);
		} else {
			balance_book(&balances[i], true, process->early, &process->early->total);
		}
		if (!balances[i].is_whole)
			profile_gap(report.interval, Q_IMBALANCE_TIME,
				    "it cannot be told which team each worker belongs to");
		tally_deinit(&sum);
		balance_deinit(&balances[i]);
	}
}

static void hand_over_early_time(struct report report, struct openmp_process *process, const struct member *master)
{
	add_sum(report, master, &process->early->total);
	parallel_rows_merge(report.interval, process->early);
	profile_destroy(process->early);
	process->early = NULL;
}

/* Before a runtime is loaded, nothing but the length of that time is kept. */
static void hold_elapsed_time(struct report report, struct openmp_process *process)
{
	const struct task *task = tasks_find(report.tasks, process->pid);
	double elapsed = task ? TASK_GROWTH(task, at) : 0;

	tally_add(&process->early->total, Q_OPENMP_TIME, amount_from_os(elapsed));
	tally_add(&process->early->total, Q_SERIAL_TIME, amount_from_os(elapsed));
}

static void report_process(struct report report, struct openmp_process *process)
{
	struct sampler *sampler = report.sampler;

	ARRAY_FOR_EACH (member, process->members)
		process->has_shown_openmp |= (*member)->is_worker || (*member)->is_master;
	if (!process->has_shown_openmp && !process->early)
		process->early = profile_create();
	if (!process->has_shown_openmp &&
	    !address_spaces_has_module(sampler->spaces, process->pid, openmp_is_runtime_module)) {
		hold_elapsed_time(report, process);
		return;
	}
	ARRAY_FOR_EACH (member, process->members)
		history_sort(*member);
	doings_find((struct surroundings){&report.openmp->places, &sampler->stacks, sampler->spaces},
		    &process->members);
	openers_find_outer_workers(&process->openers, &process->members);
	member_list masters = find_masters(report, process);
	if (masters.count)
		book_teams(report, process, &masters);
	if (masters.count && process->has_shown_openmp && process->early)
		hand_over_early_time(report, process, masters.items[0]);
	free(masters.items);
	openers_give_callers(&process->openers, &process->members);
	ARRAY_FOR_EACH (member, process->members) {
		name_waits(report, *member);
		replace_stacks(report, *member);
	}
}

void openmp_report(struct openmp *openmp, struct sampler *sampler, const struct tasks *tasks, struct profile *interval)
{
	MAP_FOR_EACH (const struct process, process, &tasks->processes.by_pid)
		if (tasks_find(tasks, process->pid))
			history_member(&openmp->history, process->pid, process->pid);
	MAP_FOR_EACH (struct member, member, &openmp->history.members) {
		struct openmp_process *process = obtain_process(openmp, member->pid);

		*ARRAY_PUSH(process->members) = member;
	}
	MAP_FOR_EACH (struct openmp_process, process, &openmp->processes) {
		if (!process->members.count) {
			forget_process(openmp, process);
			continue;
		}
		report_process((struct report){openmp, sampler, tasks, interval}, process);
		process->members.count = 0;
	}
	samples_rename_overflows(&sampler->samples, rename_for_counters, openmp);
	history_end_interval(&openmp->history, tasks);
}
