#include "model/time_groups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_idle(struct time_amount amount)
{
	return amount.idle_seconds > amount.seconds / 2;
}

bool time_group_is_idle(const struct time_group *group)
{
	return is_idle(group->amount);
}

bool time_group_is_surely_idle(const struct time_group *group)
{
	return group->amount.surely_idle_seconds > group->amount.seconds / 2;
}

int time_group_compare(const void *first, const void *second)
{
	const struct time_group *a = first, *b = second;
	double lead = b->amount.seconds - a->amount.seconds;

	if (time_group_is_idle(a) != time_group_is_idle(b))
		return time_group_is_idle(a) ? 1 : -1;
	return (lead > 0) - (lead < 0) ?: strcmp(a->owner->name, b->owner->name);
}

static void add_row(struct time_group *group, const struct stack_time *row, const struct function *owner)
{
	if (group->stacks++) {
		group->several_objects |= row->place.object != group->heaviest->place.object;
		group->several_calls |= row->place.call != group->heaviest->place.call;
		group->several_owners |= owner != group->owner;
	}
	if (!group->heaviest || row->amount.seconds > group->heaviest->amount.seconds) {
		group->heaviest = row;
		group->owner = owner;
	}
	time_amount_add(&group->amount, row->amount);
}

struct time_groups time_groups_of(const struct stack_times *times, enum time_grouping grouping)
{
	struct time_groups groups = {0};
	struct map positions = {0};

	MAP_FOR_EACH (const struct stack_time, row, &times->rows) {
		const struct time_place *place = &row->place;
		const struct function *owner = time_place_owner(place);
		bool named_lock = place->kind == WAIT_LOCK && *place->object && strncmp(place->object, "0x", 2) != 0;
		bool fine = grouping == BY_FUNCTION_AND_OBJECT;
		const void *key[] = {time_kind_info(place->kind), fine || !named_lock ? owner : NULL,
				     fine ? place->call : NULL, fine || named_lock ? place->object : NULL,
				     (void *)(uintptr_t)is_idle(row->amount)};
		size_t *position = map_obtain(&positions, key, sizeof(key), sizeof(*position));
		struct time_group *group =
			*position && groups.items ? &groups.items[*position - 1] : ARRAY_PUSH(groups);

		*position = (size_t)(group - groups.items) + 1;
		add_row(group, row, owner);
	}
	map_clear(&positions);
	if (groups.count)
		qsort(groups.items, groups.count, sizeof(*groups.items), time_group_compare);
	return groups;
}

bool time_group_holds(const struct time_group *group, const struct stack_time *row)
{
	const struct time_place *own = &group->heaviest->place, *place = &row->place;

	return place->kind == own->kind && place->call == own->call && place->object == own->object &&
	       time_place_owner(place) == group->owner && is_idle(row->amount) == time_group_is_idle(group);
}

/* From outside, a pool that awaits its next job at a condition looks like threads that queue there. */
static const char *idleness_of(const struct time_group *group)
{
	if (time_group_is_surely_idle(group))
		return "idle";
	return time_group_is_idle(group) || group->heaviest->place.kind == WAIT_CONDITION ? "idle or held up" : "";
}

char *time_group_subject(const struct time_group *group)
{
	if (group->heaviest->place.kind == KERNEL_PAGE_FAULT && group->amount.faults >= 1)
		return string_format("about %.0f faults", group->amount.faults);
	AUTO_FREE char *subject = time_place_subject(&group->heaviest->place);
	const char *idleness = idleness_of(group);

	return string_format("%s%s%s", subject, *subject && *idleness ? ", " : "", idleness);
}

const struct stack_times *placed_times(const struct profile *profile, enum quantity quantity)
{
	return quantity == Q_BLOCKED_TIME  ? &profile->waits
	       : quantity == Q_SYSTEM_TIME ? &profile->kernel
					   : &profile->queued;
}

double unplaced_seconds(const struct profile *profile, enum quantity quantity)
{
	return fmax(0, tally_sum(&profile->total, quantity) - stack_times_seconds(placed_times(profile, quantity)));
}
