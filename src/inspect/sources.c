#include "inspect/sources.h"

#include "base/text.h"
#include "inspect/source_text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SOURCE_SIZE_LIMIT ((off_t)64 << 20)
#define CONTEXT_LINES 3
#define LONGEST_GAP 24	 /* lines without code that are shown in full */
#define LANDMARK_SLACK 1 /* lines; a return type or a template's head may be what is recorded */

static int by_number(const void *first, const void *second)
{
	return (*(struct code_line *const *)first)->number - (*(struct code_line *const *)second)->number;
}

static void add_lines(struct listing *listing, const struct section *section, int first, int last)
{
	for (int number = first; number <= last; number++)
		*ARRAY_PUSH(listing->rows) =
			(struct source_row){.kind = ROW_LINE, .section = section, .number = number};
}

static void lay_out_section(struct listing *listing, struct section *section)
{
	qsort(section->lines.items, section->lines.count, sizeof(*section->lines.items), by_number);
	int next = section->lines.items[0]->number;

	if (section->declared_at)
		next = MIN(next, section->declared_at);
	*ARRAY_PUSH(listing->rows) = (struct source_row){.kind = ROW_HEADING, .section = section};
	ARRAY_FOR_EACH (line, section->lines) {
		int number = (*line)->number;

		if (number - next > LONGEST_GAP) {
			add_lines(listing, section, next, next + CONTEXT_LINES - 1);
			*ARRAY_PUSH(listing->rows) = (struct source_row){.kind = ROW_GAP, .section = section};
			next = number - CONTEXT_LINES;
		}
		add_lines(listing, section, next, number);
		(*line)->row = (int)listing->rows.count - 1;
		listing->rows.items[(*line)->row].has_code = true;
		next = number + 1;
	}
}

/* The function itself, then what was inlined from its author's files, then the rest. */
static void lay_out(struct listing *listing)
{
	for (int turn = 0; turn < 3; turn++)
		MAP_FOR_EACH (struct section, section, &listing->sections)
			if (turn == (section->inlined ? 1 + section->file->of_system : 0))
				lay_out_section(listing, section);
}

/*
 * A name that is nowhere in the file may have been put together by a macro. That is only believed of a file that is
 * still where it was compiled.
 */
static bool has_landmarks(const struct listing *listing, const struct source_file *file, const struct source_text *text,
			  bool moved)
{
	bool any = false, any_in_place = false;

	MAP_FOR_EACH (const struct section, section, &listing->sections) {
		int line = section->declared_at;

		if (section->file != file)
			continue;
		if ((size_t)section->lines.items[section->lines.count - 1]->number > text->lines.count)
			return false;
		if (!section->landmark)
			continue;
		any = true;
		if (source_text_has(text, section->landmark, line, line + LANDMARK_SLACK))
			any_in_place = true;
		else if (!file->of_system && source_text_has(text, section->landmark, 1, INT_MAX))
			return false;
	}
	return any_in_place || !any || !moved;
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

struct search {
	struct listing *listing;
	const struct module_file *module;
	struct source_file *file;
};

static void take_text(const struct search *search, const struct source_text *text, const char *path)
{
	text_replace(&search->file->path, path);
	search->file->name = basename(search->file->path);
	ARRAY_FOR_EACH (row, search->listing->rows) {
		if (row->kind != ROW_LINE || row->section->file != search->file)
			continue;
		free(row->text);
		row->text = source_text_line(text, row->number);
	}
}

/* Keeps the first file that it finds, until it finds one that matches. */
static void try_path(const struct search *search, const struct viewpoint *viewpoint, const char *path, bool moved)
{
	struct source_file *file = search->file;
	struct source_text text;
	struct stat status;

	if (file->state == FILE_MATCHES)
		return;
	AUTO_CLOSE int descriptor = target_file_open(viewpoint, path, SOURCE_SIZE_LIMIT);
	if (descriptor < 0 && errno == EFBIG && file->state == FILE_MISSING)
		file->state = FILE_TOO_LARGE;
	if (descriptor < 0 || fstat(descriptor, &status))
		return;
	source_text_init(&text, descriptor, status.st_size);
	enum file_state state = is_later(status.st_mtim, search->module->status.st_mtim) ? FILE_NEWER : FILE_MATCHES;
	if (!has_landmarks(search->listing, file, &text, moved))
		state = FILE_DIFFERS;
	if (state == FILE_MATCHES || file->state == FILE_MISSING) {
		file->state = state;
		take_text(search, &text, path);
	}
	source_text_deinit(&text);
}

/* A tree that was moved, or built elsewhere, is sought under the current directory and beside the binary. */
static void find_file(const struct search *search)
{
	const struct viewpoint *inside = &search->module->viewpoint, outside = viewpoint_outside(inside);
	const char *recorded = search->file->recorded, *binary = search->module->path;

	search->file->state = FILE_MISSING;
	if (*recorded == '/') {
		try_path(search, inside, recorded, false);
		if (inside->contained)
			try_path(search, &outside, recorded, true);
	}
	/* A file that has changed in its own place is not to be replaced by some older copy. */
	if (search->file->state != FILE_MISSING)
		return;
	for (const char *tail = recorded; *(tail += strspn(tail, "/")); tail = strchrnul(tail, '/')) {
		AUTO_FREE char *beside = string_format("%.*s%s", (int)(basename(binary) - binary), binary, tail);

		try_path(search, &outside, tail, tail != recorded);
		try_path(search, inside, beside, true);
	}
}

void sources_read(struct listing *listing, const struct module_file *module)
{
	lay_out(listing);
	MAP_FOR_EACH (struct section, section, &listing->sections)
		if (section->file->state == FILE_UNSOUGHT)
			find_file(&(struct search){listing, module, section->file});
}
