#include "model/metrics/column.h"

#include "model/events.h"
#include "model/metrics/metric.h"

struct column_list common_columns(void)
{
	struct column_list list = {0};

	for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
		const struct column *column = &metric_info(id)->column;
		size_t place = list.count;

		if (!column->order)
			continue;
		for (; place && list.items[place - 1]->order > column->order; place--)
			list.items[place] = list.items[place - 1];
		list.items[place] = column;
		list.count++;
	}
	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++)
		list.items[list.count++] = &metric_info(METRIC_EXTRA_EVENT + slot)->column;
	return list;
}

bool column_is_text(const struct column *column)
{
	return column->kind == COLUMN_NAME || column->kind == COLUMN_ASIDE || column->kind == COLUMN_TEXT;
}

bool column_is_bar(const struct column *column)
{
	return column->kind == COLUMN_SPLIT || column->kind == COLUMN_SHARE;
}

int column_event_slot(const struct column *column)
{
	return column->metric >= METRIC_EXTRA_EVENT ? (int)column->metric - METRIC_EXTRA_EVENT : NO_SLOT;
}

struct column column_in_full(const struct column *column)
{
	const struct metric *metric = metric_info(column->metric);
	struct column full = *column;

	if (column_is_bar(column))
		full.unit = UNIT_PERCENT;
	if (column->kind == COLUMN_ID)
		full.unit = UNIT_RATE;
	if (column->kind != COLUMN_METRIC)
		return full;
	full.unit = metric->unit;
	full.help = column->help ?: metric->help;
	full.heading = column->heading ?: metric->column.heading;
	full.width = column->width ?: metric->column.width;
	full.decimals = column->decimals ?: metric->column.decimals;
	full.notice = column->notice ?: metric->column.notice;
	return full;
}

char *column_help(const struct column *column, const struct run *run)
{
	int slot = column_event_slot(column);

	return slot == NO_SLOT ? string_copy(column_in_full(column).help)
			       : string_format("Count of the event %s, from -e", run->events[slot]);
}

struct format column_format(const struct column *column, enum notation of_its_table)
{
	struct column full = column_in_full(column);

	return (struct format){full.notation ?: of_its_table, full.unit, full.width, full.decimals};
}

struct value column_value(const struct column *column, const struct profile *profile, const struct row *row)
{
	if (column->value)
		return column->value(profile, row);
	if (column->kind == COLUMN_METRIC || column->kind == COLUMN_SPLIT)
		return metric_value(column->metric, profile, row->tally);
	return value_missing("not a number");
}

struct value row_share_of_cpu_time(const struct profile *profile, const struct row *row)
{
	return value_percent(metric_value(METRIC_CPU_TIME, profile, row->tally),
			     metric_value(METRIC_CPU_TIME, profile, &profile->total), "no CPU time");
}

struct value row_milliseconds_per_call(const struct profile *profile, const struct row *row)
{
	return value_scale(value_ratio(metric_value(METRIC_CPU_TIME, profile, row->tally),
				       metric_value(METRIC_CALLS, profile, row->tally), "no call was seen"),
			   1e3);
}
