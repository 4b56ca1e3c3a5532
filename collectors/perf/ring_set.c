#include "collectors/perf/ring_set.h"

#include "base/debug.h"
#include "config/local_ranks.h"
#include "procfs/machine.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#define STACK_SAMPLES_IN_RING 4 /* at least */
#define LARGEST_RECORD_BYTES (64 << 10)
#define STACK_SAMPLE_OTHER_BYTES 1536 /* its registers, and a chain of frame pointers at the kernel's usual limit */

static size_t stack_record_bytes(size_t ring_bytes)
{
	return MIN(LARGEST_RECORD_BYTES, ring_bytes / STACK_SAMPLES_IN_RING);
}

/* As late as can be, since a wake-up costs the target and pftop more than a sample does. */
static size_t stacks_to_drain_at(size_t ring_bytes)
{
	return MAX(ring_bytes / 2, ring_bytes - 3 * stack_record_bytes(ring_bytes));
}

static enum ring_status map_ring(struct ring_set *set, struct cpu_rings *cpu, enum ring_kind kind, size_t bytes)
{
	size_t wake_at = kind != RING_OF_STACKS ? bytes / 4 : set->watcher.look ? 1 : stacks_to_drain_at(bytes);
	enum ring_status status = ring_init(&cpu->rings[kind], cpu->cpu, bytes / set->limits.page, wake_at);

	if (status == RING_READY)
		*ARRAY_PUSH(set->mapped) = &cpu->rings[kind];
	return status;
}

void ring_set_unmap(struct ring_set *set, struct cpu_rings *cpu, enum ring_kind kind)
{
	struct ring *ring = &cpu->rings[kind];

	if (!ring->control)
		return;
	ARRAY_FOR_EACH (listed, set->mapped)
		if (*listed == ring)
			*listed = set->mapped.items[--set->mapped.count];
	ring_watch_stop(ring->watch);
	ring_deinit(ring);
	*ring = (struct ring){0};
	cpu->lasting[kind] = false;
}

static void unmap_all(struct ring_set *set, enum ring_kind kind)
{
	ARRAY_FOR_EACH (cpu, set->cpus)
		ring_set_unmap(set, cpu, kind);
}

static enum ring_status map_at_start(struct ring_set *set, enum ring_kind kind, struct ring_plan plan)
{
	size_t count = ring_plan_at_start(&set->limits, plan), left = count;
	const struct cpu_list *among = count == set->limits.online ? &set->online : &set->allowed;

	ARRAY_FOR_EACH (cpu, set->cpus) {
		if (!left || !cpu_list_has(among, cpu->cpu))
			continue;
		enum ring_status status = map_ring(set, cpu, kind, plan.bytes);
		if (status != RING_READY) {
			unmap_all(set, kind);
			return status;
		}
		cpu->lasting[kind] = count >= set->limits.allowed;
		left--;
	}
	set->plans[kind] = plan;
	debug_log("perf", "%zu of %zu CPUs have a ring of %zu KiB for %s", count, set->cpus.count, plan.bytes >> 10,
		  kind == RING_OF_STACKS ? "stacks" : "records");
	return RING_READY;
}

/*
 * Only the kernel knows how much of the shared allowance is left, so the budget is halved until it agrees. A high
 * `ulimit -l` is lowered meanwhile, or each of many pftops would take as much as the first.
 */
static enum ring_status map_within(struct ring_set *set, enum ring_kind kind, size_t budget)
{
	enum ring_status status = RING_NO_MEMORY;
	struct rlimit lockable = {0};

	getrlimit(RLIMIT_MEMLOCK, &lockable);
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){MIN(lockable.rlim_cur, RING_OWN_MOST_BYTES), lockable.rlim_max});
	for (budget = MAX(budget, set->limits.page); budget >= set->limits.page && status == RING_NO_MEMORY;
	     budget /= 2)
		status = map_at_start(set, kind,
				      kind == RING_OF_STACKS ? ring_plan_stacks(&set->limits, budget)
							     : ring_plan_records(&set->limits, budget));
	setrlimit(RLIMIT_MEMLOCK, &lockable);
	return status;
}

enum ring_status ring_set_init(struct ring_set *set, const char *root)
{
	struct cpu_list present = cpu_list_present(root);
	struct rlimit lockable = {0};

	*set = (struct ring_set){.online = cpu_list_online(root), .allowed = cpu_list_allowed()};
	getrlimit(RLIMIT_MEMLOCK, &lockable);
	set->limits = (struct ring_limits){.online = cpu_list_count(&set->online),
					   .allowed = cpu_list_count(&set->allowed),
					   .ranks = local_rank_count(),
					   .page = getpagesize(),
					   .per_cpu = machine_perf_lockable_bytes(root),
					   .lockable = lockable.rlim_cur};
	for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
		if (cpu_list_has(&present, cpu))
			ARRAY_PUSH(set->cpus)->cpu = cpu;
	return map_within(set, RING_OF_RECORDS, ring_budget(&set->limits));
}

void ring_set_deinit(struct ring_set *set)
{
	for (enum ring_kind kind = 0; kind < RING_KIND_COUNT; kind++)
		unmap_all(set, kind);
	free(set->cpus.items);
	free(set->mapped.items);
}

size_t ring_set_add_stack_rings(struct ring_set *set)
{
	size_t budget = ring_budget(&set->limits);
	size_t taken = ring_plan_bytes(&set->limits, set->plans[RING_OF_RECORDS]);

	if (map_within(set, RING_OF_STACKS, budget - MIN(budget, taken)) != RING_READY)
		return 0;
	return stack_record_bytes(set->plans[RING_OF_STACKS].bytes) - STACK_SAMPLE_OTHER_BYTES;
}

struct cpu_rings *ring_set_find_idle(const struct ring_set *set, enum ring_kind kind, double since)
{
	struct cpu_rings *idlest = NULL;
	size_t count = 0;

	ARRAY_FOR_EACH (cpu, set->cpus) {
		if (!cpu->rings[kind].control)
			continue;
		count++;
		if (!cpu->lasting[kind] && cpu->busy_at < (idlest ? idlest->busy_at : since))
			idlest = cpu;
	}
	return count >= set->plans[kind].count ? idlest : NULL;
}

bool ring_set_map(struct ring_set *set, struct cpu_rings *cpu, enum ring_kind kind)
{
	/* The size of a sample of the stack was chosen for the planned ring. */
	size_t bytes = set->plans[kind].bytes, least = kind == RING_OF_STACKS ? bytes : set->limits.page;

	while (bytes >= least && map_ring(set, cpu, kind, bytes) == RING_NO_MEMORY)
		bytes /= 2;
	return cpu->rings[kind].control;
}

void ring_set_watch(struct ring_set *set, struct cpu_rings *cpu)
{
	struct ring *ring = &cpu->rings[RING_OF_STACKS];

	if (!set->watcher.look || !ring->control || ring->watch || cpu->cannot_be_watched)
		return;
	ring->watch = ring_watch_start(ring, cpu->cpu, stacks_to_drain_at(ring->size), set->watcher);
	cpu->cannot_be_watched = !ring->watch;
	debug_log("perf", "the stacks of CPU %d %s watched", cpu->cpu, ring->watch ? "are" : "cannot be");
}
