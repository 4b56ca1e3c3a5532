#include "collectors/perf/stream.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collectors/perf/event.h"
#include "collectors/perf/stream_state.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#define STACK_EVENT_LIMIT 8192 /* and a quarter of the descriptors */

struct stream *stream_create(const char *root, char **refusal)
{
	struct stream *stream = allocate(sizeof(*stream));
	enum ring_status status = ring_set_init(&stream->rings, root);

	stream->root = root;
	if (status == RING_READY)
		return stream;
	*refusal = status == RING_NO_EVENT ? event_explain_refusal(errno)
					   : string_copy("No memory can be locked for samples, so there are no "
							 "functions or counts. To get them, raise: ulimit -l");
	stream_destroy(stream);
	return NULL;
}

static void close_event(struct stream *stream, struct followed *followed)
{
	close(followed->descriptor);
	stream->stack_events -= followed->channel == CHANNEL_STACK;
	map_remove(&stream->followed, followed);
}

void stream_destroy(struct stream *stream)
{
	if (!stream)
		return;
	MAP_FOR_EACH (struct followed, followed, &stream->followed)
		close_event(stream, followed);
	ring_set_deinit(&stream->rings);
	map_clear(&stream->finished);
	ARRAY_FOR_EACH (pending, stream->pending)
		free(pending->copy);
	free(stream->pending.items);
	free(stream);
}

size_t stream_open_stack_rings(struct stream *stream)
{
	return ring_set_add_stack_rings(&stream->rings);
}

static struct followed *open_event(struct stream *stream, struct followed wanted, struct perf_event_attr attributes,
				   int leader)
{
	const struct ring *ring = ring_of(&wanted);
	uint64_t id;

	attributes.disabled = leader < 0; /* until the whole group has its ring */
	attributes.inherit = wanted.channel != CHANNEL_FAULTS;
	attributes.sample_type |= RECORD_SAMPLE_TYPE;
	attributes.sample_id_all = 1;
	attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	attributes.use_clockid = 1;
	attributes.clockid = CLOCK_MONOTONIC;
	int descriptor = event_open(attributes, wanted.tid, wanted.on->cpu, leader);
	if (descriptor < 0)
		return NULL;
	if ((ring->control && ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->owner)) ||
	    ioctl(descriptor, PERF_EVENT_IOC_ID, &id)) {
		close(descriptor);
		return NULL;
	}
	struct followed *followed = map_obtain(&stream->followed, &id, sizeof(id), sizeof(*followed));
	*followed = wanted;
	followed->descriptor = descriptor;
	return followed;
}

/* Sets *first to the first event that it opens, if it is NULL. */
static bool follow_on_cpu(struct stream *stream, const struct cpu_rings *cpu, struct stream_request request, pid_t tid,
			  struct followed **first)
{
	int leader = -1;

	for (size_t i = 0; i < request.count; i++) {
		struct followed wanted = {.tid = tid, .channel = request.channel + i, .on = cpu};
		struct followed *followed = open_event(stream, wanted, request.events[i], leader);

		if (!followed)
			return false;
		stream->stack_events += followed->channel == CHANNEL_STACK;
		leader = i ? leader : followed->descriptor;
		*first = *first ? *first : followed;
	}
	return request.events->enable_on_exec || !ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
}

static bool includes(const struct cpu_list *cpus, int cpu)
{
	return !cpus || cpu_list_has(cpus, cpu);
}

bool stream_follow(struct stream *stream, struct stream_request request, pid_t tid)
{
	struct followed *first = NULL;

	if (request.channel == CHANNEL_STACK && (long)(stream->stack_events + stream->rings.cpus.count) >
							MIN(STACK_EVENT_LIMIT, event_descriptor_room() / 4)) {
		errno = EMFILE;
		return false;
	}

	ARRAY_FOR_EACH (cpu, stream->rings.cpus) {
		if (!includes(request.cpus, cpu->cpu) || follow_on_cpu(stream, cpu, request, tid, &first))
			continue;
		for (struct followed *next; first; first = next) {
			next = map_next(first);
			close_event(stream, first);
		}
		return false;
	}
	return true;
}

void stream_set_enabled(const struct stream *stream, unsigned channel, bool enabled)
{
	MAP_FOR_EACH (const struct followed, followed, &stream->followed)
		if (followed->channel == channel)
			ioctl(followed->descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void stream_unfollow(struct stream *stream, unsigned channel, size_t count)
{
	MAP_FOR_EACH (struct followed, followed, &stream->followed)
		if (followed->channel - channel < count)
			close_event(stream, followed);
}

/* A pinned event that has lost its counter can no longer be read. */
struct stream_total followed_read(struct followed *followed)
{
	uint64_t count_and_running[2];

	if (read(followed->descriptor, count_and_running, sizeof(count_and_running)) > 0)
		followed->last_read = (struct stream_total){count_and_running[0], count_and_running[1] * 1e-9};
	return followed->last_read;
}

static void add_total(struct stream_total *total, struct stream_total part)
{
	total->count += part.count;
	total->running += part.running;
}

static void finish(struct stream *stream, struct followed *followed)
{
	unsigned key[] = {followed->channel, followed->on->cpu};
	struct finished *finished = map_obtain(&stream->finished, key, sizeof(key), sizeof(*finished));

	finished->channel = followed->channel;
	finished->on = followed->on;
	add_total(&finished->total, followed_read(followed));
	close_event(stream, followed);
}

/* An event with no ring always reports a hang-up, so it goes by the others of its thread. */
void stream_close_finished(struct stream *stream)
{
	struct map lives = {0}; /* bool, by tid */

	MAP_FOR_EACH (struct followed, followed, &stream->followed) {
		struct pollfd event = {.fd = followed->descriptor};

		if (!ring_of(followed)->control)
			continue;
		bool *alive = map_obtain(&lives, &followed->tid, sizeof(followed->tid), sizeof(*alive));
		if (poll(&event, 1, 0) > 0 && (event.revents & POLLHUP))
			finish(stream, followed);
		else
			*alive = true;
	}
	MAP_FOR_EACH (struct followed, followed, &stream->followed) {
		const bool *alive = map_find(&lives, &followed->tid, sizeof(followed->tid));

		if (alive && !*alive)
			finish(stream, followed);
	}
	map_clear(&lives);
}

struct stream_total stream_total(const struct stream *stream, unsigned channel, const struct cpu_list *cpus)
{
	struct stream_total total = {0};

	MAP_FOR_EACH (struct followed, followed, &stream->followed)
		if (followed->channel == channel && includes(cpus, followed->on->cpu))
			add_total(&total, followed_read(followed));
	MAP_FOR_EACH (const struct finished, finished, &stream->finished)
		if (finished->channel == channel && includes(cpus, finished->on->cpu))
			add_total(&total, finished->total);
	return total;
}

size_t stream_cpu_count(const struct stream *stream)
{
	return stream->rings.cpus.count;
}

size_t stream_ring_count(const struct stream *stream)
{
	return stream ? stream->rings.mapped.count : 0;
}

int stream_descriptor(const struct stream *stream, size_t ring)
{
	const struct ring *mapped = stream->rings.mapped.items[ring];

	return mapped->watch ? ring_watch_descriptor(mapped->watch) : mapped->owner;
}

/* False for the sample of an event that has since been closed. */
static bool find_channel(const struct stream *stream, struct record *record)
{
	if (record->kind != RECORD_SAMPLE)
		return true;
	const struct followed *followed = map_find(&stream->followed, &record->event_id, sizeof(record->event_id));
	if (followed)
		record->sample.channel = followed->channel;
	return followed;
}

static void take_records(struct stream *stream, struct cpu_rings *cpu, enum ring_kind kind, double now)
{
	struct ring *ring = &cpu->rings[kind];
	struct record record;

	if (ring->watch)
		ring_watch_note_drain(ring->watch);
	if (!ring->control || ring_is_empty(ring))
		return;
	cpu->busy_at = now;
	ring_set_watch(&stream->rings, cpu);
	/* A stack that was dropped costs only precision. */
	for (const struct perf_event_header *raw; (raw = ring_next(ring));)
		if (record_decode(raw, &record) && find_channel(stream, &record) &&
		    !(kind == RING_OF_STACKS && record.kind == RECORD_LOST))
			*ARRAY_PUSH(stream->pending) = (struct pending){record, .arrival = stream->arrivals++};
}

static struct pending out_of_ring(const struct stream *stream, struct pending pending)
{
	const struct perf_event_header *raw = pending.record.raw;

	pending.copy = memcpy(allocate(raw->size), raw, raw->size);
	record_decode(pending.copy, &pending.record);
	find_channel(stream, &pending.record);
	return pending;
}

static int by_time(const void *first, const void *second)
{
	const struct pending *a = first, *b = second;

	if (a->record.time != b->record.time)
		return a->record.time < b->record.time ? -1 : 1;
	return a->arrival < b->arrival ? -1 : 1;
}

void stream_drain(struct stream *stream, void (*receive)(void *context, const struct record *record), void *context)
{
	/* A later record waits for the next drain: what led to it may be in a ring that has already been read. */
	double now = clock_now();
	uint64_t horizon = now * 1e9;
	size_t first_new = stream->arrivals, kept = 0;

	for (enum ring_kind kind = 0; kind < RING_KIND_COUNT; kind++)
		ARRAY_FOR_EACH (cpu, stream->rings.cpus)
			take_records(stream, cpu, kind, now);
	if (stream->pending.count)
		qsort(stream->pending.items, stream->pending.count, sizeof(*stream->pending.items), by_time);
	ARRAY_FOR_EACH (pending, stream->pending) {
		if (pending->record.time > horizon && pending->arrival >= first_new) {
			stream->pending.items[kept++] = out_of_ring(stream, *pending);
			continue;
		}
		receive(context, &pending->record);
		free(pending->copy);
	}
	stream->pending.count = kept;
	ARRAY_FOR_EACH (ring, stream->rings.mapped)
		ring_release(*ring);
}
