/* Takes rings to the CPUs that the target moves to. An event with no ring still counts, which tells where that is. */
#include "base/clock.h"
#include "base/debug.h"
#include "collectors/perf/stream_state.h"

#include <sys/ioctl.h>

#define IDLE_SECONDS 1.0

/* `seconds` has a place for each CPU of the stream. */
static void add_up_time_on(const struct stream *stream, const struct cpu_list *which, double *seconds)
{
	const struct cpu_rings *first = stream->rings.cpus.items;

	MAP_FOR_EACH (struct followed, followed, &stream->followed)
		if (followed->channel == CHANNEL_TIME && cpu_list_has(which, followed->on->cpu))
			seconds[followed->on - first] += followed_read(followed).running;
	MAP_FOR_EACH (const struct finished, finished, &stream->finished)
		if (finished->channel == CHANNEL_TIME && cpu_list_has(which, finished->on->cpu))
			seconds[finished->on - first] += finished->total.running;
}

static void free_an_idle_ring(struct stream *stream, enum ring_kind kind, double now)
{
	struct cpu_rings *idle = ring_set_find_idle(&stream->rings, kind, now - IDLE_SECONDS);
	struct cpu_list only = {0};

	if (!idle)
		return;
	cpu_list_add(&only, idle->cpu);
	double ran = stream_total(stream, CHANNEL_TIME, &only).running;
	if (!ring_is_empty(&idle->rings[kind]))
		return;
	if (kind == RING_OF_RECORDS)
		idle->ran_before = ran;
	ring_set_unmap(&stream->rings, idle, kind);
}

static void give_ring(struct stream *stream, struct cpu_rings *cpu, enum ring_kind kind, double now)
{
	free_an_idle_ring(stream, kind, now);
	if (!ring_set_map(&stream->rings, cpu, kind)) {
		stream->lacked_memory = true;
		return;
	}
	debug_log("perf", "CPU %d gets a ring of %zu KiB", cpu->cpu, cpu->rings[kind].size >> 10);
	MAP_FOR_EACH (const struct followed, followed, &stream->followed)
		if (ring_of(followed) == &cpu->rings[kind])
			ioctl(followed->descriptor, PERF_EVENT_IOC_SET_OUTPUT, cpu->rings[kind].owner);
}

/* How often a ring wakes is fixed when it is mapped. All go first, as the kernel may make the next step wait for each.
 */
void stream_watch_stacks(struct stream *stream, struct sample_watcher watcher)
{
	struct cpu_list had_ring = {0}, lasting = {0};
	double now = clock_now();

	if (watcher.look == stream->rings.watcher.look)
		return;
	stream->rings.watcher = watcher;
	ARRAY_FOR_EACH (cpu, stream->rings.cpus) {
		if (cpu->rings[RING_OF_STACKS].control)
			cpu_list_add(&had_ring, cpu->cpu);
		if (cpu->lasting[RING_OF_STACKS])
			cpu_list_add(&lasting, cpu->cpu);
		ring_set_unmap(&stream->rings, cpu, RING_OF_STACKS);
	}
	ARRAY_FOR_EACH (cpu, stream->rings.cpus) {
		if (cpu_list_has(&had_ring, cpu->cpu))
			give_ring(stream, cpu, RING_OF_STACKS, now);
		cpu->lasting[RING_OF_STACKS] = cpu_list_has(&lasting, cpu->cpu);
		if (cpu->busy_at > now - IDLE_SECONDS)
			ring_set_watch(&stream->rings, cpu);
	}
}

/* Returns whether the target has run on a CPU that had no ring for records. */
static bool follow_to_ringless_cpus(struct stream *stream, double now)
{
	struct cpu_list ringless = {0};
	bool missed = false;

	ARRAY_FOR_EACH (cpu, stream->rings.cpus)
		if (!cpu->rings[RING_OF_RECORDS].control && cpu_list_has(&stream->rings.online, cpu->cpu))
			cpu_list_add(&ringless, cpu->cpu);
	if (!cpu_list_count(&ringless))
		return false;
	AUTO_FREE double *seconds = allocate(stream->rings.cpus.count * sizeof(*seconds));
	add_up_time_on(stream, &ringless, seconds);
	ARRAY_FOR_EACH (cpu, stream->rings.cpus) {
		double ran = seconds[cpu - stream->rings.cpus.items];

		/* Less is rounding: the same readings may be added in another order. */
		if (ran < cpu->ran_before + 1e-7)
			continue;
		stream->unsampled_seconds += ran - cpu->ran_before;
		cpu->ran_before = ran;
		cpu->busy_at = now;
		give_ring(stream, cpu, RING_OF_RECORDS, now);
		missed = true;
	}
	return missed;
}

bool stream_covers_machine(const struct stream *stream, const struct cpu_list *cpus)
{
	size_t covered = 0;

	ARRAY_FOR_EACH (cpu, stream->rings.cpus)
		covered += cpu_list_has(&stream->rings.online, cpu->cpu) && (!cpus || cpu_list_has(cpus, cpu->cpu));
	return covered == cpu_list_count(&stream->rings.online);
}

bool stream_watch_cpus(struct stream *stream)
{
	double now = clock_now();

	stream->rings.online = cpu_list_online(stream->root);
	bool missed = follow_to_ringless_cpus(stream, now), added = !stream_covers_machine(stream, NULL);
	ARRAY_FOR_EACH (cpu, stream->rings.cpus)
		if (stream->stack_events && cpu->busy_at > stream->watched_at && !cpu->rings[RING_OF_STACKS].control)
			give_ring(stream, cpu, RING_OF_STACKS, now);
	stream->watched_at = now;
	stream->cpu_was_added |= added;
	return missed || added;
}

void stream_explain_cpus(const struct stream *stream, struct profile *interval)
{
	if (stream->unsampled_seconds > 0) {
		AUTO_FREE char *text =
			string_format("The target ran for %.3f s on CPUs that had no buffer for samples yet; "
				      "that time is in %s.",
				      stream->unsampled_seconds, FUNCTION_UNSAMPLED);

		profile_note(interval, "ringless CPUs", false, text);
	}
	if (stream->lacked_memory)
		profile_note(interval, "ring memory", true,
			     "No memory could be locked for the samples or stacks of some CPUs. To get them, raise: "
			     "ulimit -l");
	if (stream->cpu_was_added)
		profile_note(interval, "added CPUs", true,
			     "A CPU was added to the machine during the run, and time on it is in " FUNCTION_UNSAMPLED
			     ". To sample it, start pftop again.");
}
