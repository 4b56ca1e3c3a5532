#include "collectors/replay/survey/sharing.h"

enum { SLOT_BITS = 12, SECONDS_REMEMBERED = 10 };

/* One thread's stores to a line, in one trace. */
struct writer {
	pid_t tid;
	unsigned survey, rewrites;
	uint64_t bytes;
	double time;
};

struct written_line {
	uint64_t number;
	pid_t pid;
	struct writer latest, other;
};

struct written_lines {
	struct written_line slots[1 << SLOT_BITS];
};

struct written_lines *written_lines_create(void)
{
	return allocate(sizeof(struct written_lines));
}

static bool is_recent(const struct writer *writer, double now)
{
	return writer->tid && now < writer->time + SECONDS_REMEMBERED;
}

static bool keeps_writing(const struct writer *writer)
{
	return writer->rewrites >= FEWEST_RUNS;
}

static struct written_line *slot_for(struct written_lines *lines, pid_t pid, const struct memory_access *store)
{
	return &lines->slots[slot_of(store->address / LINE_SIZE + ((uint64_t)pid << 42), SLOT_BITS)];
}

static bool holds(const struct written_line *line, pid_t pid, const struct memory_access *store)
{
	return line->number == store->address / LINE_SIZE && line->pid == pid;
}

/* An array that is written once must not push out the few lines that threads fight over. */
static void note_store(struct written_lines *lines, pid_t pid, struct writer writer, const struct memory_access *store)
{
	struct written_line *line = slot_for(lines, pid, store);

	if (!holds(line, pid, store)) {
		if (is_recent(&line->latest, writer.time) && keeps_writing(&line->latest) && !keeps_writing(&writer))
			return;
		*line = (struct written_line){store->address / LINE_SIZE, pid};
	}
	if (line->latest.survey != writer.survey) {
		line->other = line->latest.tid == writer.tid ? line->other : line->latest;
		line->latest = writer;
		line->latest.rewrites = 0;
	}
	uint64_t bytes = bytes_in_line(store, line->number);
	line->latest.rewrites += (line->latest.bytes & bytes) != 0;
	line->latest.bytes |= bytes;
}

/* Work that passes from one thread to another writes the same bytes too, but seldom again and again. */
static void judge_store(const struct written_line *line, const struct memory_access *store, double now,
			struct block_finding *finding)
{
	if (!is_recent(&line->other, now))
		return;
	if (!(line->latest.bytes & line->other.bytes))
		finding->facts[FACT_FALSELY_SHARED_STORES]++;
	else if (keeps_writing(&line->latest) && keeps_writing(&line->other))
		finding->facts[FACT_TRULY_SHARED_STORES]++;
	else
		return;
	finding->shared = store->address;
}

void sharing_survey(struct path *path, struct written_lines *lines, struct thread_id thread, double now)
{
	uint64_t previous = 0;
	struct writer writer = {thread.tid, path->surveys, .time = now};

	ARRAY_FOR_EACH (run, path->runs)
		for (const struct memory_access *access = run->fetch + 1; run->block && access < run->end; access++) {
			if (!(access->flags & ACCESS_STORE))
				continue;
			writer.rewrites = access->address == previous ? writer.rewrites + 1 : 0;
			previous = access->address;
			note_store(lines, thread.pid, writer, access);
		}
	ARRAY_FOR_EACH (run, path->runs)
		for (const struct memory_access *access = run->fetch + 1; run->block && access < run->end; access++) {
			const struct written_line *line = slot_for(lines, thread.pid, access);

			if (access->flags & ACCESS_STORE && holds(line, thread.pid, access))
				judge_store(line, access, now, &run->block->finding);
		}
}
