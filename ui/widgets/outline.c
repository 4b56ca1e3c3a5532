#include "ui/widgets/outline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Until the user says otherwise, a branch is unfolded if it leads on to this share of the tree. */
#define NOTABLE_SHARE 0.04
#define WIDTH_FOR_DOUBLE_INDENT 120
/* The indent starts again after so many levels, behind their number. */
#define LEVELS_IN_INDENT 20

static void drop_lines(struct outline *outline)
{
	ARRAY_FOR_EACH (line, outline->lines) {
		free(line->text);
		tally_deinit(&line->tally);
	}
	outline->lines.count = 0;
	call_tree_deinit(&outline->tree);
}

void outline_deinit(struct outline *outline)
{
	drop_lines(outline);
	free(outline->lines.items);
	map_clear(&outline->choices);
	table_deinit(&outline->table);
	*outline = (struct outline){0};
}

/* FNV-1a, with the text's end. */
static uint64_t hash_on(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	while (*text++);
	return hash;
}

/* keys[depth] holds the key of the last call at that depth, so the calls must come in their order. */
static uint64_t next_key(uint64_t *keys, const struct call *call)
{
	uint64_t above = call->depth ? keys[call->depth - 1] : 1;

	return keys[call->depth] = hash_on(hash_on(above, call->function->name), call->function->module);
}

/* For each call, how many before it match the filter; and at the end, how many do in all. */
static size_t *count_matches(const struct outline *outline)
{
	const struct call_tree *tree = &outline->tree;
	size_t *before = allocate((tree->calls.count + 1) * sizeof(*before));

	for (size_t i = 0; i < tree->calls.count; i++) {
		const struct function *function = tree->calls.items[i].function;

		before[i + 1] = before[i] + table_filter_passes(&outline->table, function->name, function->module);
	}
	return before;
}

static char *line_text(const struct outline_line *line, const char *name, int width)
{
	const struct call *call = line->call;
	int level = (int)(call->depth % LEVELS_IN_INDENT), passed = (int)call->depth - level;
	const char *mark = call->size == 1 ? " " : line->unfolded ? glyph("▾", "-") : glyph("▸", "+");
	char number[16] = "";

	if (passed)
		snprintf(number, sizeof(number), "%d%s ", passed, glyph("»", ">"));
	return string_format("%s%*s%s %s", number, level * (width < WIDTH_FOR_DOUBLE_INDENT ? 1 : 2), "", mark, name);
}

static void add_line(struct outline *outline, const struct scene *scene, const struct call *call, uint64_t key,
		     bool unfolded)
{
	struct outline_line *line = ARRAY_PUSH(outline->lines);
	double others = 1 - call->seconds / outline->all_seconds;
	double variance = call->samples > 0 ? call->seconds * call->seconds * fmax(0, others) / call->samples : 0;

	*line = (struct outline_line){call, key, .unfolded = unfolded && call->size > 1};
	line->text = line_text(line, scene_name(scene, call->function->name), outline->table.needs.width);
	tally_add(&line->tally, Q_CPU_TIME,
		  (struct amount){.sum = call->seconds, .variance = variance, .source = SOURCE_SAMPLED});
}

/* With a filter, the lines are the ways to each match and whatever hangs from one. */
static void list_lines(struct outline *outline, const struct scene *scene)
{
	const struct call_tree *tree = &outline->tree;
	AUTO_FREE size_t *matches = count_matches(outline);
	uint64_t keys[STACK_DEPTH_LIMIT + 1];
	size_t end_of_match = 0;

	for (size_t i = 0; i < tree->calls.count;) {
		const struct call *call = &tree->calls.items[i];
		size_t end = i + call->size;
		bool leads_to_match = *outline->table.filter && matches[end] > matches[i + 1];
		bool notable = call->size > 1 && call[1].seconds >= NOTABLE_SHARE * tree->seconds;
		uint64_t key = next_key(keys, call);
		const bool *choice = map_find(&outline->choices, &key, sizeof(key));

		if (matches[i + 1] > matches[i] && end > end_of_match)
			end_of_match = end;
		bool shown = leads_to_match || i < end_of_match;
		bool unfolded = shown && (choice ? *choice : notable || leads_to_match);
		if (shown)
			add_line(outline, scene, call, key, unfolded);
		i = unfolded ? i + 1 : end;
	}
}

void outline_fill(struct outline *outline, const struct scene *scene, struct call_tree tree)
{
	drop_lines(outline);
	outline->tree = tree;
	outline->all_seconds = tally_sum(&scene->shown->total, Q_CPU_TIME);
	list_lines(outline, scene);
	ARRAY_FOR_EACH (line, outline->lines)
		table_add(&outline->table, (struct row){.tally = &line->tally,
							.item = line,
							.key = line->key,
							.name = line->text,
							.aside = line->call->function->module});
	outline->table.unfiltered_count = (int)tree.calls.count;
}

const struct outline_line *outline_selection(const struct outline *outline)
{
	const struct row *row = table_selection(&outline->table);

	return row ? row->item : NULL;
}

static void choose(struct outline *outline, uint64_t key, bool unfolded)
{
	*(bool *)map_obtain(&outline->choices, &key, sizeof(key), sizeof(bool)) = unfolded;
}

static void unfold(struct outline *outline, bool unfolded)
{
	choose(outline, outline_selection(outline)->key, unfolded);
	table_select(&outline->table, outline->table.selected);
	outline->table.version = 0;
}

static void unfold_all_below(struct outline *outline, bool unfolded)
{
	const struct outline_line *line = outline_selection(outline);
	uint64_t keys[STACK_DEPTH_LIMIT + 1];

	keys[line->call->depth] = line->key;
	for (size_t i = 1; i < line->call->size; i++)
		if (line->call[i].size > 1)
			choose(outline, next_key(keys, &line->call[i]), unfolded);
	unfold(outline, unfolded);
}

static void select_above(struct outline *outline)
{
	const struct outline_line *lines = outline->lines.items;
	int index = outline->table.selected;
	size_t depth = lines[index].call->depth;

	while (depth && lines[index].call->depth >= depth)
		index--;
	table_select(&outline->table, index);
}

void outline_obey(struct outline *outline, enum command command, struct input input)
{
	const struct outline_line *line = outline_selection(outline);

	if (!line)
		return;
	if (command == COMMAND_OPEN)
		unfold(outline, input.key == PRESS_RIGHT || !line->unfolded);
	else if (command == COMMAND_BACK && line->unfolded)
		unfold(outline, false);
	else if (command == COMMAND_BACK)
		select_above(outline);
	else if (command == COMMAND_SORT_LEFT || command == COMMAND_SORT_RIGHT)
		unfold_all_below(outline, command == COMMAND_SORT_RIGHT);
	else
		table_obey(&outline->table, command, input);
}
