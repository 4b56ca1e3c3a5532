#include "report/diff/tables.h"

#include "model/events.h"
#include "report/text/cells.h"
#include "report/text/names.h"
#include "report/text/prose.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ROW_LIMIT 15
#define WORD_WIDTH 5
#define NAME_WIDTH 34 /* what the columns and the word leave of the report's width */
/* From here on a rise reads better as a factor. */
#define LARGE_PERCENT 900
/* A row with less of the CPU time than this in both runs is not worth a line of its own. */
#define NOTABLE_SHARE 0.005

static const enum metric_id main_figures[] = {METRIC_CPU_TIME,		METRIC_REAL_TIME,	METRIC_USER_TIME,
					      METRIC_SYSTEM_TIME,	METRIC_INSTRUCTIONS,	METRIC_CPI,
					      METRIC_FLOP_COUNT,	METRIC_MFLOPS,		METRIC_VECTOR_OP_RATIO,
					      METRIC_AVG_VECTOR_LENGTH, METRIC_CACHE_MISS_TIME, METRIC_BRANCH_MISS_TIME,
					      METRIC_SPIN_TIME,		METRIC_THROTTLED_TIME,	METRIC_WAIT_TIME,
					      METRIC_BLOCKED_TIME,	METRIC_MPI_TIME,	METRIC_PEAK_MEMORY};

enum { STEP = SIDE_COUNT, STEP_ERROR };

/* Each row has its own unit. */
static const struct column columns[] = {
	[OLD] = {COLUMN_FIGURE, .notation = NOTATION_COMPACT, .heading = "OLD", .width = 9},
	[NEW] = {COLUMN_FIGURE, .notation = NOTATION_COMPACT, .heading = "NEW", .width = 9},
	[STEP] = {COLUMN_FIGURE, .heading = "CHANGE", .width = 8},
	[STEP_ERROR] = {COLUMN_FIGURE, .heading = "+-", .width = 7},
};

struct figure diff_figure(struct value value, enum unit unit)
{
	return figure_of(value, (struct format){columns[OLD].notation, unit, columns[OLD].width});
}

static void print_value(struct diff_page *page, struct column column, struct value value, enum unit unit,
			bool row_exists)
{
	column.unit = unit;
	if (row_exists)
		print_cell(page->stream, &column, value, &page->legend);
	else
		print_text_cell(page->stream, &column, "-");
	page->has_lone_rows |= !row_exists;
}

/* A percentage moves by points, and anything else by a share of what it was. */
static char *step_text(const struct change *change, enum unit unit, double step, bool with_sign)
{
	double old = change->values[OLD].number, percent = 100 * step / old;

	if (unit == UNIT_PERCENT)
		return string_format(with_sign ? "%+.1fpt" : "%.1fpt", step);
	if (old == 0)
		return string_copy(with_sign ? "from 0" : "");
	if (percent < LARGE_PERCENT)
		return string_format(with_sign ? "%+.1f%%" : "%.1f%%", percent);
	return string_format("x%.3g", (with_sign ? old + step : step) / old);
}

static const char *word_for(const struct change *change, const struct pair *pair)
{
	switch (change->judgement) {
	case CHANGE_NONE:
		return "same";
	case CHANGE_NOISE:
		return "noise";
	case CHANGE_UNTESTED:
		return change->difference > 0 ? "up?" : "down?";
	case CHANGE_REAL:
		return change->difference > 0 ? "up" : "down";
	default:
		return change->may_be_missed ? "noise" : !pair->rows[OLD] ? "new" : !pair->rows[NEW] ? "gone" : "";
	}
}

static void print_change(struct diff_page *page, const struct change *change, const struct pair *pair, enum unit unit)
{
	bool moved = change->judgement > CHANGE_NONE;
	bool has_error = moved && change->error && (change->has_error || change->judgement != CHANGE_UNTESTED);
	AUTO_FREE char *step = moved ? step_text(change, unit, change->difference, true) : string_copy("");
	AUTO_FREE char *error = has_error ? step_text(change, unit, change->error, false) : string_copy("");

	for (enum side side = OLD; side < SIDE_COUNT; side++)
		print_value(page, columns[side], change->values[side], unit, pair->rows[side]);
	print_text_cell(page->stream, &columns[STEP], step);
	print_text_cell(page->stream, &columns[STEP_ERROR], error);
	fprintf(page->stream, "  %-*s", WORD_WIDTH, word_for(change, pair));
	page->has_noise |= change->judgement == CHANGE_NOISE;
	page->has_untested |= change->judgement == CHANGE_UNTESTED;
}

static void print_heading(const struct diff_page *page, const char *title, const char *names)
{
	fprintf(page->stream, "\n  %s\n", title);
	print_headings(page->stream, columns, COUNT_OF(columns));
	fprintf(page->stream, "  %*s  %s\n", WORD_WIDTH, "", names);
}

static bool says_something(const struct change *change)
{
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		if (value_known(change->values[side]) && change->values[side].number > 0)
			return true;
	return false;
}

static void print_measure(struct diff_page *page, const struct pair *pair, const struct measure *measure, bool chosen)
{
	size_t sharers = chosen ? 1 : COUNT_OF(main_figures);
	struct change change = change_of(measure, pair, 1.0 / sharers);

	if (!chosen && !says_something(&change))
		return;
	print_change(page, &change, pair, measure->unit);
	fprintf(page->stream, "  %s\n", measure->key);
}

static void print_unless_chosen(struct diff_page *page, const struct pair *pair, struct measure measure,
				const struct measure *chosen)
{
	if (memcmp(measure.ids, chosen->ids, sizeof(measure.ids)) != 0)
		print_measure(page, pair, &measure, false);
}

static void print_events(struct diff_page *page, const struct pair *pair, const struct measure *chosen)
{
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++) {
			const struct run *run = &pair->profiles[side]->run;
			AUTO_FREE char *key = run->events[slot] ? event_key(run, slot) : NULL;
			struct measure measure;
			struct error unused;

			if (key && find_measure(key, pair->profiles, &measure, &unused) &&
			    (side == OLD || measure.ids[OLD] == NOT_COUNTED))
				print_unless_chosen(page, pair, measure, chosen);
		}
}

void print_measures(struct diff_page *page, const char *title, const struct pair *pair, const struct measure *chosen,
		    enum mode mode)
{
	print_heading(page, title, "METRIC");
	print_measure(page, pair, chosen, true);
	for (size_t i = 0; i < COUNT_OF(main_figures); i++)
		print_unless_chosen(page, pair, measure_of(main_figures[i]), chosen);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if ((metric_info(id)->shown & IN_ALL_MODES) == 1U << mode)
			print_unless_chosen(page, pair, measure_of(id), chosen);
	print_events(page, pair, chosen);
}

struct line {
	const struct named_pair *named;
	struct change change;
	double weight;
};

static double largest_share(const struct pair *pair)
{
	double share = 0;

	for (enum side side = OLD; side < SIDE_COUNT; side++)
		if (pair->rows[side])
			share = fmax(share, tally_sum(pair->rows[side], Q_CPU_TIME) /
						    tally_sum(&pair->profiles[side]->total, Q_CPU_TIME));
	return share;
}

static double number_or_zero(struct value value)
{
	return value_known(value) ? value.number : 0;
}

/* Times and counts add up, so the largest step matters most. A ratio matters where the time goes. */
static double weight_of(const struct change *change, const struct pair *pair, enum unit unit)
{
	if (unit != UNIT_SECONDS && unit != UNIT_COUNT)
		return largest_share(pair);
	if (change->judgement == CHANGE_UNKNOWN && pair->rows[OLD] && pair->rows[NEW])
		return 0;
	return fabs(number_or_zero(change->values[NEW]) - number_or_zero(change->values[OLD]));
}

static int heavier_first(const void *first, const void *second)
{
	const struct line *a = first, *b = second;

	return (a->weight < b->weight) - (a->weight > b->weight)
		       ?: strcmp(a->named->name, b->named->name)
		       ?: strcmp(a->named->module, b->named->module);
}

static void print_line(struct diff_page *page, const struct line *line, enum unit unit)
{
	const struct named_pair *named = line->named;
	/* Overloads and templates differ only far into their names, so a long one runs past the edge. */
	const char *name = short_name(&page->names, named->name);
	int room = prose_width(name) > NAME_WIDTH ? REPORT_WIDTH : NAME_WIDTH;
	AUTO_FREE char *title = row_title(name, room == NAME_WIDTH ? named->module : "", room);

	print_change(page, &line->change, &named->pair, unit);
	page->has_sums |= named->is_sum;
	fprintf(page->stream, "  %s\n", title);
}

void print_pairs(struct diff_page *page, const char *title, const struct named_pairs *pairs,
		 const struct measure *measure)
{
	ARRAY(struct line) lines = {0};
	size_t candidates = 0;

	ARRAY_FOR_EACH (named, pairs->list) {
		struct change change = change_of(measure, &named->pair, pair_share(&named->pair));
		bool counted =
			measure->unit == UNIT_COUNT &&
			(change.judgement == CHANGE_REAL || (change.judgement == CHANGE_UNTESTED && change.has_error));

		if (!says_something(&change))
			continue;
		candidates++;
		if (counted || largest_share(&named->pair) >= NOTABLE_SHARE)
			*ARRAY_PUSH(lines) =
				(struct line){named, change, weight_of(&change, &named->pair, measure->unit)};
	}
	if (!lines.items)
		return;
	AUTO_FREE char *heading = string_format("%s, by %s", title, measure->key);
	size_t shown = lines.count < ROW_LIMIT ? lines.count : ROW_LIMIT;

	qsort(lines.items, lines.count, sizeof(*lines.items), heavier_first);
	print_heading(page, heading, "NAME");
	for (size_t i = 0; i < shown; i++)
		print_line(page, &lines.items[i], measure->unit);
	if (candidates > shown)
		fprintf(page->stream, "%*s[%zu more]\n", REPORT_WIDTH - NAME_WIDTH, "", candidates - shown);
	free(lines.items);
}

void print_table_notes(struct diff_page *page)
{
	AUTO_FREE char *key = string_format("+- is half the change's interval, at 95%% for a whole table%s.%s%s",
					    page->has_noise ? ", and a change within it is noise" : "",
					    page->legend.has_estimates ? " ~ marks an estimate." : "",
					    page->has_lone_rows ? " - means not seen in that run." : "");

	prose_print(page->stream, '-', key);
	if (page->has_untested)
		prose_print(page->stream, '-', "? marks a figure that did differ, but may from run to run too.");
	if (page->has_sums)
		prose_print(
			page->stream, '-',
			"* in a name marks a sum. The runs may number or label these functions differently, so pftop "
			"cannot tell which is which.");
	MAP_FOR_EACH (const struct remark, absence, &page->legend.absences) {
		AUTO_FREE char *text = string_format("n/a: %s", absence->reason);

		prose_print(page->stream, '-', text);
	}
	legend_deinit(&page->legend);
	short_names_deinit(&page->names);
}
