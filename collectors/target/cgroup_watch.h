/* Keeps the followed processes in step with the members of a cgroup. */
#pragma once

#include "base/error.h"
#include "collectors/tasks/processes.h"
#include "model/profile.h"

struct cgroup_watch;

/* Fails if the group cannot be found or read, or has processes of which this user may watch none. Says so if it is
 * empty. */
bool cgroup_check(const char *name, struct error *error);

struct cgroup_watch *cgroup_watch_create(const char *name, struct error *error);
void cgroup_watch_destroy(struct cgroup_watch *watch); /* accepts NULL */

/* Adds the members that are not followed yet. pftop and its own processes never are. */
void cgroup_watch_scan(struct cgroup_watch *watch, struct processes *processes);
/* Whether the group has been removed, or has lost the last of its processes. */
bool cgroup_watch_ended(const struct cgroup_watch *watch);
void cgroup_watch_report(struct cgroup_watch *watch, struct profile *interval);
