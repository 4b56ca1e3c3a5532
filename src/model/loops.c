#include "model/loops.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NEGLIGIBLE_SECONDS 1e-9

static char *key_of(const struct loop *loop)
{
	AUTO_FREE char *key = string_format("%" PRIx64 " %s %s %s", loop->offset, loop->file->build_id,
					    loop->file->path, loop->function);

	return text_clean(key);
}

struct loop *profile_loop(struct profile *profile, const struct loop *like)
{
	AUTO_FREE char *key = key_of(like);
	struct loop *loop = map_obtain(&profile->loops, key, strlen(key), sizeof(*loop));

	if (!loop->function)
		*loop = (struct loop){.function = text_clean(like->function),
				      .module = text_clean(like->module),
				      .file = profile_module(profile, like->file->path, like->file->build_id),
				      .offset = like->offset,
				      .address = like->address,
				      .outer = like->outer,
				      .depth = like->depth,
				      .innermost = like->innermost};
	return loop;
}

const struct loop *profile_find_loop(const struct profile *profile, const struct loop *like)
{
	AUTO_FREE char *key = key_of(like);

	return map_find(&profile->loops, key, strlen(key));
}

void loop_add_stride(struct stride *strides, struct stride stride)
{
	int at = 0;

	while (at < STRIDE_LIMIT - 1 && strides[at].weight > 0 && strides[at].bytes != stride.bytes)
		at++;
	if (!(stride.weight > 0) || (strides[at].bytes != stride.bytes && strides[at].weight > stride.weight))
		return;
	stride.weight += strides[at].bytes == stride.bytes ? strides[at].weight : 0;
	for (; at && strides[at - 1].weight < stride.weight; at--)
		strides[at] = strides[at - 1];
	strides[at] = stride;
}

double loop_seconds(const struct tally *row)
{
	return tally_sum(row, Q_CPU_TIME) + tally_sum(row, Q_CALLEE_TIME);
}

static void remove_loop(struct profile *profile, struct loop *loop)
{
	free(loop->function);
	free(loop->module);
	free(loop->line);
	free(loop->flags.text);
	loop_evidence_deinit(&loop->evidence);
	tally_deinit(&loop->tally);
	map_remove(&profile->loops, loop);
}

void loops_clear(struct profile *profile)
{
	MAP_FOR_EACH (struct loop, loop, &profile->loops)
		remove_loop(profile, loop);
}

void loops_merge(struct profile *into, const struct profile *from)
{
	MAP_FOR_EACH (const struct loop, theirs, &from->loops) {
		struct loop *ours = profile_loop(into, theirs);

		if (!ours->line)
			text_replace(&ours->line, theirs->line);
		build_flags_merge(&ours->flags, &theirs->flags);
		loop_evidence_merge(&ours->evidence, &theirs->evidence);
		tally_merge(&ours->tally, &theirs->tally, MERGE_IN_SEQUENCE);
		for (int i = 0; i < STRIDE_LIMIT; i++)
			loop_add_stride(ours->strides, theirs->strides[i]);
	}
}

static int compare_places(const struct loop *a, const struct loop *b)
{
	return strcmp(a->module, b->module) ?: strcmp(a->function, b->function) ?: (a->offset > b->offset) - (a->offset < b->offset);
}

static int compare_seconds(const struct tally *a, const struct tally *b)
{
	return (loop_seconds(a) < loop_seconds(b)) - (loop_seconds(a) > loop_seconds(b));
}

static int hotter_row_first(const void *first, const void *second)
{
	const struct loop *a = *(struct loop *const *)first, *b = *(struct loop *const *)second;

	return compare_seconds(&a->tally, &b->tally) ?: compare_places(a, b);
}

/* To free. */
static struct loop **rows_by_seconds(const struct profile *profile)
{
	struct loop **rows = allocate((map_count(&profile->loops) + 1) * sizeof(*rows));
	size_t count = 0;

	MAP_FOR_EACH (struct loop, loop, &profile->loops)
		rows[count++] = loop;
	qsort(rows, count, sizeof(*rows), hotter_row_first);
	return rows;
}

void loops_prune(struct profile *profile)
{
	if (map_count(&profile->loops) <= LOOP_ROW_LIMIT)
		return;
	AUTO_FREE struct loop **rows = rows_by_seconds(profile);
	for (struct loop **at = rows + LOOP_ROW_LIMIT / 2; *at; at++)
		remove_loop(profile, *at);
}

char *loop_place(const struct loop *loop)
{
	return loop->line ? string_copy(loop->line) : string_format("0x%" PRIx64, loop->address);
}

/* A remainder's few iterations would say nothing of the vector loop's. Ranks may have the same loop in several files.
 */
static void add_part(struct source_loop *loop, const struct loop *part)
{
	struct tally figures = {0};

	loop->hottest = loop->hottest ?: part;
	*ARRAY_PUSH(loop->parts) = part;
	tally_merge(&figures, &part->tally, MERGE_IN_SEQUENCE);
	if (part->offset != loop->hottest->offset)
		tally_remove(&figures, QUANTITY_BIT(Q_LOOP_ITERATIONS) | QUANTITY_BIT(Q_LOOP_ENTRIES));
	tally_merge(&loop->tally, &figures, MERGE_IN_SEQUENCE);
	tally_deinit(&figures);
}

static int hotter_loop_first(const void *first, const void *second)
{
	const struct source_loop *a = first, *b = second;

	return compare_seconds(&a->tally, &b->tally) ?: compare_places(a->hottest, b->hottest);
}

struct source_loops source_loops_of(const struct profile *profile)
{
	AUTO_FREE struct loop **rows = rows_by_seconds(profile);
	struct source_loops loops = {0};
	struct map by_place = {0};

	for (struct loop **at = rows; *at && loop_seconds(&(*at)->tally) > NEGLIGIBLE_SECONDS; at++) {
		AUTO_FREE char *place = loop_place(*at);
		AUTO_FREE char *key = string_format("%s\n%s\n%s", (*at)->module, (*at)->function, place);

		add_part(map_obtain(&by_place, key, strlen(key), sizeof(struct source_loop)), *at);
	}
	MAP_FOR_EACH (const struct source_loop, loop, &by_place)
		*ARRAY_PUSH(loops) = *loop;
	map_clear(&by_place);
	if (loops.count)
		qsort(loops.items, loops.count, sizeof(*loops.items), hotter_loop_first);
	return loops;
}

void source_loops_deinit(struct source_loops *loops)
{
	ARRAY_FOR_EACH (loop, *loops) {
		free(loop->parts.items);
		tally_deinit(&loop->tally);
	}
	free(loops->items);
	*loops = (struct source_loops){0};
}
