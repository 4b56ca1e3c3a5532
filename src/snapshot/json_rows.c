#include "snapshot/json_rows.h"

#include "model/ranking.h"
#include "snapshot/format.h"
#include "snapshot/loops.h"

struct visitor {
	const struct profile *profile;
	void (*visit)(enum row_scope scope, json_t *row, void *context);
	void *context;
};

static void offer(const struct visitor *visitor, enum row_scope scope, const struct tally *tally, json_t *row)
{
	json_object_set_new(row, "metrics", metrics_json(visitor->profile, tally));
	visitor->visit(scope, row, visitor->context);
	json_decref(row);
}

/* The keys are not those of a rank's own row, so that a sum over `rank` counts nothing twice. */
static json_t *thread_row(const struct thread *thread)
{
	const struct rank *rank = thread->rank;

	return json_pack("{si si ss so* so*}", "pid", thread->id.pid, "tid", thread->id.tid, "name", thread->name,
			 "thread_universe", rank ? json_integer(rank->id.universe) : NULL, "thread_rank",
			 rank ? json_integer(rank->id.number) : NULL);
}

static void offer_loops(const struct visitor *visitor)
{
	struct advised_loops loops = advised_loops_of(visitor->profile, visitor->profile);

	ARRAY_FOR_EACH (loop, loops.all)
		offer(visitor, ROW_LOOP, &loop->loop->tally, source_loop_json(loop));
	advised_loops_deinit(&loops);
}

void visit_json_rows(const struct profile *profile, void (*visit)(enum row_scope scope, json_t *row, void *context),
		     void *context)
{
	const struct visitor visitor = {profile, visit, context};
	AUTO_FREE const struct thread **threads = threads_by_cpu_time(profile);
	AUTO_FREE const struct function **functions = functions_by_cpu_time(profile);
	AUTO_FREE const struct function **regions = regions_by_cpu_time(profile);
	AUTO_FREE const struct rank **ranks = ranks_in_order(profile);

	offer(&visitor, ROW_TOTAL, &profile->total, json_object());
	for (const struct thread **at = threads; *at; at++)
		offer(&visitor, ROW_THREAD, &(*at)->tally, thread_row(*at));
	for (const struct function **at = functions; *at; at++)
		offer(&visitor, ROW_FUNCTION, &(*at)->tally,
		      json_pack("{ss ss}", "name", (*at)->name, "module", (*at)->module));
	for (const struct function **at = regions; *at; at++)
		offer(&visitor, ROW_REGION, &(*at)->tally, json_pack("{ss}", "name", (*at)->name));
	for (const struct rank **at = ranks; *at; at++)
		offer(&visitor, ROW_RANK, &(*at)->tally,
		      json_pack("{si si ss?}", "universe", (*at)->id.universe, "rank", (*at)->id.number, "host",
				(*at)->host));
	offer_loops(&visitor);
}
