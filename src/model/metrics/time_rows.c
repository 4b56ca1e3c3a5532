#include "model/metrics/time_rows.h"

#include <stdlib.h>

/* Less than this share of the elapsed time is not worth a row for lacking a stack. */
#define NOTABLE_UNPLACED 0.02
#define NEGLIGIBLE_SECONDS 0.005

static void add_table(struct time_rows *rows, const struct profile *profile, enum quantity time)
{
	static const struct function kernel = {FUNCTION_KERNEL, ""};
	bool in_kernel = time == Q_SYSTEM_TIME;
	const struct stack_times *table = placed_times(profile, time);
	struct time_groups groups = time_groups_of(table, BY_FUNCTION_AND_OBJECT);
	double unplaced = unplaced_seconds(profile, time);

	ARRAY_FOR_EACH (group, groups)
		*ARRAY_PUSH(rows->all) = (struct time_row){*group, table, time_group_subject(group),
							   time_kind_info(group->heaviest->place.kind)->name};
	free(groups.items);
	if (unplaced > NEGLIGIBLE_SECONDS && unplaced > NOTABLE_UNPLACED * tally_sum(&profile->total, Q_REAL_TIME))
		*ARRAY_PUSH(rows->all) = (struct time_row){
			{.owner = in_kernel ? &kernel : stack_mark(MARK_NO_STACK), .amount = {unplaced}},
			table,
			string_copy(""),
			time == Q_BLOCKED_TIME ? "blocked"
					       : time_kind_info(in_kernel ? KERNEL_OTHER : QUEUED_FOR_CPU)->name};
}

static int important_first(const void *first, const void *second)
{
	return time_group_compare(&((const struct time_row *)first)->group, &((const struct time_row *)second)->group);
}

struct time_rows time_rows_of(const struct profile *profile, bool waits, bool kernel)
{
	struct time_rows rows = {0};

	if (waits)
		add_table(&rows, profile, Q_BLOCKED_TIME);
	if (waits && map_count(&profile->queued.rows))
		add_table(&rows, profile, Q_WAIT_TIME);
	if (kernel)
		add_table(&rows, profile, Q_SYSTEM_TIME);
	if (rows.all.count)
		qsort(rows.all.items, rows.all.count, sizeof(*rows.all.items), important_first);
	return rows;
}

void time_rows_deinit(struct time_rows *rows)
{
	ARRAY_FOR_EACH (row, rows->all)
		free(row->subject);
	free(rows->all.items);
	*rows = (struct time_rows){0};
}

/* The same from one refresh to the next. */
static uint64_t key_of(const struct time_row *row)
{
	const struct time_place *place = row->group.heaviest ? &row->group.heaviest->place : NULL;
	const char *const texts[] = {row->kind, place ? place->call : "", place ? place->object : ""};
	uint64_t key = 1 + time_group_is_idle(&row->group);

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		for (const char *at = texts[i]; *at; at++)
			key = key * 131 + (unsigned char)*at;
	return key;
}

struct row time_row_as_row(const struct time_row *row, const struct tally *tally)
{
	return (struct row){tally, row->group.owner->name, row->group.owner->module, .item = row, .key = key_of(row)};
}

static struct value seconds_if(const struct row *row, bool idle)
{
	const struct time_row *item = row->item;

	if (!item)
		return value_missing("known only for a stack");
	return time_amount_value(time_group_is_idle(&item->group) == idle ? item->group.amount
									  : (struct time_amount){0});
}

struct value time_row_busy_seconds(const struct profile *profile, const struct row *row)
{
	(void)profile;
	return seconds_if(row, false);
}

struct value time_row_idle_seconds(const struct profile *profile, const struct row *row)
{
	(void)profile;
	return seconds_if(row, true);
}

struct value time_row_threads(const struct profile *profile, const struct row *row)
{
	return value_ratio(value_sum(seconds_if(row, false), seconds_if(row, true)),
			   profile_value(profile, &profile->total, Q_REAL_TIME), "no time has passed");
}

const char *time_row_kind(const struct row *row)
{
	return row->item ? ((const struct time_row *)row->item)->kind : "";
}

const char *time_row_subject(const struct row *row)
{
	return row->item ? ((const struct time_row *)row->item)->subject : "";
}
