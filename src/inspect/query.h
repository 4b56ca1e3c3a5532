/* All that is needed to list a function, copied out of a profile so that another thread can use it. */
#pragma once

#include "model/loops.h"

struct query {
	char *function, *module;
	char *path, *build_id;	 /* of the file in which it took most time; NULL if it has no samples */
	ARRAY(uint64_t) offsets; /* sampled in that file, the hottest first */
	pid_t tid;		 /* a live thread that ran it, or 0 */
	bool live;		 /* this process is the one that measured it */
	bool same_host;
	double start_time;
};

struct query *query_create(const struct profile *profile, const struct function *function, bool live)
	__attribute__((returns_nonnull));
/* For the function that holds the loop, in the loop's file, whether or not any sample fell in it. */
struct query *query_of_loop(const struct profile *profile, const struct loop *loop, bool live)
	__attribute__((returns_nonnull));
void query_destroy(struct query *query); /* accepts NULL */
