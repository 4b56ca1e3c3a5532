#include "collectors/stacks/openmp_frames.h"

#include "collectors/stacks/call_site.h"
#include "collectors/stacks/own_code.h"
#include "model/parallel.h"

#include <string.h>

#define REMEMBERED_WAIT_LIMIT 4096

struct frame {
	const struct symbol *symbol;
	uint64_t address; /* the entry, in a restored one */
	bool of_runtime, is_body, restored;
};

struct reading {
	struct openmp_frames *known;
	const struct unwinder *unwinder;
	struct address_spaces *spaces;
	pid_t pid;
	struct frame frames[2 * STACK_DEPTH_LIMIT]; /* from the outermost */
	size_t count;
	size_t trail_left; /* of the unwinder's, which is searched from the outermost too */
	bool lacks_registers;
	struct openmp_position position;
};

void openmp_frames_deinit(struct openmp_frames *frames)
{
	openmp_calls_deinit(&frames->calls);
	names_deinit(&frames->names);
	map_clear(&frames->waits);
}

const struct symbol *openmp_wait_symbol(struct openmp_frames *frames, enum openmp_call wait, const char *module)
{
	static const char *const names[OPENMP_WAIT_COUNT] = {
		[OPENMP_BARRIER] = FUNCTION_OPENMP_BARRIER, [OPENMP_CRITICAL] = FUNCTION_OPENMP_CRITICAL,
		[OPENMP_LOCK] = FUNCTION_OPENMP_LOCK,	    [OPENMP_ORDERED] = FUNCTION_OPENMP_ORDERED,
		[OPENMP_IDLE] = FUNCTION_OPENMP_IDLE,
	};

	return names_symbol(&frames->names, names[wait], module);
}

static bool is_c_library(const struct symbol *symbol)
{
	static const char *const modules[] = {"libc.so", "libc-2", "libpthread", "ld-", "[vdso]", "libasan", "libtsan"};
	static const char *const names[] = {"start_thread", "clone", "clone3", "__clone", "__clone3", "sched_yield"};

	for (size_t i = 0; i < COUNT_OF(modules); i++)
		if (!strncmp(symbol->module, modules[i], strlen(modules[i])))
			return true;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(symbol->name, names[i]))
			return true;
	return false;
}

/* A thread that the C library started straight in the runtime. The loader also runs the runtime's constructors. */
static size_t count_worker_frames(const struct unwound *unwound)
{
	size_t inner = unwound->depth;

	while (inner && is_c_library(unwound->symbols[inner - 1]) &&
	       strncmp(unwound->symbols[inner - 1]->module, "ld-", 3) != 0)
		inner--;
	const struct symbol *first = inner ? unwound->symbols[inner - 1] : NULL;
	return unwound->complete && first && openmp_is_runtime(first) && !openmp_call_named(first->name)
		       ? unwound->depth - inner
		       : 0;
}

static const struct registers *registers_at(struct reading *reading, uint64_t address)
{
	for (size_t i = reading->trail_left; i--;)
		if (reading->unwinder->trail[i].address == address) {
			reading->trail_left = i;
			return &reading->unwinder->trail[i].registers;
		}
	return NULL;
}

/* Nothing unless the register outlasts calls, and holds a function's entry. */
static struct frame function_held(const struct reading *reading, const struct registers *registers, unsigned number)
{
	uint64_t entry;

	if (!registers || !(register_layout.preserved >> number & 1) || !register_get(registers, number, &entry) ||
	    !address_spaces_is_code(reading->spaces, reading->pid, entry))
		return (struct frame){0};
	struct location location = address_spaces_locate(reading->spaces, reading->pid, entry);
	if (location.into_function || own_code_is_libftrace(location.symbol->module))
		return (struct frame){0};
	return (struct frame){location.symbol, entry, openmp_is_runtime(location.symbol), .is_body = true,
			      .restored = true};
}

/* The runtimes call a body through a register, which still names it after the body has jumped elsewhere. */
static struct frame body_called_at(const struct reading *reading, const struct registers *registers, uint64_t address)
{
	unsigned char code[CALL_SITE_BYTES];
	unsigned number;

	if (address_spaces_read_code(reading->spaces, reading->pid, address + 1 - sizeof(code), 0, sizeof(code), code,
				     &(size_t){0}) != sizeof(code) ||
	    !call_ending_through_register(code, &number))
		return (struct frame){0};
	return function_held(reading, registers, number);
}

/* The runtime calls the C library by name. Through a pointer it calls a task, which may end in a jump there. */
static bool calls_through_pointer(const struct reading *reading, uint64_t address)
{
	unsigned char code[CALL_SITE_BYTES];
	int64_t to_slot = 0;

	return address_spaces_read_code(reading->spaces, reading->pid, address + 1 - sizeof(code), 0, sizeof(code),
					code, &(size_t){0}) == sizeof(code) &&
	       call_ending(code, &to_slot) == CALL_INDIRECT && !to_slot;
}

static bool serves_runtime(const struct reading *reading, const struct symbol *symbol)
{
	const struct frame *caller = reading->count ? &reading->frames[reading->count - 1] : NULL;

	return caller && caller->of_runtime && is_c_library(symbol) &&
	       !(openmp_is_runtime(caller->symbol) && calls_through_pointer(reading, caller->address));
}

static struct location entry_of(const struct reading *reading, uint64_t address)
{
	struct location location = address_spaces_locate(reading->spaces, reading->pid, address);

	if (location.into_function != UINT64_MAX)
		location.offset -= location.into_function;
	return location;
}

/* libgomp's workers keep it in that register until their next region. */
static void find_last_body(struct reading *reading, const struct registers *registers)
{
	uint64_t entry = 0;

	for (unsigned number = 0; number < REGISTER_LIMIT; number++) {
		struct frame held = function_held(reading, registers, number);

		if (!held.symbol || held.of_runtime || held.address == entry)
			continue;
		if (entry)
			return;
		entry = held.address;
	}
	if (entry)
		reading->position.body = entry_of(reading, entry);
}

static bool calls_bodies(const struct symbol *symbol)
{
	return !strcmp(symbol->name, "__kmp_invoke_microtask") ||
	       (!strncmp(symbol->name, "GOMP_", strlen("GOMP_")) && openmp_call_named(symbol->name) == OPENMP_PARALLEL);
}

/* `expected` says within how many frames a body is to come. */
static void take_frame(struct reading *reading, const struct unwound *unwound, size_t index, int *expected)
{
	const struct symbol *symbol = unwound->symbols[index];
	struct frame frame = {symbol, unwound->addresses[index],
			      openmp_is_runtime(symbol) || serves_runtime(reading, symbol)};
	bool starts_worker =
		reading->position.worker_frames && index + 1 + reading->position.worker_frames == unwound->depth;

	reading->position.keeps_master |= starts_worker && strstr(symbol->module, "libgomp");
	frame.is_body = !frame.of_runtime && *expected > 0;
	*expected = frame.of_runtime ? *expected - 1 : 0;
	reading->frames[reading->count++] = frame;
	if (!index || !frame.of_runtime || !(starts_worker || calls_bodies(symbol)))
		return;
	const struct registers *registers = registers_at(reading, frame.address);
	struct frame body = body_called_at(reading, registers, frame.address);
	/* libomp runs GCC's bodies through a function of its own. */
	*expected = body.of_runtime ? 2 : 1;
	/* A blocked thread's registers are not known, and the next frame may be one that the body jumped to. */
	if (!body.symbol && reading->lacks_registers && !is_outlined_name(unwound->symbols[index - 1]->name))
		*expected = 0;
	if (body.symbol && !body.of_runtime && body.symbol != unwound->symbols[index - 1]) {
		reading->frames[reading->count++] = body;
		*expected = 0;
	} else if (!body.symbol && starts_worker) {
		find_last_body(reading, registers);
	}
}

/* Of the run of the runtime's frames that begins here. */
static enum openmp_call call_into(const struct reading *reading, size_t first)
{
	enum openmp_call named = openmp_call_named(reading->frames[first].symbol->name);
	const struct frame *caller = first ? &reading->frames[first - 1] : NULL;
	struct openmp_calls *calls = &reading->known->calls;

	if (first && first == reading->position.worker_frames)
		return OPENMP_IDLE;
	if (named || !caller)
		return named;
	return caller->restored ? openmp_call_ending(calls, reading->spaces, reading->pid, caller->address)
				: openmp_call_at(calls, reading->spaces, reading->pid, caller->address);
}

enum openmp_call openmp_last_wait(const struct openmp_frames *frames, const struct symbol *function)
{
	const enum openmp_call *last = map_find(&frames->waits, &function, sizeof(function));

	return last ? *last : OPENMP_NO_CALL;
}

/* An entry point's own instructions, such as those that take a free lock, are no wait. */
static enum openmp_call wait_in(const struct reading *reading, enum openmp_call call)
{
	const struct symbol *leaf = reading->position.leaf;
	struct map *waits = &reading->known->waits;
	enum openmp_call wait = call == OPENMP_PARALLEL || call == OPENMP_IDLE ? OPENMP_BARRIER : call;

	if ((call && !openmp_call_may_wait(call)) || openmp_call_named(leaf->name))
		return OPENMP_NO_CALL;
	if (!call)
		return openmp_last_wait(reading->known, leaf);
	if (map_count(waits) >= REMEMBERED_WAIT_LIMIT)
		map_clear(waits);
	if (openmp_is_runtime(leaf) || strstr(leaf->name, "sched_yield"))
		*(enum openmp_call *)map_obtain(waits, &leaf, sizeof(leaf), sizeof(wait)) = wait;
	return call == OPENMP_IDLE ? call : wait;
}

/* Notes what the run of the runtime's frames does. `kept` frames of the program's are outside it. */
static void enter_runtime(struct reading *reading, enum openmp_call call, const struct frame *callee, size_t kept)
{
	struct openmp_position *position = &reading->position;
	uint64_t body = callee && callee->is_body ? callee->address : 0;
	bool opens = call != OPENMP_IDLE &&
		     (call == OPENMP_PARALLEL || body || (!call && position->wait && !position->in_region));

	if (!body && call == OPENMP_PARALLEL && kept && !reading->frames[kept - 1].restored)
		body = openmp_body_at(&reading->known->calls, reading->spaces, reading->pid,
				      reading->frames[kept - 1].address);
	struct location entry = body ? entry_of(reading, body) : (struct location){0};
	if (body && !position->in_region)
		position->body = entry;
	position->in_region |= opens || (call == OPENMP_IDLE && callee);
	if (opens && kept && position->opening_count < OPENMP_NESTING_LIMIT)
		position->openings[position->opening_count++] = (struct region_opening){kept, entry.symbol};
}

static void keep(struct reading *reading, size_t *kept, struct frame frame)
{
	if (!*kept || reading->frames[*kept - 1].symbol != frame.symbol)
		reading->frames[(*kept)++] = frame;
}

/* Returns how many frames are left. */
static size_t condense(struct reading *reading)
{
	struct frame *frames = reading->frames;
	size_t kept = 0;

	for (size_t first = 0, end; first < reading->count; first = end) {
		for (end = first + 1; frames[first].of_runtime && end < reading->count && frames[end].of_runtime;)
			end++;
		if (!frames[first].of_runtime) {
			keep(reading, &kept, frames[first]);
			continue;
		}
		enum openmp_call call = call_into(reading, first);
		bool innermost = end == reading->count;
		reading->position.wait = innermost ? wait_in(reading, call) : OPENMP_NO_CALL;
		reading->position.overhead = innermost && openmp_call_shares_work(call) ? call : OPENMP_NO_CALL;
		enter_runtime(reading, call, innermost ? NULL : &frames[end], kept);
		if (reading->position.wait)
			keep(reading, &kept,
			     (struct frame){openmp_wait_symbol(reading->known, reading->position.wait,
							       frames[first].symbol->module)});
		for (size_t i = first; innermost && !reading->position.wait && i < end; i++)
			keep(reading, &kept, frames[i]);
	}
	return kept;
}

/* A stack that is cut off may end before it reaches the runtime. */
static void find_body_by_name(struct reading *reading, const struct unwound *unwound)
{
	for (size_t i = unwound->depth; i-- && !reading->position.in_region;) {
		if (!is_outlined_name(unwound->symbols[i]->name))
			continue;
		reading->position.in_region = true;
		reading->position.body = entry_of(reading, unwound->addresses[i]);
	}
}

static bool concerns_openmp(const struct unwound *unwound)
{
	for (size_t i = 0; i < unwound->depth; i++)
		if (openmp_is_runtime(unwound->symbols[i]) ||
		    (!unwound->complete && is_outlined_name(unwound->symbols[i]->name)))
			return true;
	return false;
}

void openmp_frames_rewrite(struct openmp_frames *frames, const struct unwinder *unwinder, struct address_spaces *spaces,
			   pid_t pid, struct unwound *unwound)
{
	unwound->openmp = (struct openmp_position){.leaf = unwound->symbols[0]};
	if (!concerns_openmp(unwound))
		return;
	struct reading reading = {
		frames, unwinder, spaces, pid, .trail_left = unwinder->trail_length, .position = unwound->openmp};
	int expected = 0;

	reading.lacks_registers = unwinder->lacked_registers;
	reading.position.worker_frames = count_worker_frames(unwound);
	for (size_t i = unwound->depth; i--;)
		take_frame(&reading, unwound, i, &expected);
	size_t kept = condense(&reading);
	if (kept > STACK_DEPTH_LIMIT)
		return;
	if (!unwound->complete)
		find_body_by_name(&reading, unwound);
	unwound->depth = kept;
	for (size_t i = 0; i < kept; i++) {
		unwound->symbols[kept - 1 - i] = reading.frames[i].symbol;
		unwound->addresses[kept - 1 - i] = reading.frames[i].address;
	}
	for (size_t i = 0; i < reading.position.opening_count; i++)
		reading.position.openings[i].frame = kept - reading.position.openings[i].frame;
	unwound->openmp = reading.position;
	if (reading.position.wait)
		unwound->running = (struct running_loop){0};
}
