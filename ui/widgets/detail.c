#include "ui/widgets/detail.h"

#include "model/metrics/legend.h"
#include "ui/terminal/width.h"
#include "ui/widgets/format.h"
#include "ui/widgets/time_split.h"

char *detail_title(const struct row *row)
{
	const struct thread *thread = row->thread;

	if (!thread)
		return string_format("%s%s%s", row->name, *row->aside ? " in " : "", row->aside);
	if (!thread->id.tid)
		return string_copy(row->name);
	AUTO_FREE char *ids = string_format("%s: tid %d, pid %d", row->name, thread->id.tid, thread->id.pid);
	if (thread->ended || thread->last_cpu < 0)
		return string_format("%s%s", ids, thread->ended ? ", ended" : "");
	return string_format("%s, last on CPU %d", ids, thread->last_cpu);
}

static void draw_errors(struct pen pen, const struct layout *layout, const struct profile *profile,
			const struct row *row)
{
	for (int i = 0; i < layout->count; i++) {
		const struct column *column = layout->columns[i].column;
		struct value value = column_value(column, profile, row);

		if (column->kind != COLUMN_METRIC || !has_visible_error(value))
			continue;
		AUTO_FREE char *text = format_with_error(value, metric_info(column->metric)->unit);
		if (text_width(layout->columns[i].heading) + text_width(text) + 2 > pen_room(&pen))
			return;
		pen_print(&pen, STYLE_LABEL, " %s ", layout->columns[i].heading);
		pen_put(&pen, STYLE_PLAIN, text);
		pen_skip(&pen, 1);
	}
}

/* Each reason once, after the columns that it explains. */
static void draw_reasons(struct pen pen, const struct legend *legend)
{
	MAP_FOR_EACH (const struct remark, absence, &legend->absences) {
		const char *reason = absence->reason;
		AUTO_FREE char *headings = remark_names(absence, " ");
		AUTO_FREE char *names = string_format(" %s", headings);

		pen_put(&pen, STYLE_FAINT, " no");
		int room = larger(pen_room(&pen) - text_width(reason) - 2, pen_room(&pen) / 4);
		struct pen names_pen = pen_take(&pen, smaller(text_width(names), room));
		pen_put(&names_pen, STYLE_LABEL, names);
		pen_print(&pen, STYLE_FAINT, ": %s", reason);
		pen_skip(&pen, 1);
	}
}

void detail_draw_trust(struct area area, const struct layout *layout, const struct profile *profile,
		       const struct row *row)
{
	struct legend legend = {0};

	for (const struct placed_column *placed = layout->columns; placed < layout->columns + layout->count; placed++)
		if (placed->column->kind == COLUMN_METRIC)
			legend_note(&legend, placed->heading, column_value(placed->column, profile, row));
	if (map_count(&legend.absences))
		draw_reasons(area_pen(area_take_top(&area, 1), 0), &legend);
	draw_errors(area_pen(area, 0), layout, profile, row);
	legend_deinit(&legend);
}

void detail_draw(struct area area, const struct layout *layout, const struct profile *profile, const struct row *row)
{
	if (row->thread || value_known(metric_value(METRIC_RUNNING_PERCENT, profile, row->tally)))
		split_draw_words(area_pen(area_take_top(&area, 1), 0), profile, row->tally, row->thread);
	detail_draw_trust(area, layout, profile, row);
}
