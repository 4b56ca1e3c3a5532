#include "collectors/openmp/history.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLE_LIMIT 200000
#define BLOCKED_STACK_LIMIT 4096 /* of one thread */

static void forget_stacks(timed_stacks *stacks, size_t count)
{
	if (!stacks->items)
		return;
	for (size_t i = 0; i < count; i++)
		free(stacks->items[i].frames);
	for (size_t i = count; i < stacks->count; i++)
		stacks->items[i - count] = stacks->items[i];
	stacks->count -= count;
	if (stacks->count)
		return;
	free(stacks->items);
	*stacks = (timed_stacks){0};
}

static void forget_interval(struct member *member, bool keeps_last_wait)
{
	forget_stacks(&member->running, member->running.count);
	forget_stacks(&member->blocked, member->blocked.count - keeps_last_wait);
	free(member->samples.items);
	member->samples.items = NULL;
	member->samples.count = member->samples.capacity = 0;
}

void history_deinit(struct history *history)
{
	MAP_FOR_EACH (struct member, member, &history->members)
		forget_interval(member, false);
	map_clear(&history->members);
}

struct member *history_member(struct history *history, pid_t pid, pid_t tid)
{
	struct member *member = map_obtain(&history->members, &tid, sizeof(tid), sizeof(*member));

	member->note.tid = tid;
	member->pid = pid;
	return member;
}

struct member *history_find(const struct history *history, pid_t tid)
{
	return map_find(&history->members, &tid, sizeof(tid));
}

static void absorb(struct timed_sample *kept, struct timed_sample next)
{
	kept->seconds += next.seconds;
	kept->count += next.count;
}

static void halve_samples(struct history *history)
{
	history->thinnings++;
	history->sample_count = 0;
	MAP_FOR_EACH (struct member, member, &history->members) {
		struct timed_sample *samples = member->samples.items;

		for (size_t i = 0; i < member->samples.count; i++)
			if (i % 2)
				absorb(&samples[i / 2], samples[i]);
			else
				samples[i / 2] = samples[i];
		member->samples.count = (member->samples.count + 1) / 2;
		history->sample_count += member->samples.count - (member->samples.count > 0);
	}
}

void history_add_sample(struct history *history, const struct record *record, const struct symbol *leaf, bool spinning)
{
	struct member *member = history_member(history, record->pid, record->tid);
	struct timed_sample sample = {
		record->time * 1e-9, record->sample.period * 1e-9, 1, record->sample.address, leaf, spinning};
	struct timed_sample *last = member->samples.count ? &member->samples.items[member->samples.count - 1] : NULL;

	if (last && !(last->count >> history->thinnings)) {
		absorb(last, sample);
		return;
	}
	*ARRAY_PUSH(member->samples) = sample;
	if (++history->sample_count > SAMPLE_LIMIT)
		halve_samples(history);
}

struct timed_stack *history_add_stack(struct history *history, const struct record *record,
				      const struct unwound *unwound, size_t booked_at)
{
	struct member *member = history_member(history, record->pid, record->tid);
	struct stack_entry *frames = reallocate(NULL, unwound->depth, sizeof(*frames));
	timed_stacks *stacks = booked_at == NOT_BOOKED ? &member->blocked : &member->running;
	double time = record->time * 1e-9;

	for (size_t i = 0; i < unwound->depth; i++)
		frames[i] = (struct stack_entry){unwound->symbols[i], unwound->addresses[i]};
	if (member->blocked.count >= BLOCKED_STACK_LIMIT)
		forget_stacks(&member->blocked, BLOCKED_STACK_LIMIT / 2);
	*ARRAY_PUSH(*stacks) =
		(struct timed_stack){time, time, frames, unwound->depth, unwound->complete, booked_at, unwound->openmp};
	member->is_worker |= unwound->openmp.worker_frames > 0;
	member->is_master |= unwound->complete && !unwound->openmp.worker_frames && unwound->openmp.in_region;
	return &stacks->items[stacks->count - 1];
}

void timed_stack_unpack(const struct timed_stack *stack, struct unwound *unwound)
{
	unwound->depth = stack->depth;
	unwound->complete = stack->complete;
	for (size_t i = 0; i < stack->depth; i++) {
		unwound->symbols[i] = stack->frames[i].symbol;
		unwound->addresses[i] = stack->frames[i].address;
	}
}

void history_sort(struct member *member)
{
	SORT_BY_TIME(member->samples);
	SORT_BY_TIME(member->running);
	SORT_BY_TIME(member->blocked);
	ARRAY_FOR_EACH (stack, member->blocked) {
		size_t next = FIRST_FROM(member->samples, stack->time);

		stack->until = next < member->samples.count ? member->samples.items[next].time : INFINITY;
		if (stack + 1 < member->blocked.items + member->blocked.count)
			stack->until = fmin(stack->until, stack[1].time);
	}
}

void history_end_interval(struct history *history, const struct tasks *tasks)
{
	MAP_FOR_EACH (struct member, member, &history->members) {
		const struct task *task = tasks_find(tasks, member->note.tid);
		const struct timed_stack *wait =
			member->blocked.count ? &member->blocked.items[member->blocked.count - 1] : NULL;
		bool still_waits = wait && FIRST_FROM(member->samples, wait->time) == member->samples.count;

		forget_interval(member, still_waits && task && !task->ended);
	}
	history->sample_count = history->thinnings = 0;
	tasks_sweep_notes(tasks, &history->members);
}

static double time_at(const void *items, size_t size, size_t index)
{
	return *(const double *)((const char *)items + index * size);
}

int compare_times(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return (a > b) - (a < b);
}

size_t first_from_time(const void *items, size_t count, size_t size, double time)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (time_at(items, size, middle) < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t nearest_to_time(const void *items, size_t count, size_t size, double time)
{
	size_t next = first_from_time(items, count, size, time);

	if (next == count || (next && time - time_at(items, size, next - 1) < time_at(items, size, next) - time))
		return next - 1;
	return next;
}
