#include "collectors/stacks/stack_sampler.h"

#include "base/clock.h"
#include "collectors/perf/timer_rate.h"
#include "collectors/stacks/registers.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define STACK_FREQUENCY 97

/* What a sample costs besides its frames, in frames. */
#define SAMPLE_WORK 20

struct found_thread {
	struct thread_note note;
	uint64_t tried_at; /* in the time of records; 0 while it waits */
};

void stack_sampler_init(struct stack_sampler *stacks, struct stream *stream, double frequency, bool from_exec)
{
	size_t stack_bytes = stream && register_layout.sampled ? stream_open_stack_rings(stream) : 0;

	*stacks = (struct stack_sampler){.budget = UNWIND_BUDGET_START};
	if (!stack_bytes) {
		stacks->why_none = !stream		      ? NO_SAMPLES
				   : !register_layout.sampled ? "stacks are unwound only on x86-64 and aarch64"
							      : "no memory can be locked for stacks; raise ulimit -l";
		return;
	}
	double period = timer_draw_period(fmin(frequency, STACK_FREQUENCY), frequency);
	stacks->stream = stream;
	stacks->timer = (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
						 .config = PERF_COUNT_SW_TASK_CLOCK,
						 .sample_period = period,
						 .sample_type = RECORD_STACK_TYPE,
						 .sample_regs_user = register_layout.sampled,
						 .sample_stack_user = stack_bytes,
						 .exclude_callchain_kernel = 1,
						 .enable_on_exec = from_exec};
}

void stack_sampler_deinit(struct stack_sampler *stacks)
{
	map_clear(&stacks->found);
	unwinder_deinit(&stacks->unwinder);
	own_code_deinit(&stacks->own_code);
	openmp_frames_deinit(&stacks->openmp);
	sampled_stacks_deinit(&stacks->sampled);
}

static void follow(struct stack_sampler *stacks, struct found_thread *thread)
{
	struct stream_request request = {CHANNEL_STACK, &stacks->timer, 1, NULL};

	if (!thread || thread->tried_at)
		return;
	if (stream_follow(stacks->stream, request, thread->note.tid))
		stacks->followed++;
	else if (errno != ESRCH)
		stacks->left_out_because = errno;
	thread->tried_at = clock_now() * 1e9;
}

static struct found_thread *found_thread(const struct stack_sampler *stacks, pid_t tid)
{
	return map_find(&stacks->found, &tid, sizeof(tid));
}

void stack_sampler_find(struct stack_sampler *stacks, pid_t tid, bool busy)
{
	if (!stacks->stream)
		return;
	struct found_thread *thread = map_obtain(&stacks->found, &tid, sizeof(tid), sizeof(*thread));
	*thread = (struct found_thread){.note.tid = tid};
	if (busy)
		follow(stacks, thread);
}

bool stack_sampler_follow_all(struct stack_sampler *stacks)
{
	MAP_FOR_EACH (struct found_thread, thread, &stacks->found)
		follow(stacks, thread);
	return stacks->followed && !stacks->left_out_because;
}

static void take_fork(struct stack_sampler *stacks, const struct record *record)
{
	struct found_thread *namesake = found_thread(stacks, record->tid);
	struct found_thread *parent = found_thread(stacks, record->parent_tid);

	if (stacks->observer.take_fork)
		stacks->observer.take_fork(stacks->observer.context, record);
	follow(stacks, parent);
	if (parent && record->time < parent->tried_at)
		stack_sampler_find(stacks, record->tid, false);
	else if (namesake)
		map_remove(&stacks->found, namesake);
}

static struct running_loop find_running_loop(struct loop_finder *finder, struct address_spaces *spaces, pid_t pid,
					     const struct unwound *unwound)
{
	for (size_t i = 0; finder && i < unwound->depth; i++) {
		struct location location = address_spaces_locate(spaces, pid, unwound->addresses[i]);
		const struct machine_loop *loop = loop_finder_at(finder, spaces, pid, unwound->addresses[i], &location);

		if (loop)
			return (struct running_loop){loop, .calling = i > 0};
	}
	return (struct running_loop){0};
}

static void rewrite(struct stack_rewriter rewriter, struct address_spaces *spaces, const struct record *sample,
		    const struct stack_copy *copy, struct unwound *unwound)
{
	unwound->may_be_put_off = sample->sample.period &&
				  (sample->sample.channel == CHANNEL_STACK || sample->sample.channel == CHANNEL_TIME);
	unwound->is_put_off = unwound->hides_innermost = false;
	unwound->owed = unwound->owed_to_last = 0;
	unwound->tid = sample->tid;
	unwound->context = 0;
	if (rewriter.rewrite)
		rewriter.rewrite(rewriter.context, spaces, sample, copy, unwound);
}

bool stack_sampler_unwind(struct stack_sampler *stacks, struct address_spaces *spaces, const struct record *sample,
			  const struct stack_copy *copy, struct unwound *unwound)
{
	unwind(&stacks->unwinder, spaces, sample, copy, unwound);
	unwound->running = find_running_loop(stacks->loops, spaces, sample->pid, unwound);
	rewrite(stacks->rewriter, spaces, sample, copy, unwound);
	unwound->openmp = (struct openmp_position){0};
	if (!own_code_strip(&stacks->own_code, sample->pid, unwound))
		return false;
	openmp_frames_rewrite(&stacks->openmp, &stacks->unwinder, spaces, sample->pid, unwound);
	return true;
}

void stack_sampler_note_blocked(struct stack_sampler *stacks, struct thread_id thread, double time,
				const struct unwound *unwound)
{
	const struct record record = {.time = time * 1e9, .pid = thread.pid, .tid = thread.tid};

	if (stacks->observer.take_stack && unwound->openmp.leaf)
		stacks->observer.take_stack(stacks->observer.context, &record, unwound, NOT_BOOKED);
}

void stack_sampler_complete(struct stack_sampler *stacks, pid_t pid, struct unwound *unwound)
{
	if (stacks->observer.complete)
		stacks->observer.complete(stacks->observer.context, pid, unwound);
}

static void keep_stack(struct stack_sampler *stacks, const struct record *record, const struct unwound *unwound,
		       double weight)
{
	sampled_stacks_add(&stacks->sampled, unwound, weight);
	if (stacks->observer.take_stack && !unwound->is_put_off)
		stacks->observer.take_stack(stacks->observer.context, record, unwound,
					    stacks->sampled.stacks.count - 1);
}

/* `copy` is NULL if the sample has none. */
static void take_stack(struct stack_sampler *stacks, struct address_spaces *spaces, const struct record *record,
		       const struct stack_copy *copy)
{
	double weight = copy ? unwind_budget_admit(&stacks->budget, record->time * 1e-9) : 0,
	       seconds = record->sample.period * 1e-9;
	struct unwound unwound;

	sampled_stacks_count(&stacks->sampled, seconds);
	if (!weight)
		return;
	if (stack_sampler_unwind(stacks, spaces, record, copy, &unwound))
		keep_stack(stacks, record, &unwound, weight * seconds);
	else
		sampled_stacks_count(&stacks->sampled, -weight * seconds);
	unwind_budget_spend(&stacks->budget, SAMPLE_WORK + (double)unwound.steps);
}

static void take_stack_record(struct stack_sampler *stacks, struct address_spaces *spaces, const struct record *record)
{
	struct stack_copy copy;
	bool whole = record_decode_stack(record->raw, __builtin_popcountll(register_layout.sampled), &copy);

	take_stack(stacks, spaces, record, whole ? &copy : NULL);
}

void stack_sampler_add(struct stack_sampler *stacks, struct address_spaces *spaces, const struct record *sample,
		       const struct stack_copy *copy)
{
	stacks->fed |= copy->registers != NULL;
	if (stacks->fed)
		take_stack(stacks, spaces, sample, copy->registers ? copy : NULL);
}

void stack_sampler_receive(struct stack_sampler *stacks, struct address_spaces *spaces, const struct record *record)
{
	if (record->kind == RECORD_FORK)
		take_fork(stacks, record);
	else if (record->kind == RECORD_SAMPLE && record->sample.channel == CHANNEL_STACK)
		take_stack_record(stacks, spaces, record);
	else if (record->kind == RECORD_SAMPLE)
		follow(stacks, found_thread(stacks, record->tid));
}

void stack_sampler_report(struct stack_sampler *stacks, const struct tasks *tasks, struct profile *interval)
{
	tasks_sweep_notes(tasks, &stacks->found);
	if (!stacks->followed && !stacks->fed) {
		profile_gap(interval, Q_CALLEE_TIME, stacks->why_none ?: "no thread's stacks can be sampled");
		return;
	}
	sampled_stacks_book(&stacks->sampled, interval);
	if (!stacks->left_out_because)
		return;
	AUTO_FREE char *note =
		string_format("Some threads' stacks are not sampled (%s), so their time may be under %s.",
			      strerror(stacks->left_out_because), FUNCTION_NO_STACK);
	profile_note(interval, "stacks", false, note);
}
