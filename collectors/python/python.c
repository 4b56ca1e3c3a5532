#include "collectors/python/python.h"

#include "base/clock.h"
#include "collectors/python/discovery.h"
#include "collectors/python/kernel_gaps.h"
#include "collectors/python/kernel_time.h"
#include "collectors/python/splice.h"
#include "collectors/python/stand_ins.h"
#include "model/python.h"
#include "procfs/process_memory.h"
#include "procfs/thread_stat.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* For which a thread that was seen calling on BLAS's threads may still be doing so. */
#define BLAS_SECONDS 0.5
#define SECONDS_TO_KEEP_CATCHES 0.5
/* One pass over the list of threads spares a search for each. New threads are at its head, and need it less. */
#define SEARCHES_PER_LISTING 16
#define LISTED_LIMIT 20000

struct python_process {
	pid_t pid;
	const char *module;	/* that holds the interpreter */
	uint64_t base, address; /* where that is mapped; and some of its code */
	struct python_interpreter interpreter;
	struct python_origin origin;
	bool is_refused, gone;
	pid_t ended_thread; /* through which nothing could be found out; or 0 */
	size_t searches;    /* for threads that were not listed */
	pid_t blas_caller;
	double blas_called_at, blas_shared_until; /* in the time of samples */
};

struct known_thread {
	struct thread_note note;
	struct python_thread thread;
	bool runs_python; /* by an earlier stack */
	struct kernel_gaps gaps;
	struct stand_ins stand_ins;
};

static void publish(struct python *python, const struct python_process *process)
{
	python_table_set(&python->own_table, process->pid, &process->interpreter);
	if (python->timers_table)
		python_table_set(python->timers_table, process->pid, &process->interpreter);
}

static struct python_process *find_process(const struct python *python, pid_t pid)
{
	return map_find(&python->processes, &pid, sizeof(pid));
}

/* A fork may have ended before its samples are read. */
static bool take_after_namesake(const struct python *python, struct python_process *process)
{
	MAP_FOR_EACH (const struct python_process, other, &python->processes)
		if (other != process && other->module == process->module && other->base == process->base &&
		    other->interpreter.runtime) {
			process->interpreter = other->interpreter;
			process->interpreter.blas_caller = 0;
			process->origin = other->origin;
			return true;
		}
	return false;
}

static struct python_origin origin_of(const struct record *sample)
{
	struct viewpoint viewpoint = {.user = PYTHON_UNKNOWN_USER};
	struct thread_stat stat;
	double age = thread_read_stat(sample->pid, sample->pid, &stat) ? thread_age(&stat) : 0;

	viewpoint_of_thread(&viewpoint, sample->tid);
	return (struct python_origin){viewpoint_outside(&viewpoint).user, clock_seconds(CLOCK_REALTIME) - age};
}

/* The address is in the interpreter's code. */
static struct python_process *meet_process(struct python *python, const struct record *sample, struct location location,
					   uint64_t address)
{
	struct python_process *process =
		map_obtain(&python->processes, &sample->pid, sizeof(sample->pid), sizeof(*process));

	if (process->module == location.symbol->module && process->base == address - location.offset &&
	    (!process->ended_thread || process->ended_thread == sample->tid))
		return process;
	*process = (struct python_process){sample->pid, location.symbol->module, address - location.offset, address,
					   .origin = origin_of(sample)};
	char *problem = python_discover(sample->pid, sample->tid, address, &process->interpreter);
	if (problem) {
		free(python->problem);
		python->problem = problem;
		process->is_refused = true;
	} else if (!process->interpreter.runtime) {
		process->is_refused = !take_after_namesake(python, process);
		process->ended_thread = process->is_refused ? sample->tid : 0;
	}
	return process;
}

/* BLAS's threads work for the one thread that calls on them, which stays in that call until they have done. */
static void follow_blas_caller(struct python_process *process, const struct record *sample, int32_t id, bool calls)
{
	double now = sample->time * 1e-9;

	if (calls) {
		if (process->blas_caller != id && now < process->blas_called_at + BLAS_SECONDS)
			process->blas_shared_until = now + BLAS_SECONDS;
		process->blas_caller = id;
		process->blas_called_at = now;
	}
	bool is_clear = now < process->blas_called_at + BLAS_SECONDS && now > process->blas_shared_until;
	process->interpreter.blas_caller = is_clear ? process->blas_caller : 0;
}

struct thread_listing {
	struct map *listed;
	pid_t pid;
};

static void note_listed(void *context, struct python_thread thread)
{
	const struct thread_listing *listing = context;
	const int32_t key[] = {listing->pid, thread.id};

	*(struct python_thread *)map_obtain(listing->listed, key, sizeof(key), sizeof(thread)) = thread;
}

/* What is listed is only a hint, which each reading checks. */
static struct python_thread place_of(struct python *python, struct python_process *process, pid_t tid)
{
	const int32_t key[] = {process->pid, python_thread_id(&process->interpreter, tid)};

	if (!process->is_refused && !map_find(&python->listed, key, sizeof(key)) &&
	    process->searches++ % SEARCHES_PER_LISTING == 1) {
		if (map_count(&python->listed) > LISTED_LIMIT)
			map_clear(&python->listed);
		python_memory_begin(&python->memory, process_memory_read, tid, &process->interpreter);
		python_threads_visit(&python->memory, note_listed,
				     &(struct thread_listing){&python->listed, process->pid});
	}
	const struct python_thread *listed = map_find(&python->listed, key, sizeof(key));
	return listed ? *listed : (struct python_thread){key[1]};
}

static struct known_thread *thread_of(struct python *python, struct python_process *process, pid_t tid)
{
	struct known_thread *thread = map_obtain(&python->threads, &tid, sizeof(tid), sizeof(*thread));

	if (!thread->note.tid)
		*thread = (struct known_thread){{.tid = tid}, place_of(python, process, tid)};
	return thread;
}

static const struct python_stack *read_now(struct python *python, const struct python_process *process,
					   struct known_thread *thread, const struct stack_copy *copy)
{
	python_memory_begin(&python->memory, process_memory_read, thread->note.tid, &process->interpreter);
	python_read_if_unmoved(&python->stack, &python->memory, &thread->thread, copy);
	return &python->stack;
}

/* The target may write anything into the timer's segment, at any time. */
static const struct python_stack *sound_copy(struct python *python, const struct python_stack *from)
{
	struct python_stack *stack = memcpy(&python->stack, from, sizeof(*stack));
	bool has_frames = stack->outcome >= PYTHON_OWN_FRAMES;
	bool sound = stack->outcome <= PYTHON_CALLERS_FRAMES &&
		     (!has_frames || (stack->depth && stack->depth <= PYTHON_FRAME_LIMIT));

	for (size_t i = 0; sound && has_frames && i < stack->depth; i++)
		sound = stack->frames[i].name < PYTHON_TEXT_BYTES && stack->frames[i].file < PYTHON_TEXT_BYTES;
	stack->text[PYTHON_TEXT_BYTES - 1] = '\0';
	stack->outcome = sound ? stack->outcome : PYTHON_UNSOUND;
	return stack;
}

/* NULL unless it runs Python. Of any other, the table then stops guessing. */
static struct python_process *process_of(struct python *python, struct address_spaces *spaces,
					 const struct record *sample, uint64_t evaluating_at)
{
	if (evaluating_at)
		return meet_process(python, sample, address_spaces_locate(spaces, sample->pid, evaluating_at),
				    evaluating_at);
	struct python_process *process = find_process(python, sample->pid);
	if (process && address_spaces_locate(spaces, sample->pid, process->address).symbol->module == process->module)
		return process;
	if (process) /* it has called exec */
		map_remove(&python->processes, process);
	if ((process || map_count(&python->processes)) &&
	    !find_process(python, python_table_holder(&python->own_table, sample->pid)))
		publish(python, &(struct python_process){sample->pid});
	return NULL;
}

/* NULL if the sample is put off. The result lasts as long as `caught`, and until the next call. */
static const struct python_stack *frames_of(struct python *python, const struct python_process *process,
					    struct known_thread *thread, const struct stack_copy *copy,
					    const struct caught *caught, struct unwound *unwound)
{
	const struct python_stack *stack = copy->python ? sound_copy(python, copy->python)
					   : caught	? &caught->stack
							: NULL;

	if (unwound->may_be_put_off)
		stand_ins_decide(&thread->stand_ins,
				 (struct reading){stack ? stack->outcome : PYTHON_NOT_READ,
						  copy->python || (caught && caught->prompt),
						  caught ? caught->call : 0},
				 unwound);
	if (unwound->is_put_off)
		return NULL;
	return stack && stack->outcome > PYTHON_PASSED_OVER ? stack : read_now(python, process, thread, copy);
}

static void note_gap(struct python *python, struct known_thread *thread, const struct record *sample,
		     const struct unwound *unwound, uint64_t cpu_time)
{
	struct gap_end end = {unwound->symbols, unwound->complete ? unwound->depth : 0, cpu_time * 1e-9,
			      samples_of(python->timer_samples, sample->tid)->seconds};

	for (; end.depth && !python_symbol_find(&python->symbols, *end.frames); end.depth--)
		end.frames++;
	kernel_gaps_note(&thread->gaps, end, &python->in_gaps);
}

static void rewrite(void *context, struct address_spaces *spaces, const struct record *sample,
		    const struct stack_copy *copy, struct unwound *unwound)
{
	struct python *python = context;
	size_t evaluation = find_evaluation(unwound);
	bool evaluates = evaluation < unwound->depth;
	struct python_process *process =
		process_of(python, spaces, sample, evaluates ? unwound->addresses[evaluation] : 0);

	if (!process || !copy->registers)
		return;
	struct known_thread *thread = thread_of(python, process, sample->tid);
	thread->runs_python |= evaluates;
	mark_wait_for_gil(unwound, process->module);
	follow_blas_caller(process, sample, thread->thread.id, thread->runs_python && is_in_blas(unwound));
	publish(python, process);
	bool for_blas = !thread->runs_python && process->interpreter.blas_caller && works_for_blas_caller(unwound);
	/* A stack that is cut off may have the interpreter in its other part. */
	if (process->is_refused || (!evaluates && !for_blas && unwound->complete))
		return;

	AUTO_FREE struct caught *caught = catcher_take(&python->catcher, sample);
	const struct python_stack *stack = frames_of(python, process, thread, copy, caught, unwound);
	bool found =
		stack && (stack->outcome == PYTHON_OWN_FRAMES || (for_blas && stack->outcome == PYTHON_CALLERS_FRAMES));
	if (!stack || (!found && !evaluates))
		return;
	thread->runs_python |= stack->outcome == PYTHON_OWN_FRAMES;
	if (found)
		mark_wait_for_lock(unwound, process->module, stack);
	splice_python_frames(unwound, process->module, found ? stack : NULL, &python->symbols, process->origin);
	if (found && stack->cpu_time && unwound->may_be_put_off)
		note_gap(python, thread, sample, unwound, stack->cpu_time);
	python->samples += unwound->may_be_put_off * (1.0 + unwound->owed + unwound->owed_to_last);
	python->read += unwound->may_be_put_off && found;
	python->unknown += unwound->may_be_put_off * (1.0 + unwound->owed) * !found;
}

void python_init(struct python *python, struct stack_sampler *stacks, const struct samples *timer_samples)
{
	python->timer_samples = timer_samples;
	catcher_init(&python->catcher, &python->own_table);
	stacks->rewriter = (struct stack_rewriter){rewrite, python};
}

void python_deinit(struct python *python)
{
	catcher_deinit(&python->catcher);
	map_clear(&python->processes);
	map_clear(&python->threads);
	map_clear(&python->listed);
	python_counts_deinit(&python->counts);
	python_symbols_deinit(&python->symbols);
	stack_times_deinit(&python->in_gaps);
	free(python->problem);
}

void python_serve_timer(struct python *python, struct timer_segment *segment)
{
	python->timers_table = segment ? &segment->pythons : NULL;
}

static void take_glimpses(struct python *python)
{
	glimpses taken = catcher_take_glimpses(&python->catcher);

	ARRAY_FOR_EACH (glimpse, taken) {
		const struct python_process *process = find_process(python, glimpse->pid);
		struct unwound unwound;

		if (process && glimpse->stack->outcome == PYTHON_OWN_FRAMES) {
			stack_of_python_frames(&unwound, glimpse->stack, &python->symbols, process->origin);
			python_note_glimpse(&python->in_gaps, &unwound, glimpse->seconds);
		}
		free(glimpse->stack);
	}
	free(taken.items);
}

void python_watch(struct python *python, struct stream *stream)
{
	bool any = false;

	MAP_FOR_EACH (const struct python_process, process, &python->processes)
		any |= !process->is_refused;
	if (stream)
		stream_watch_stacks(stream, any ? catcher_watcher(&python->catcher) : (struct sample_watcher){0});
	take_glimpses(python);
	catcher_sweep(&python->catcher, clock_now() - SECONDS_TO_KEEP_CATCHES);
}

struct python_interpreter python_interpreter_of(const struct python *python, pid_t pid)
{
	const struct python_process *process = find_process(python, pid);

	return process ? process->interpreter : (struct python_interpreter){0};
}

void python_report(struct python *python, const struct tasks *tasks, struct profile *interval)
{
	take_glimpses(python);
	MAP_FOR_EACH (struct known_thread, thread, &python->threads)
		kernel_gaps_end_interval(&thread->gaps, samples_of(python->timer_samples, thread->note.tid)->seconds,
					 &python->in_gaps);
	python_add_kernel_time(&python->symbols, &python->in_gaps, interval);
	stack_times_deinit(&python->in_gaps);
	tasks_sweep_notes(tasks, &python->threads);
	MAP_FOR_EACH (struct python_process, process, &python->processes) {
		if (process->gone)
			map_remove(&python->processes, process);
		else
			process->gone = kill(process->pid, 0) && errno == ESRCH;
	}
	if (python->problem)
		profile_note(interval, "python version", true, python->problem);
	if (!python->samples)
		return;
	AUTO_FREE char *note = string_format(
		"A Python function's figures include the code that it calls. Its frames could be read at %.0f%% of the "
		"samples. A neighbour stands in for %.0f%%, and %.0f%% are under " FUNCTION_PYTHON ".",
		100 * python->read / python->samples,
		100 * (python->samples - python->read - python->unknown) / python->samples,
		100 * python->unknown / python->samples);
	profile_note(interval, "python", false, note);
}
