#include "inspect/parallel_lines.h"

#include "model/loops.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SOUGHT_LIMIT 2000

void parallel_lines_deinit(struct parallel_lines *lines)
{
	inspection_end(lines->inspection);
	MAP_FOR_EACH (char *, line, &lines->lines)
		free(*line);
	map_clear(&lines->lines);
	*lines = (struct parallel_lines){0};
}

static char *key_of(const struct parallel_row *row)
{
	return string_format("%d %" PRIx64 " %s", row->kind, row->offset,
			     *row->file->build_id ? row->file->build_id : row->file->path);
}

static char *line_of_loop(const struct listing *listing, const struct step *step)
{
	const struct listed_loop *loop = step->loop == NOWHERE ? NULL : &listing->loops.items[step->loop];

	return loop && loop->file ? string_format("%s:%d", loop->file->name, loop->line) : NULL;
}

/* A compiler declares a region's body at its pragma. */
static char *line_of_declaration(const struct step *entry)
{
	const struct section *section = entry->lines.count ? entry->lines.items[0]->section : NULL;

	return section && section->declared_at ? string_format("%s:%d", section->file->name, section->declared_at)
					       : NULL;
}

static char *line_in(const struct listing *listing, enum parallel_kind kind, uint64_t offset)
{
	ARRAY_FOR_EACH (step, listing->steps) {
		if (offset - step->offset >= step->operation.size)
			continue;
		if (kind == PARALLEL_SERIAL_LOOP)
			return line_of_loop(listing, step);
		if (kind == PARALLEL_REGION)
			return line_of_declaration(step);
		return step_own_line(step) ? code_line_name(step_own_line(step)) : NULL;
	}
	return NULL;
}

bool parallel_lines_seek(struct parallel_lines *lines, struct inspector *inspector, const struct profile *profile)
{
	if (lines->inspection && !inspection_listing(lines->inspection))
		return true;
	if (lines->inspection)
		*lines->awaited = line_in(inspection_listing(lines->inspection), lines->kind, lines->offset);
	inspection_end(lines->inspection);
	lines->inspection = NULL;

	AUTO_FREE const struct parallel_row **rows = parallel_rows_in_order(profile);
	for (const struct parallel_row **at = rows; *at && map_count(&lines->lines) < SOUGHT_LIMIT; at++) {
		const struct parallel_row *row = *at;
		AUTO_FREE char *key = key_of(row);

		if (row->line || *row->file->path == '[' || row->kind == PARALLEL_SERIAL_CODE ||
		    map_find(&lines->lines, key, strlen(key)))
			continue;
		lines->awaited = map_obtain(&lines->lines, key, strlen(key), sizeof(char *));
		lines->kind = row->kind;
		lines->offset = row->offset;
		lines->inspection = inspection_of_loop(
			inspector, profile, &(struct loop){row->function, row->module, row->file, row->offset});
		return true;
	}
	return false;
}

void parallel_lines_give(const struct parallel_lines *lines, struct profile *profile)
{
	MAP_FOR_EACH (struct parallel_row, row, &profile->parallel_rows) {
		AUTO_FREE char *key = row->line ? NULL : key_of(row);
		char *const *line = key ? map_find(&lines->lines, key, strlen(key)) : NULL;

		if (line && *line)
			row->line = string_copy(*line);
	}
}
