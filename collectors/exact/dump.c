#include "collectors/exact/dump.h"

#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define EVENTS "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw"
#define NO_OBJECT "???"
#define THREAD_MAKER "pthread_create"
#define STUB_BYTES 16
#define COUNT_LIMIT 1e17 /* years under Callgrind; even times 64 lanes, it fits in 64 bits */

struct parser {
	struct dumps *dumps;
	struct dump_facts *facts;
	struct object *object; /* NULL for code that Callgrind could not place */
	uint64_t entry;	       /* of the current function, if it has no object */
	bool calls_elsewhere;  /* the next call goes to another object */
	bool in_arc;	       /* the next position is where `arc` starts, and its costs are a callee's */
	struct arc arc;
	bool events_known, complete;
	double fetches;
	const char *fault;
};

void dumps_deinit(struct dumps *dumps)
{
	MAP_FOR_EACH (struct object, object, &dumps->objects) {
		free(object->path);
		map_clear(&object->executed);
		map_clear(&object->arcs);
	}
	map_clear(&dumps->objects);
}

struct executed *object_find(const struct object *object, uint64_t address)
{
	return map_find(&object->executed, &address, sizeof(address));
}

static struct executed *executed_at(struct parser *parser, uint64_t address)
{
	struct dumps *dumps = parser->dumps;

	if (!parser->object)
		return address - parser->entry < STUB_BYTES ? &dumps->stubs : &dumps->unplaced;
	size_t before = map_count(&parser->object->executed);
	struct executed *executed = map_obtain(&parser->object->executed, &address, sizeof(address), sizeof(*executed));

	executed->address = address;
	dumps->executed_count += map_count(&parser->object->executed) - before;
	if (dumps->executed_count > EXECUTED_LIMIT)
		parser->fault = "has more than 4 million different instructions";
	return executed;
}

static void finish_arc(struct parser *parser, uint64_t from)
{
	const uint64_t ends[] = {from, parser->arc.to};
	double count = parser->arc.jumps + parser->arc.calls;

	if (parser->object && !parser->calls_elsewhere) {
		struct executed *target = executed_at(parser, parser->arc.to);
		struct arc *arc = map_obtain(&parser->object->arcs, ends, sizeof(ends), sizeof(*arc));

		*(from == parser->arc.to ? &target->repeats : &target->arrivals) += count;
		*arc = (struct arc){from, parser->arc.to, arc->jumps + parser->arc.jumps,
				    arc->calls + parser->arc.calls};
	}
	parser->in_arc = parser->calls_elsewhere = false;
}

static double read_count(struct parser *parser, char **text)
{
	double count = (double)strtoull(*text, text, 10);

	parser->dumps->sum_of_counts += count;
	if (parser->dumps->sum_of_counts > COUNT_LIMIT)
		parser->fault = "has impossibly large counts";
	return count;
}

/* "0x1250 3 1", with trailing zeros left out. */
static void read_position(struct parser *parser, char *text)
{
	uint64_t address = strtoull(text, &text, 16);

	if (parser->in_arc) {
		finish_arc(parser, address);
		return;
	}
	struct executed *executed = executed_at(parser, address);
	for (enum cost cost = 0; cost < COST_COUNT; cost++) {
		double count = read_count(parser, &text);

		executed->costs[cost] += count;
		parser->fetches += cost == COST_FETCHES ? count : 0;
	}
}

/* "3 0x1250", or "3/4 0x1250" for a branch that was taken three times in four. */
static void read_jump(struct parser *parser, char *text)
{
	double jumps = read_count(parser, &text);

	parser->arc = (struct arc){.jumps = jumps, .to = strtoull(strchrnul(text, ' '), NULL, 16)};
	parser->in_arc = true;
}

static void read_call(struct parser *parser, char *text)
{
	read_jump(parser, text);
	parser->arc = (struct arc){.calls = parser->arc.jumps, .to = parser->arc.to};
}

static void read_object(struct parser *parser, char *path)
{
	parser->object = strcmp(path, NO_OBJECT)
				 ? map_obtain(&parser->dumps->objects, path, strlen(path) + 1, sizeof(struct object))
				 : NULL;
	if (parser->object && !parser->object->path)
		parser->object->path = string_copy(path);
}

static void read_called_object(struct parser *parser, char *path)
{
	parser->calls_elsewhere = !parser->object || strcmp(path, parser->object->path) != 0;
}

/* A function with no name is called by its address. */
static void read_function(struct parser *parser, char *name)
{
	parser->entry = strtoull(name, NULL, 16);
	parser->dumps->made_threads |= !strncmp(name, THREAD_MAKER, strlen(THREAD_MAKER));
}

static void read_pid(struct parser *parser, char *text)
{
	parser->facts->pid = (pid_t)strtol(text, NULL, 10);
}

static void read_first_block(struct parser *parser, char *text)
{
	parser->facts->from_start = !strtoull(text, NULL, 10);
}

static void read_trigger(struct parser *parser, char *function)
{
	parser->facts->cause = strstr(function, "exec") ? DUMP_BEFORE_EXEC : DUMP_BEFORE_FORK;
}

static void read_events(struct parser *parser, char *names)
{
	parser->events_known = !strcmp(names, EVENTS);
}

static void read_totals(struct parser *parser, char *text)
{
	parser->complete = (double)strtoull(text, NULL, 10) == parser->fetches;
}

static const struct line_kind {
	const char *start;
	void (*read)(struct parser *parser, char *rest);
	bool in_header;
} line_kinds[] = {
	{"0x", read_position, false},
	{"jcnd=", read_jump, false},
	{"jump=", read_jump, false},
	{"calls=", read_call, false},
	{"fn=", read_function, false},
	{"ob=", read_object, false},
	{"cob=", read_called_object, false},
	{"totals: ", read_totals, false},
	{"pid: ", read_pid, true},
	{"desc: Timerange: Basic block ", read_first_block, true},
	{"desc: Trigger: --dump-before=", read_trigger, true},
	{"events: ", read_events, true},
};

/* The header holds the command line, whose own lines may look like anything. */
static void read_line(struct parser *parser, char *line)
{
	for (const struct line_kind *kind = line_kinds; kind < line_kinds + COUNT_OF(line_kinds); kind++) {
		size_t length = strlen(kind->start);

		if (kind->in_header != parser->events_known && !strncmp(line, kind->start, length) &&
		    !(kind->read == read_pid && parser->facts->pid)) {
			kind->read(parser, line + length);
			return;
		}
	}
}

const char *dumps_read(struct dumps *dumps, FILE *stream, struct dump_facts *facts)
{
	struct parser parser = {.dumps = dumps, .facts = facts};
	char piece[PATH_MAX + sizeof("cob=\n")];

	*facts = (struct dump_facts){.cause = DUMP_AT_END};
	/* Only the start of a longer line matters: it is a function's name or the command. */
	for (bool starts_line = true; !parser.fault && fgets(piece, sizeof(piece), stream);) {
		char *end = strchrnul(piece, '\n');
		bool ends_line = *end;

		*end = '\0';
		if (starts_line)
			read_line(&parser, piece);
		starts_line = ends_line;
	}
	dumps->programs += facts->from_start;
	if (parser.fault || parser.complete)
		return parser.fault;
	return "is cut off or in an unknown format; check for room in TMPDIR";
}
