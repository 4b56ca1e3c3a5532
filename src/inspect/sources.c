#include "inspect/sources.h"

#include "base/text.h"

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
	const struct listing *listing;
	const struct module_file *module;
	struct source_file *file;
};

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
	if (state != FILE_MATCHES && file->state != FILE_MISSING) {
		source_text_deinit(&text);
		return;
	}
	source_text_deinit(&file->text);
	file->text = text;
	file->state = state;
	text_replace(&file->path, path);
	file->name = basename(file->path);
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

static void add_row(struct listing *listing, struct source_row row)
{
	*ARRAY_PUSH(listing->rows) = row;
}

static void add_lines(struct listing *listing, const struct section *section, const struct source_text *text, int first,
		      int last)
{
	for (int number = first; number <= last; number++)
		add_row(listing,
			(struct source_row){ROW_LINE, section, number, .text = source_text_line(text, number)});
}

/* Without its text, only the lines that have code are worth a row. */
static void lay_out_section(struct listing *listing, const struct section *section, const struct source_text *text)
{
	int next = MIN(section->lines.items[0]->number, section->declared_at ?: INT_MAX);

	if (listing->rows.count)
		add_row(listing, (struct source_row){.kind = ROW_HEADING, .section = section});
	ARRAY_FOR_EACH (line, section->lines) {
		int number = (*line)->number;

		if (!text->bytes) {
			next = number;
		} else if (number - next > LONGEST_GAP) {
			add_lines(listing, section, text, next, next + CONTEXT_LINES - 1);
			add_row(listing, (struct source_row){.kind = ROW_GAP, .section = section});
			next = number - CONTEXT_LINES;
		}
		add_lines(listing, section, text, next, number);
		(*line)->row = (int)listing->rows.count - 1;
		listing->rows.items[(*line)->row].has_code = true;
		next = number + 1;
	}
}

void sources_read(struct listing *listing, const struct module_file *module)
{
	MAP_FOR_EACH (struct section, section, &listing->sections)
		qsort(section->lines.items, section->lines.count, sizeof(*section->lines.items), by_number);
	MAP_FOR_EACH (const struct section, section, &listing->sections)
		if (section->file->state == FILE_UNSOUGHT)
			find_file(&(struct search){listing, module, section->file});
	/* The function itself, then what was inlined from its author's files, then the rest. */
	for (int pass = 0; pass < 3; pass++)
		MAP_FOR_EACH (const struct section, section, &listing->sections)
			if (pass == (section->inlined ? 1 + section->file->of_system : 0))
				lay_out_section(listing, section, &section->file->text);
}
