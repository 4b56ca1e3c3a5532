/* Waits and kernel time as they are shown: added up by the function that answers for them, the important first. */
#pragma once

#include "model/profile.h"

enum time_grouping {
	BY_FUNCTION_AND_OBJECT,
	BY_REMEDY, /* a lock that has a name is one group; all else goes by function and kind */
};

/* It points into its profile. */
struct time_group {
	const struct stack_time *heaviest; /* gives the kind, call and object */
	const struct function *owner;	   /* of that one */
	struct time_amount amount;
	bool several_objects, several_calls, several_owners;
	size_t stacks;
};

struct time_groups {
	struct time_group *items; /* to free */
	size_t count, capacity;
};

/* The longest first, but idle waits after all others. */
struct time_groups time_groups_of(const struct stack_times *times, enum time_grouping grouping);
int time_group_compare(const void *first, const void *second);			     /* gives that order */
bool time_group_holds(const struct time_group *group, const struct stack_time *row); /* BY_FUNCTION_AND_OBJECT */
bool time_group_is_idle(const struct time_group *group);			     /* as far as can be seen */
bool time_group_is_surely_idle(const struct time_group *group);
/* As time_place_subject(), but page faults are counted, and it says if the threads may have no work. */
char *time_group_subject(const struct time_group *group);

/* What has a stack, and what has none, of Q_BLOCKED_TIME, Q_SYSTEM_TIME or Q_WAIT_TIME. */
const struct stack_times *placed_times(const struct profile *profile, enum quantity quantity);
double unplaced_seconds(const struct profile *profile, enum quantity quantity);
