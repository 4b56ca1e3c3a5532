#include "inspect/query.h"

#include "model/sites.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/* One name can stand for several files: two libraries, or a program before and after it was rebuilt. */
static const struct module *hottest_module(const struct function *function)
{
	const struct module *hottest = NULL;
	struct map sums = {0};
	double most = -1;

	MAP_FOR_EACH (const struct site, site, &function->sites) {
		double *sum = map_obtain(&sums, &site->module, sizeof(site->module), sizeof(*sum));

		if ((*sum += site->seconds) > most) {
			most = *sum;
			hottest = site->module;
		}
	}
	map_clear(&sums);
	return hottest;
}

static void copy_offsets(struct query *query, const struct function *function, const struct module *module)
{
	double most = -1;

	MAP_FOR_EACH (const struct site, site, &function->sites) {
		if (site->module != module)
			continue;
		uint64_t *added = ARRAY_PUSH(query->offsets);
		*added = site->offset;
		if (site->seconds > most && site->offset != FOLDED_SITE_OFFSET) {
			most = site->seconds;
			*added = query->offsets.items[0];
			query->offsets.items[0] = site->offset;
		}
	}
}

static pid_t live_thread_of(const struct profile *profile, const struct function *function)
{
	pid_t process = 0;

	MAP_FOR_EACH (const struct thread, thread, &profile->threads) {
		MAP_FOR_EACH (const struct cell, cell, &thread->cells)
			if (cell->function == function && thread->id.tid && !thread->ended)
				return thread->id.tid;
		if (!process && !thread->ended)
			process = thread->id.tid;
	}
	return process;
}

static struct query *query_in_file(const struct profile *profile, const struct function *function,
				   const struct module *module, bool live)
{
	struct query *query = allocate(sizeof(*query));
	struct utsname system;

	*query = (struct query){
		.function = string_copy(function->name),
		.module = string_copy(function->module),
		.path = module ? string_copy(module->path) : NULL,
		.build_id = module ? string_copy(module->build_id) : NULL,
		.tid = live ? live_thread_of(profile, function) : 0,
		.live = live,
		.same_host =
			live || (profile->run.host && !uname(&system) && !strcmp(system.nodename, profile->run.host)),
		.start_time = profile->run.start_time,
	};
	return query;
}

/* A loop whose time is all in its callees may have no sample of its own. */
static void add_offsets_of_loops(struct query *query, const struct profile *profile, const struct module *module)
{
	MAP_FOR_EACH (const struct loop, loop, &profile->loops)
		if (loop->file == module && !strcmp(loop->function, query->function))
			*ARRAY_PUSH(query->offsets) = loop->offset;
}

struct query *query_create(const struct profile *profile, const struct function *function, bool live)
{
	const struct module *module = hottest_module(function);

	MAP_FOR_EACH (const struct loop, loop, &profile->loops)
		if (!module && !strcmp(loop->function, function->name) && !strcmp(loop->module, function->module))
			module = loop->file;
	struct query *query = query_in_file(profile, function, module, live);
	copy_offsets(query, function, module);
	add_offsets_of_loops(query, profile, module);
	return query;
}

struct query *query_of_loop(const struct profile *profile, const struct loop *loop, bool live)
{
	const struct function *function = profile_find_function(profile, loop->function, loop->module)
						  ?: &(struct function){loop->function, loop->module};
	struct query *query = query_in_file(profile, function, loop->file, live);

	*ARRAY_PUSH(query->offsets) = loop->offset;
	add_offsets_of_loops(query, profile, loop->file);
	return query;
}

void query_destroy(struct query *query)
{
	if (!query)
		return;
	free(query->function);
	free(query->module);
	free(query->path);
	free(query->build_id);
	free(query->offsets.items);
	free(query);
}
