#include "model/stack_times.h"

#include "base/text.h"
#include "model/python.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct time_kind_info kinds[TIME_KIND_COUNT] = {
	[WAIT_LOCK] = {"lock", "for a lock", "hold it for less time, never over I/O, or split it", .never_idle = true},
	[WAIT_GIL] = {"gil", "for the GIL", "use processes in place of threads, or native code that releases it",
		      .never_idle = true},
	[WAIT_CONDITION] = {"condition", "on a condition"},
	[WAIT_DISK] = {"disk", "for the disk", "read, write and sync in larger batches, or beside other work",
		       .never_idle = true},
	[WAIT_NETWORK] = {"network", "for the network"},
	[WAIT_PIPE] = {"pipe", "for a pipe"},
	[WAIT_TERMINAL] = {"terminal", "for the terminal"},
	[WAIT_SLEEP] = {"sleep", "in a sleep"},
	[WAIT_CHILD] = {"child", "for a child"},
	[WAIT_MEMORY] = {"memory", "for its memory map or for pages",
			 "reuse buffers instead of mapping them anew, and read mapped files ahead", .never_idle = true},
	[WAIT_STOPPED] = {"stopped", "while stopped"},
	[WAIT_OTHER] = {"other", "in the kernel"},
	[KERNEL_SYSTEM_CALL] = {"system call", .remedy = "batch the calls, or make fewer", .never_idle = true},
	[KERNEL_PAGE_FAULT] = {"page fault", .remedy = "reuse the buffer instead of getting fresh memory",
			       .never_idle = true},
	[KERNEL_OTHER] = {"kernel", .remedy = "look for system calls, and for large buffers that are made anew",
			  .never_idle = true},
	[QUEUED_FOR_CPU] = {"run queue", .never_idle = true},
};

const struct time_kind_info *time_kind_info(enum time_kind kind)
{
	return &kinds[kind];
}

void stack_times_deinit(struct stack_times *times)
{
	MAP_FOR_EACH (struct stack_time, row, &times->rows)
		free((void *)row->place.frames);
	MAP_FOR_EACH (char *, text, &times->texts)
		free(*text);
	map_clear(&times->rows);
	map_clear(&times->functions);
	map_clear(&times->texts);
}

static char *own_text(struct stack_times *times, const char *text)
{
	char **own = map_find(&times->texts, text, strlen(text));

	if (own)
		return *own;
	AUTO_FREE char *clean = text_clean(text);
	own = map_obtain(&times->texts, clean, strlen(clean), sizeof(*own));
	if (!*own)
		*own = string_copy(clean);
	return *own;
}

const struct function *stack_times_function(struct stack_times *times, const char *name, const char *module)
{
	char *const key[] = {own_text(times, name), own_text(times, module)};
	struct function *function = map_obtain(&times->functions, key, sizeof(key), sizeof(*function));

	function->name = key[0];
	function->module = key[1];
	return function;
}

void time_amount_add(struct time_amount *into, struct time_amount from)
{
	into->seconds += from.seconds;
	into->variance += from.variance;
	into->samples += from.samples;
	into->idle_seconds += from.idle_seconds;
	into->faults += from.faults;
	into->calls += from.calls;
	into->counted_seconds += from.counted_seconds;
	into->holder_waiting_seconds += from.holder_waiting_seconds;
	into->surely_idle_seconds += from.surely_idle_seconds;
}

double time_amount_calls(struct time_amount amount)
{
	return amount.counted_seconds > amount.seconds / 2 ? amount.calls * amount.seconds / amount.counted_seconds : 0;
}

struct value time_amount_value(struct time_amount amount)
{
	return (struct value){amount.seconds, Z_95 * sqrt(amount.variance), SOURCE_SAMPLED};
}

struct stack_time *stack_times_add(struct stack_times *times, struct time_place place, struct time_amount amount)
{
	enum { BEFORE_FRAMES = 5 };
	size_t frame_bytes = place.depth * sizeof(*place.frames);

	place.call = own_text(times, place.call);
	place.object = own_text(times, place.object);
	place.line = place.line ? own_text(times, place.line) : NULL;
	if (place.site.path)
		place.site = (struct owners_call){own_text(times, place.site.path),
						  own_text(times, place.site.build_id), place.site.offset};
	/* A site gets its line later, and a row from a snapshot has only that. */
	const void *key[BEFORE_FRAMES + STACK_DEPTH_LIMIT + 1] = {
		&kinds[place.kind], place.call, place.object, place.site.path ?: place.line, (void *)place.site.offset};
	memcpy(key + BEFORE_FRAMES, place.frames, frame_bytes);
	struct stack_time *row =
		map_obtain(&times->rows, key, BEFORE_FRAMES * sizeof(*key) + frame_bytes, sizeof(*row));
	if (!row->place.frames) {
		row->place = place;
		row->place.frames = memcpy(allocate(frame_bytes), place.frames, frame_bytes);
	}
	row->place.line = row->place.line ?: place.line;
	time_amount_add(&row->amount, amount);
	return row;
}

void stack_times_set_line(struct stack_times *times, struct stack_time *row, const char *line)
{
	row->place.line = own_text(times, line);
}

static void add_foreign_row(struct stack_times *into, struct time_place place, struct time_amount amount)
{
	const struct function *frames[STACK_DEPTH_LIMIT + 1];

	for (size_t i = 0; i < place.depth; i++)
		frames[i] = stack_is_mark(place.frames[i])
				    ? place.frames[i]
				    : stack_times_function(into, place.frames[i]->name, place.frames[i]->module);
	place.frames = frames;
	stack_times_add(into, place, amount);
}

static int heavier_first(const void *first, const void *second)
{
	double a = (*(const struct stack_time *const *)first)->amount.seconds;
	double b = (*(const struct stack_time *const *)second)->amount.seconds;

	return (a < b) - (a > b);
}

/* A light row first loses only its object and line: a function that waits briefly for each of many files still shows.
 */
void stack_times_prune(struct stack_times *times)
{
	const struct function *minor = stack_mark(MARK_MINOR);
	size_t count = 0;
	struct stack_times pruned = {0};

	if (map_count(&times->rows) <= STACK_TIME_LIMIT)
		return;
	AUTO_FREE const struct stack_time **rows = allocate(map_count(&times->rows) * sizeof(*rows));
	MAP_FOR_EACH (const struct stack_time, row, &times->rows)
		rows[count++] = row;
	qsort(rows, count, sizeof(*rows), heavier_first);
	for (size_t i = 0; i < count; i++) {
		struct time_place place = rows[i]->place;

		if (i >= STACK_TIME_LIMIT / 3)
			place = (struct time_place){place.kind, place.call, "", place.frames, place.depth};
		if (map_count(&pruned.rows) >= 2 * STACK_TIME_LIMIT / 3)
			place = (struct time_place){place.kind, "", "", &minor, 1};
		add_foreign_row(&pruned, place, rows[i]->amount);
	}
	stack_times_deinit(times);
	*times = pruned;
}

void stack_times_merge(struct stack_times *into, const struct stack_times *from)
{
	MAP_FOR_EACH (const struct stack_time, row, &from->rows)
		add_foreign_row(into, row->place, row->amount);
	stack_times_prune(into);
}

void stack_times_divide(struct stack_times *times, double runs)
{
	MAP_FOR_EACH (struct stack_time, row, &times->rows) {
		row->amount.seconds /= runs;
		row->amount.variance /= runs * runs;
		row->amount.idle_seconds /= runs;
		row->amount.faults /= runs;
		row->amount.calls /= runs;
		row->amount.counted_seconds /= runs;
		row->amount.holder_waiting_seconds /= runs;
		row->amount.surely_idle_seconds /= runs;
	}
}

double stack_times_seconds(const struct stack_times *times)
{
	double seconds = 0;

	MAP_FOR_EACH (const struct stack_time, row, &times->rows)
		seconds += row->amount.seconds;
	return seconds;
}

static bool begins_with_any(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strncmp(text, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/* By name too, for what is linked statically or comes from a header. */
bool frame_is_system_code(const char *name, const char *module)
{
	static const char *const modules[] = {"libc.so", "libc-2",	"libpthread", "librt.",	       "ld-linux",
					      "ld-musl", "libstdc++",	"libc++",     "libgcc_s",      "libgfortran",
					      "libgomp", "libomp",	"libiomp",    "[vdso]",	       "libjemalloc",
					      "libaio.", "libtcmalloc", "liburing",   "libpftop-timer"};
	static const char *const names[] = {
		"std::",     "void std::", "core::",	 "alloc::",	"__gnu_cxx::",
		"__gthread", "pthread_",   "__pthread_", "___pthread_", "__lll_",
		"__futex_",  "__libc_",	   "_IO_",	 "__syscall_",	"__internal_syscall",
		"runtime.",  "syscall.",   "__mem",	 "_int_",	"[plt]"};

	return !*module || frame_is_pythons_own(name, module) || begins_with_any(module, modules, COUNT_OF(modules)) ||
	       begins_with_any(name, names, COUNT_OF(names));
}

bool frame_answers_for_nothing(const char *name, const char *module)
{
	return frame_is_system_code(name, module) || !strcmp(name, "_start");
}

/* Python frames that could not be read have the owner among them. */
bool frame_can_own_time(const char *name, const char *module)
{
	return !frame_answers_for_nothing(name, module) || !strcmp(name, FUNCTION_PYTHON);
}

static bool can_own_time(const struct time_place *place, size_t depth)
{
	return frame_can_own_time(place->frames[depth]->name, place->frames[depth]->module);
}

/* A line of Python is the frame below its function. */
static const char *python_line_below(const struct time_place *place, size_t depth)
{
	const struct function *below = depth + 1 < place->depth ? place->frames[depth + 1] : NULL;

	return below && python_line_of_frame(below->name, below->module) ? below->name : NULL;
}

/* Of those above a depth, the innermost; or `otherwise`. */
static size_t python_function_above(const struct time_place *place, size_t depth, bool is_programs, size_t otherwise)
{
	while (depth--)
		if (python_line_below(place, depth) && can_own_time(place, depth) == is_programs)
			return depth;
	return otherwise;
}

/* The C library, or code with no name, says less than the Python function that it works for. */
static size_t owners_depth(const struct time_place *place)
{
	for (size_t i = place->depth; i--;)
		if (can_own_time(place, i))
			return strstr(place->frames[i]->name, "+0x") ? python_function_above(place, i, true, i) : i;
	return python_function_above(place, place->depth, false, place->depth - 1);
}

const struct function *time_place_owner(const struct time_place *place)
{
	return place->frames[owners_depth(place)];
}

const char *time_place_line(const struct time_place *place)
{
	return python_line_below(place, owners_depth(place)) ?: place->line;
}

char *time_place_subject(const struct time_place *place)
{
	bool names_call = *place->call && (!*place->object || strcmp(place->call, "futex") != 0);

	return string_format("%s%s%s", names_call ? place->call : "", names_call && *place->object ? " " : "",
			     place->object);
}

char *time_place_label(const struct time_place *place)
{
	AUTO_FREE char *subject = time_place_subject(place);

	return string_format("[%s%s%s]", kinds[place->kind].name, *subject ? ": " : "", subject);
}
