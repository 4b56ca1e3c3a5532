#include "collectors/openmp/timeline.h"

#include <math.h>

#define JITTER 0.25 /* of a period: a shorter gap is none */
#define STEP_LIMIT 256
#define SHORTEST_STEP_SECONDS 1e-3
/* With no stack to go by, a master that sleeps in a shorter pause of parallel work is taken to be at a barrier. */
#define LULL_SECONDS 0.01
#define STEADY_SAMPLES 4 /* on each side of a gap */

struct gap {
	double start, end;
	struct doing before, after;
	double doubt, unseen; /* the shares that a master may have spent at a barrier, and probably has */
};

struct cutting {
	struct member *member;
	const work_marks *marks;
	double from, to;
	double period;			  /* the mean */
	double asleep_share, awake_share; /* of each second of a gap */
	double unseen_share;		  /* likewise: what queueing in regions that left no sample would fill */
	piece_list pieces;
};

static bool follows_closely(const struct timed_sample *sample)
{
	return sample[0].time - sample[-1].time < (1 + 2 * JITTER) * sample->seconds &&
	       sample[0].doing.activity == sample[-1].doing.activity;
}

void work_marks_add(work_marks *marks, const struct member *member)
{
	ARRAY_FOR_EACH (sample, member->samples) {
		size_t index = sample - member->samples.items;

		if (sample->doing.activity == ACTIVITY_PARALLEL)
			*ARRAY_PUSH(*marks) =
				(struct work_mark){sample->time, sample->seconds, member, sample->doing.region,
						   index && index + 1 < member->samples.count &&
							   follows_closely(sample) && follows_closely(sample + 1)};
	}
}

const struct work_mark *others_working(const work_marks *marks, const struct member *member, double time)
{
	size_t after = FIRST_FROM(*marks, time), before = after;

	while (before || after < marks->count) {
		bool earlier = after == marks->count ||
			       (before && time - marks->items[before - 1].time < marks->items[after].time - time);
		const struct work_mark *mark = &marks->items[earlier ? --before : after++];

		if (fabs(mark->time - time) > mark->period)
			break;
		if (mark->member != member)
			return mark;
	}
	return NULL;
}

/* The one before the sample of this index, which may be their count. */
static struct gap gap_at(const struct cutting *cutting, size_t index)
{
	const struct member *member = cutting->member;
	const struct timed_sample *before = index ? &member->samples.items[index - 1] : NULL;
	const struct timed_sample *after = index < member->samples.count ? &member->samples.items[index] : NULL;
	struct gap gap = {.start = before ? fmax(cutting->from, before->time + before->seconds / 2) : cutting->from,
			  .end = after ? fmin(cutting->to, after->time - after->seconds / 2) : cutting->to,
			  .before = before ? before->doing : member->last};

	gap.after = after ? after->doing : gap.before;
	if (!before && after && !gap.before.activity)
		gap.before = gap.after;
	if (gap.end - gap.start < (after ? JITTER * after->seconds : 0))
		gap.end = gap.start;
	return gap;
}

static struct doing decided(const struct cutting *cutting, struct doing doing, double time)
{
	if (doing.activity != ACTIVITY_UNKNOWN)
		return doing;
	if (cutting->member->is_worker)
		return (struct doing){ACTIVITY_FREE};
	if (others_working(cutting->marks, cutting->member, time))
		return (struct doing){ACTIVITY_PARALLEL};
	return (struct doing){ACTIVITY_SERIAL, .place = doing.place};
}

/*
 * On busy CPUs, a region that is too short for any sample can take long, because each thread that is woken has to
 * queue. So a gap is like the samples beside it only if nothing else was seen far around.
 */
static bool is_in_steady_phase(const struct cutting *cutting, size_t index)
{
	const struct member *member = cutting->member;

	if (index < STEADY_SAMPLES || index + STEADY_SAMPLES > member->samples.count)
		return false;
	const struct timed_sample *first = &member->samples.items[index - STEADY_SAMPLES];
	const struct timed_sample *last = &member->samples.items[index + STEADY_SAMPLES - 1];
	enum activity activity = first->doing.activity;

	for (const struct timed_sample *sample = first; sample <= last; sample++)
		if (sample->doing.activity != activity)
			return false;
	for (size_t i = FIRST_FROM(member->blocked, first->time); i < FIRST_FROM(member->blocked, last->time); i++)
		if (member->blocked.items[i].doing.activity != activity)
			return false;
	return activity == ACTIVITY_PARALLEL ||
	       FIRST_FROM(*cutting->marks, first->time) == FIRST_FROM(*cutting->marks, last->time);
}

/* That of this very sleep, or else the nearest from one in which the others did as they do now. */
static const struct timed_stack *stack_asleep(const struct member *member, struct gap gap, double time, bool amid_work,
					      bool *is_own)
{
	const struct timed_stack *stacks = member->blocked.items, *nearest = NEAREST(member->blocked, time);
	size_t next = FIRST_FROM(member->blocked, time), count = member->blocked.count;

	*is_own = true;
	if (next && stacks[next - 1].until >= time)
		return &stacks[next - 1];
	if (next < count && stacks[next].time <= gap.end)
		return &stacks[next];
	*is_own = false;
	for (size_t step = 0; nearest && step < STEP_LIMIT; step++) {
		size_t index = (nearest - stacks) + (step % 2 ? (step + 1) / 2 : -(step / 2));

		if (index < count && stacks[index].amid_work == amid_work)
			return &stacks[index];
	}
	return NULL;
}

/* Whether no thread worked in a region for a long while around the time. */
static bool is_in_lull(const struct cutting *cutting, double time)
{
	const work_marks *marks = cutting->marks;
	size_t next = FIRST_FROM(*marks, time);
	const struct work_mark *before = next ? &marks->items[next - 1] : NULL;
	const struct work_mark *after = next < marks->count ? &marks->items[next] : NULL;

	return (after ? after->time - after->period : cutting->to) -
		       (before ? before->time + before->period : cutting->from) >
	       LULL_SECONDS;
}

static struct piece sleep_at(const struct cutting *cutting, struct gap gap, double time, double seconds)
{
	const struct member *member = cutting->member;
	bool amid_work = others_working(cutting->marks, member, time), is_own;
	const struct timed_stack *stack = stack_asleep(member, gap, time, amid_work, &is_own);
	bool in_lull = !amid_work && is_in_lull(cutting, time);
	bool within_serial_code =
		in_lull && gap.before.activity == ACTIVITY_SERIAL && gap.after.activity == ACTIVITY_SERIAL;
	struct piece piece = {time, seconds, .asleep = true};

	if (stack && (is_own || !within_serial_code))
		piece.doing = decided(cutting, stack->doing, time);
	else
		piece.doing.activity = member->is_worker ? ACTIVITY_FREE : in_lull ? ACTIVITY_SERIAL : ACTIVITY_BARRIER;
	piece.doubt = is_own || amid_work || member->is_worker || within_serial_code ? 0 : seconds / 2;
	piece.is_seen = is_own;
	return piece;
}

/* In the kernel, or kept from a CPU: it goes on with what it did at the nearer sample. */
static struct piece delay_at(const struct cutting *cutting, struct gap gap, double time, double seconds)
{
	bool early = time - gap.start < gap.end - time;
	struct doing nearer = early ? gap.before : gap.after, farther = early ? gap.after : gap.before;

	/* Serial code has ended before any work in the gap, or begins only after all of it. */
	if (nearer.activity == ACTIVITY_SERIAL && farther.activity != ACTIVITY_SERIAL &&
	    FIRST_FROM(*cutting->marks, time) != FIRST_FROM(*cutting->marks, early ? gap.start : gap.end))
		nearer = early ? farther : (struct doing){ACTIVITY_BARRIER};
	/* Among short regions, the delay may have come at a barrier that no sample saw. */
	bool may_be_parallel = nearer.activity == ACTIVITY_SERIAL &&
			       (nearer.activity != farther.activity || !is_in_lull(cutting, time));
	double doubt = may_be_parallel ? seconds : nearer.activity == farther.activity ? 0 : seconds / 2;

	return (struct piece){time, seconds, decided(cutting, nearer, time), .doubt = doubt};
}

static void add_gap_piece(struct cutting *cutting, struct gap gap, struct piece piece)
{
	bool is_serial = piece.doing.activity == ACTIVITY_SERIAL;
	double at_barrier = is_serial && !piece.is_seen ? gap.unseen * piece.seconds : 0;

	if (!(piece.seconds > 0))
		return;
	if (!piece.is_seen && (is_serial || piece.doing.activity == ACTIVITY_PARALLEL))
		piece.doubt = fmax(piece.doubt, gap.doubt * piece.seconds) - at_barrier;
	/* Serial code is kept from its CPU too, perhaps for as long as it ran. */
	piece.doubt = fmax(piece.doubt, at_barrier * fmin(1, cutting->period / (gap.end - gap.start)));
	piece.seconds -= at_barrier;
	*ARRAY_PUSH(cutting->pieces) = piece;
	if (at_barrier > 0)
		*ARRAY_PUSH(cutting->pieces) =
			(struct piece){piece.time, at_barrier, {ACTIVITY_BARRIER}, .is_minor = true};
}

static void cut_gap(struct cutting *cutting, size_t index)
{
	struct gap gap = gap_at(cutting, index);
	double length = gap.end - gap.start;
	int steps = length > 0 ? (int)fmin(STEP_LIMIT, ceil(length / SHORTEST_STEP_SECONDS)) : 0;

	if (steps && !cutting->member->is_worker) {
		gap.doubt = fmin(1, 2 * cutting->unseen_share); /* it may be wrong by as much again */
		gap.unseen = is_in_steady_phase(cutting, index) ? 0 : cutting->unseen_share;
	}
	for (int i = 0; i < steps; i++) {
		double time = gap.start + (i + 0.5) * length / steps;
		struct piece sleep = sleep_at(cutting, gap, time, cutting->asleep_share * length / steps);
		struct piece delay = delay_at(cutting, gap, time, cutting->awake_share * length / steps);

		sleep.variance = i ? 0 : pow(cutting->asleep_share * cutting->period, 2); /* of the gap's ends */
		sleep.is_minor = sleep.seconds < delay.seconds;
		delay.is_minor = !sleep.is_minor;
		add_gap_piece(cutting, gap, sleep);
		add_gap_piece(cutting, gap, delay);
	}
}

/* Samples that have borrowed one stack are right or wrong together. */
static void cut_sample(struct cutting *cutting, const struct timed_sample *sample, double scale)
{
	double seconds = scale * sample->seconds;
	double together = sample->stack && sample->stack->is_doubtful ? sample->stack->borrowers : 1;

	*ARRAY_PUSH(cutting->pieces) =
		(struct piece){sample->time, seconds, decided(cutting, sample->doing, sample->time), sample,
			       .variance = seconds * seconds * together};
}

piece_list timeline_of(struct member *member, const struct task *task, const work_marks *marks,
		       struct crowding crowding)
{
	struct cutting cutting = {member, marks, task->reported_up_to.at, task->latest.at};
	double elapsed = fmax(0, cutting.to - cutting.from), sampled = 0, gaps = 0;

	ARRAY_FOR_EACH (stack, member->blocked)
		stack->amid_work = others_working(marks, member, stack->time);
	ARRAY_FOR_EACH (sample, member->samples)
		sampled += sample->seconds;
	for (size_t i = 0; i <= member->samples.count; i++) {
		struct gap gap = gap_at(&cutting, i);

		gaps += gap.end - gap.start;
	}
	double unsampled = gaps > 0 ? fmax(0, elapsed - sampled) : 0;
	double asleep = fmax(0, fmin(unsampled, elapsed - TASK_GROWTH(task, run) - TASK_GROWTH(task, wait)));
	cutting.period = member->samples.count ? sampled / (double)member->samples.count : 0;
	cutting.asleep_share = gaps > 0 ? asleep / gaps : 0;
	cutting.awake_share = gaps > 0 ? (unsampled - asleep) / gaps : 0;
	cutting.unseen_share = unsampled > 0 ? crowding.unseen_turns * fmin(1, crowding.queued / unsampled) : 0;
	for (size_t i = 0; i <= member->samples.count; i++) {
		cut_gap(&cutting, i);
		if (i < member->samples.count)
			cut_sample(&cutting, &member->samples.items[i], (elapsed - unsampled) / sampled);
	}
	if (member->samples.count)
		member->last = member->samples.items[member->samples.count - 1].doing;
	return cutting.pieces;
}
