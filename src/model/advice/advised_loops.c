#include "model/advice/advised_loops.h"

#include "model/advice/loop_advice.h"
#include "model/metrics/metric.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NOTABLE_STRIDE 0.05 /* of the weight of the commonest */

static char *strides_of(const struct loop *loop)
{
	const struct stride *strides = loop->strides;
	struct text_buffer text;
	FILE *stream = text_buffer_open(&text);

	for (int i = 0; i < STRIDE_LIMIT && strides[i].weight > NOTABLE_STRIDE * strides[0].weight; i++) {
		fputs(i ? ", " : "", stream);
		if (strides[i].bytes == STRIDE_NONE)
			fputs("varies", stream);
		else
			fprintf(stream, "%" PRId64, strides[i].bytes);
	}
	return text_buffer_close(&text);
}

/* Advice on a parallel region names a line too, but no loop has that one. */
static bool is_about(const struct advice *advice, const struct loop *hottest)
{
	if (advice->loop)
		return advice->loop == hottest;
	return advice->line && hottest->line && !strcmp(advice->line, hottest->line) &&
	       (!advice->function || !strcmp(advice->function->name, hottest->function));
}

static struct advice advice_about(const struct advice_list *list, const struct loop *hottest)
{
	ARRAY_FOR_EACH (advice, *list)
		if (is_about(advice, hottest))
			return *advice;
	return (struct advice){0};
}

static struct map index_by_part(const struct source_loops *loops)
{
	struct map index = {0};

	ARRAY_FOR_EACH (loop, *loops)
		ARRAY_FOR_EACH (part, loop->parts)
			*(const struct source_loop **)map_obtain(&index, part, sizeof(*part), sizeof(loop)) = loop;
	return index;
}

struct advised_loops advised_loops_of(const struct profile *stretch, const struct profile *run)
{
	struct advised_loops loops = {.shown = source_loops_of(stretch)};

	if (!loops.shown.count)
		return loops;
	if (stretch != run)
		loops.in_run = source_loops_of(run);
	struct map index = index_by_part(&loops.in_run);
	struct advice_list advice = advice_of_run(run);

	ARRAY_FOR_EACH (loop, loops.shown) {
		const struct loop *part = stretch == run ? NULL : profile_find_loop(run, loop->hottest);
		const struct source_loop *const *found = map_find(&index, &part, sizeof(part));
		const struct source_loop *in_run = found ? *found : loop;

		*ARRAY_PUSH(loops.all) =
			(struct advised_loop){loop,
					      in_run,
					      loop_place(in_run->hottest),
					      strides_of(in_run->hottest),
					      advice_about(&advice, in_run->hottest),
					      loop_is_worth_advice(run, in_run) && !loop_is_explained(in_run)};
	}
	free(advice.items);
	map_clear(&index);
	return loops;
}

void advised_loops_deinit(struct advised_loops *loops)
{
	ARRAY_FOR_EACH (loop, loops->all) {
		free(loop->place);
		free(loop->strides);
	}
	free(loops->all.items);
	source_loops_deinit(&loops->shown);
	source_loops_deinit(&loops->in_run);
	*loops = (struct advised_loops){0};
}

struct row advised_loop_row(const struct advised_loop *loop)
{
	const struct loop *hottest = loop->in_run->hottest;

	return (struct row){&loop->loop->tally, hottest->function, hottest->module, .item = loop};
}

const char *reason_for_no_loops(const struct profile *profile)
{
	const struct note *note = profile_find_note(profile, LOOPS_TOPIC);

	if (note)
		return note->text;
	return tally_sum(&profile->total, Q_SAMPLES) > 0 ? "No sample fell in a loop that pftop could find."
							 : "There are no samples, and so no loops.";
}

/* Without stacks, its own time is all that is known. */
struct value loop_time(const struct profile *profile, const struct row *row)
{
	return metric_value(tally_find(row->tally, Q_CALLEE_TIME) ? METRIC_INCLUSIVE_TIME : METRIC_CPU_TIME, profile,
			    row->tally);
}

struct value loop_share(const struct profile *profile, const struct row *row)
{
	return value_percent(loop_time(profile, row), metric_value(METRIC_CPU_TIME, profile, &profile->total),
			     "no CPU time");
}

/* A sum of loops has no more of it than the total does. */
static const struct tally *evidence_of(const struct profile *profile, const struct row *row)
{
	const struct advised_loop *loop = row->item;

	return loop ? &loop->in_run->tally : &profile->total;
}

struct value loop_trip_count(const struct profile *profile, const struct row *row)
{
	return metric_value(METRIC_TRIP_COUNT, profile, evidence_of(profile, row));
}

struct value loop_line_use(const struct profile *profile, const struct row *row)
{
	return metric_value(METRIC_LINE_USE_PERCENT, profile, evidence_of(profile, row));
}

/* A stretch has its part of the whole run's. */
struct value loop_gain(const struct profile *profile, const struct row *row)
{
	const struct advised_loop *loop = row->item;

	(void)profile;
	if (!loop || !loop->advice.kind)
		return value_missing("it has no advice");
	return value_scale(loop->advice.gain, loop_seconds(row->tally) / loop_seconds(&loop->in_run->tally));
}

const char *loop_place_text(const struct row *row)
{
	return row->item ? ((const struct advised_loop *)row->item)->place : "";
}

const char *loop_strides_text(const struct row *row)
{
	return row->item ? ((const struct advised_loop *)row->item)->strides : "";
}

const char *loop_cause_text(const struct row *row)
{
	const struct advised_loop *loop = row->item;

	if (loop && loop->advice.kind)
		return loop->advice.cause ?: loop->advice.kind;
	return loop && loop->lacks_traces ? "(not traced)" : "";
}
