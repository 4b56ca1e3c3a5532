/* Lays the timelines of a team's threads side by side. */
#pragma once

#include "collectors/openmp/balance.h"
#include "collectors/openmp/doings.h"

/*
 * The master comes first, and each member has a task. Also decides, in the workers' samples and stacks, whether a free
 * one was at the barrier or idle.
 */
struct balance team_account(const member_list *members, const struct tasks *tasks);
