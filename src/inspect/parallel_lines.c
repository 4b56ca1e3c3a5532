#include "inspect/parallel_lines.h"

#include "base/text.h"
#include "inspect/text/directives.h"
#include "model/loops.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SOUGHT_LIMIT 2000
#define NEAR_LINES 2

void parallel_lines_deinit(struct parallel_lines *lines)
{
	inspection_end(lines->inspection);
	MAP_FOR_EACH (struct parallel_source, source, &lines->lines) {
		free(source->line);
		free(source->lock);
	}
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

static const struct source_text *text_of(const struct section *section)
{
	static const struct source_text none;

	return section->file->state == FILE_MATCHES ? &section->file->text : &none;
}

static char *line_name(const struct section *section, int number)
{
	return string_format("%s:%d", section->file->name, number);
}

/* A compiler declares a region's body at its pragma. */
static char *line_of_declaration(const struct step *entry)
{
	const struct section *section = entry->lines.count ? entry->lines.items[0]->section : NULL;

	return section && section->declared_at
		       ? line_name(section, directive_first_line(text_of(section), section->declared_at))
		       : NULL;
}

static int last_line_of(const struct section *section)
{
	int last = 0;

	ARRAY_FOR_EACH (line, section->lines)
		last = MAX(last, (*line)->number);
	return last;
}

/* GCC may leave the call with the line of whatever came before it, even one that was inlined. */
static struct parallel_source source_of_wait(const struct step *call, enum parallel_kind kind)
{
	const struct code_line *own = step_own_line(call);

	for (size_t level = call->lines.count; kind != PARALLEL_LOCK && level--;) {
		const struct code_line *line = call->lines.items[level];
		const struct source_text *text = text_of(line->section);
		int number = directive_near(text, parallel_kind_key(kind), line->number, line->number - NEAR_LINES,
					    line->number + NEAR_LINES);

		if (number)
			return (struct parallel_source){line_name(line->section, number), lock_named_at(text, number)};
	}
	if (!own)
		return (struct parallel_source){0};
	/* Threads also wait for their turn where they fetch iterations, and a loop has only one such section. */
	const struct section *section = call->lines.items[0]->section;
	int ordered = kind == PARALLEL_ORDERED ? directive_near(text_of(section), "ordered", section->declared_at,
								section->declared_at, last_line_of(section))
					       : 0;
	if (ordered)
		return (struct parallel_source){line_name(section, ordered)};
	return (struct parallel_source){code_line_name(own), lock_named_at(text_of(own->section), own->number)};
}

static struct parallel_source source_in(const struct listing *listing, enum parallel_kind kind, uint64_t offset)
{
	ARRAY_FOR_EACH (step, listing->steps) {
		if (offset - step->offset >= step->operation.size)
			continue;
		if (kind == PARALLEL_SERIAL_LOOP)
			return (struct parallel_source){line_of_loop(listing, step)};
		if (kind == PARALLEL_REGION)
			return (struct parallel_source){line_of_declaration(step)};
		return source_of_wait(step, kind);
	}
	return (struct parallel_source){0};
}

bool parallel_lines_seek(struct parallel_lines *lines, struct inspector *inspector, const struct profile *profile)
{
	if (lines->inspection && !inspection_listing(lines->inspection))
		return true;
	if (lines->inspection)
		*lines->awaited = source_in(inspection_listing(lines->inspection), lines->kind, lines->offset);
	inspection_end(lines->inspection);
	lines->inspection = NULL;

	AUTO_FREE const struct parallel_row **rows = parallel_rows_in_order(profile);
	for (const struct parallel_row **at = rows; *at && map_count(&lines->lines) < SOUGHT_LIMIT; at++) {
		const struct parallel_row *row = *at;
		AUTO_FREE char *key = key_of(row);

		if (row->line || *row->file->path == '[' || row->kind == PARALLEL_SERIAL_CODE ||
		    map_find(&lines->lines, key, strlen(key)))
			continue;
		lines->awaited = map_obtain(&lines->lines, key, strlen(key), sizeof(*lines->awaited));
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
		const struct parallel_source *source = key ? map_find(&lines->lines, key, strlen(key)) : NULL;

		if (!source)
			continue;
		text_replace(&row->line, source->line);
		text_replace(&row->lock, source->lock);
	}
}
