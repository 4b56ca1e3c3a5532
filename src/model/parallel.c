#include "model/parallel.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define WAIT_PREFIX "[OpenMP "
#define CLONE_MARK " [clone "
#define SHARE_WORTH_SHOWING 0.005 /* of the elapsed time, for rows other than regions */

const char *parallel_kind_key(enum parallel_kind kind)
{
	static const char *const keys[PARALLEL_KIND_COUNT] = {
		[PARALLEL_REGION] = "parallel",	   [PARALLEL_SERIAL_LOOP] = "serial loop",
		[PARALLEL_SERIAL_CODE] = "serial", [PARALLEL_CRITICAL] = "critical",
		[PARALLEL_LOCK] = "lock",	   [PARALLEL_ORDERED] = "ordered",
	};

	return keys[kind];
}

bool is_openmp_wait(const char *function)
{
	return !strncmp(function, WAIT_PREFIX, strlen(WAIT_PREFIX));
}

static const char *outline_mark(const char *function)
{
	return strstr(function, "._omp_fn.") ?: strstr(function, ".omp_outlined");
}

bool is_outlined_name(const char *function)
{
	return outline_mark(function);
}

char *parallel_function_name(const char *function)
{
	const char *mark = outline_mark(function), *clone = strstr(function, CLONE_MARK);

	if (!mark || mark == function)
		return string_copy(function);
	return string_format("%.*s", (int)((clone && clone < mark ? clone : mark) - function), function);
}

char *parallel_row_title(const struct parallel_row *row, const char *function)
{
	AUTO_FREE char *name = parallel_function_name(function);

	return string_format("%s: %s", name, parallel_kind_key(row->kind));
}

enum quantity parallel_row_measure(const struct parallel_row *row)
{
	if (row->kind == PARALLEL_SERIAL_LOOP || row->kind == PARALLEL_SERIAL_CODE)
		return Q_SERIAL_TIME;
	return row->kind == PARALLEL_REGION ? Q_PARALLEL_TIME : Q_OPENMP_LOCK_TIME;
}

char *parallel_row_place(const struct parallel_row *row)
{
	if (row->kind == PARALLEL_SERIAL_CODE)
		return string_copy(row->module);
	return row->line ? string_copy(row->line) : string_format("%s+0x%" PRIx64, row->module, row->offset);
}

struct parallel_row *profile_parallel_row(struct profile *profile, const struct parallel_row *like)
{
	AUTO_FREE char *names = string_format("%d %" PRIx64 " %s %s %s", like->kind, like->offset, like->file->build_id,
					      like->file->path, like->function);
	AUTO_FREE char *key = text_clean(names);
	struct parallel_row *row = map_obtain(&profile->parallel_rows, key, strlen(key), sizeof(*row));

	if (!row->function)
		*row = (struct parallel_row){like->kind, text_clean(like->function), text_clean(like->module),
					     profile_module(profile, like->file->path, like->file->build_id),
					     like->offset};
	return row;
}

void parallel_rows_clear(struct profile *profile)
{
	MAP_FOR_EACH (struct parallel_row, row, &profile->parallel_rows) {
		free(row->function);
		free(row->module);
		free(row->line);
		free(row->lock);
		tally_deinit(&row->tally);
	}
	map_clear(&profile->parallel_rows);
}

void parallel_rows_merge(struct profile *into, const struct profile *from)
{
	MAP_FOR_EACH (const struct parallel_row, theirs, &from->parallel_rows) {
		struct parallel_row *ours = profile_parallel_row(into, theirs);

		if (!ours->line)
			text_replace(&ours->line, theirs->line);
		if (!ours->lock)
			text_replace(&ours->lock, theirs->lock);
		tally_merge(&ours->tally, &theirs->tally, MERGE_IN_SEQUENCE);
	}
}

struct value parallel_elapsed(const struct profile *profile, const struct tally *row, struct value summed)
{
	const struct tally *whole = tally_find(row, Q_OPENMP_TIME) ? row : &profile->total;
	double span = tally_sum(whole, Q_OPENMP_TIME), real = tally_sum(whole, Q_REAL_TIME);

	return real > 0 && span > real ? value_scale(summed, real / span) : summed;
}

double parallel_team_size(const struct tally *row)
{
	double elapsed = tally_sum(row, Q_PARALLEL_TIME);

	return elapsed > 0 ? tally_sum(row, Q_TEAM_TIME) / elapsed : 0;
}

static double seconds_of(const struct parallel_row *row)
{
	return tally_sum(&row->tally, parallel_row_measure(row));
}

static int longer_first(const void *first, const void *second)
{
	const struct parallel_row *a = *(struct parallel_row *const *)first, *b = *(struct parallel_row *const *)second;

	return (seconds_of(a) < seconds_of(b)) - (seconds_of(a) > seconds_of(b))
		       ?: strcmp(a->function, b->function) ?: (a->offset > b->offset) - (a->offset < b->offset);
}

const struct parallel_row **parallel_rows_in_order(const struct profile *profile)
{
	const struct parallel_row **rows = allocate((map_count(&profile->parallel_rows) + 1) * sizeof(*rows));
	double least = SHARE_WORTH_SHOWING * tally_sum(&profile->total, Q_OPENMP_TIME);
	size_t count = 0;

	MAP_FOR_EACH (const struct parallel_row, row, &profile->parallel_rows)
		if (row->kind == PARALLEL_REGION || seconds_of(row) >= least)
			rows[count++] = row;
	qsort(rows, count, sizeof(*rows), longer_first);
	return rows;
}
