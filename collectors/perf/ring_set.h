/* The rings of all CPUs. Where locked memory is short, a CPU gets its rings only once the target has been seen on it.
 */
#pragma once

#include "base/memory.h"
#include "collectors/perf/ring.h"
#include "collectors/perf/ring_plan.h"
#include "collectors/perf/ring_watch.h"
#include "procfs/cpu_list.h"

enum ring_kind { RING_OF_RECORDS, RING_OF_STACKS, RING_KIND_COUNT };

struct cpu_rings {
	int cpu;
	struct ring rings[RING_KIND_COUNT]; /* `control` is NULL where there is none */
	bool lasting[RING_KIND_COUNT];	    /* mapped at the start, and never given to another CPU */
	double busy_at;			    /* clock_now(), when the target was last seen here */
	bool cannot_be_watched;
	double ran_before; /* with no ring for records: the target's seconds here that are accounted for */
};

struct ring_set {
	ARRAY(struct cpu_rings) cpus; /* each that is present; they never move */
	struct cpu_list online, allowed;
	struct ring_limits limits;
	struct ring_plan plans[RING_KIND_COUNT]; /* zeroed for a kind that has no rings */
	ARRAY(struct ring *) mapped;
	struct sample_watcher watcher; /* of the rings of stacks, which then wake at each record; or zeroed */
};

/* `root` is put before /proc and /sys. A failure leaves errno set, and the set still to deinit. */
enum ring_status ring_set_init(struct ring_set *set, const char *root);
void ring_set_deinit(struct ring_set *set);
/* Returns how many bytes of stack a sample may ask for: 0 if no more memory can be locked. */
size_t ring_set_add_stack_rings(struct ring_set *set);

/* If one more ring would exceed the plan: a CPU whose ring has been idle since before then. Otherwise NULL. */
struct cpu_rings *ring_set_find_idle(const struct ring_set *set, enum ring_kind kind, double since);
/* Returns whether the CPU now has the ring, which may be smaller than planned. */
bool ring_set_map(struct ring_set *set, struct cpu_rings *cpu, enum ring_kind kind);
/* The events that wrote to it go on counting. */
void ring_set_unmap(struct ring_set *set, struct cpu_rings *cpu, enum ring_kind kind);
/* Has the watcher look at the CPU's stacks from now on, if a thread can be started there. */
void ring_set_watch(struct ring_set *set, struct cpu_rings *cpu);
