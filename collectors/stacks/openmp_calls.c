#include "collectors/stacks/openmp_calls.h"

#include "collectors/isa/control.h"
#include "collectors/stacks/call_site.h"
#include "symbols/function_table.h"
#include "symbols/imports.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#define SITE_LIMIT 20000
#define FILE_LIMIT 256
#define STUB_BYTES 16
#define FUNCTION_BYTES_LIMIT 65536
#define CALL_THROUGH_SLOT_BYTES 6
#define JUMPS_FOLLOWED 3
#define MOVE_NUMBER_OPCODE 0xb8 /* plus the register's number */
#define SEVERAL UINT64_MAX

struct importing_file {
	struct map slots; /* enum openmp_call */
};

struct search {
	struct openmp_calls *calls;
	struct address_spaces *spaces;
	pid_t pid;
};

static void forget_files(struct openmp_calls *calls)
{
	MAP_FOR_EACH (struct importing_file, file, &calls->files)
		map_clear(&file->slots);
	map_clear(&calls->files);
}

void openmp_calls_deinit(struct openmp_calls *calls)
{
	forget_files(calls);
	map_clear(&calls->sites);
	map_clear(&calls->bodies);
}

static bool begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Python's packages bring copies such as libgomp-a34b3233.so.1. */
bool openmp_is_runtime_module(const char *module)
{
	static const char *const stems[] = {"libgomp", "libomp", "libomp5", "libiomp5"};

	for (size_t i = 0; i < COUNT_OF(stems); i++)
		if (begins_with(module, stems[i]) && strspn(module + strlen(stems[i]), ".-"))
			return true;
	return false;
}

/* By name too, for a runtime that is linked statically. */
bool openmp_is_runtime(const struct symbol *symbol)
{
	return openmp_is_runtime_module(symbol->module) || begins_with(symbol->name, "GOMP_") ||
	       begins_with(symbol->name, "gomp_") || begins_with(symbol->name, "__kmp");
}

enum openmp_call openmp_call_named(const char *name)
{
	static const struct {
		const char *pattern;
		enum openmp_call call;
	} entries[] = {
		{"GOMP_parallel*", OPENMP_PARALLEL},
		{"GOMP_teams_reg", OPENMP_PARALLEL},
		{"__kmpc_fork_*", OPENMP_PARALLEL},
		{"GOMP_barrier*", OPENMP_BARRIER},
		{"GOMP_@(loop|sections)_end?(_cancel)", OPENMP_BARRIER},
		{"GOMP_@(single_copy_*|taskwait*|taskgroup_end)", OPENMP_BARRIER},
		{"__kmpc_@(*barrier*|reduce*|end_reduce|copyprivate|omp_taskwait*|end_taskgroup)", OPENMP_BARRIER},
		{"GOMP_@(critical|critical_name|atomic)_start", OPENMP_CRITICAL},
		{"__kmpc_critical*", OPENMP_CRITICAL},
		{"@(g|)omp_set_?(nest_)lock*", OPENMP_LOCK},
		{"__kmpc_set_?(nest_)lock", OPENMP_LOCK},
		{"GOMP_@(ordered_start|doacross*_wait|loop*_ordered_*_next)", OPENMP_ORDERED},
		{"__kmpc_@(ordered|doacross_wait)", OPENMP_ORDERED},
		{"@(GOMP_loop_*_next|__kmpc_dispatch_next*)", OPENMP_DISPATCH},
		{"GOMP_@(loop_*|task|taskloop*)", OPENMP_SHARING},
		{"__kmpc_@(for_static_*|dispatch_init*|omp_task|omp_task_alloc|taskloop*)", OPENMP_SHARING},
		{"@(GOMP|__kmpc|omp)_*", OPENMP_OTHER_CALL},
	};

	for (size_t i = 0; (strcasestr(name, "omp_") || strstr(name, "kmpc_")) && i < COUNT_OF(entries); i++)
		if (!fnmatch(entries[i].pattern, name, FNM_EXTMATCH))
			return entries[i].call;
	return OPENMP_NO_CALL;
}

static void note_import(void *file, uint64_t slot, const char *name, const GElf_Sym *symbol)
{
	enum openmp_call call = openmp_call_named(name);

	(void)symbol;
	if (call)
		*(enum openmp_call *)map_obtain(&((struct importing_file *)file)->slots, &slot, sizeof(slot),
						sizeof(call)) = call;
}

static const struct importing_file *file_of(struct openmp_calls *calls, struct held_code code)
{
	struct importing_file *file = map_find(&calls->files, &code.serial, sizeof(code.serial));

	if (file)
		return file;
	if (map_count(&calls->files) >= FILE_LIMIT)
		forget_files(calls);
	file = map_obtain(&calls->files, &code.serial, sizeof(code.serial), sizeof(*file));
	Elf *elf = elf_begin(code.file, ELF_C_READ, NULL);
	imports_visit(elf, note_import, file);
	elf_end(elf);
	return file;
}

bool openmp_is_used_by(struct openmp_calls *calls, struct address_spaces *spaces, pid_t pid, uint64_t address)
{
	return map_count(&file_of(calls, address_spaces_held_code(spaces, pid, address))->slots);
}

static enum openmp_call call_through_slot(struct search search, const struct control *control)
{
	struct held_code code = address_spaces_held_code(search.spaces, search.pid, control->address);
	uint64_t offset = address_spaces_locate(search.spaces, search.pid, control->address).offset, in_file;

	if (!code.table || !function_table_address(code.table, offset, &in_file))
		return OPENMP_NO_CALL;
	uint64_t slot = control->slot - control->address + in_file;
	const enum openmp_call *call = map_find(&file_of(search.calls, code)->slots, &slot, sizeof(slot));
	return call ? *call : OPENMP_NO_CALL;
}

/* A stub's first jump says where it leads. Another function's jumps must agree; those that only release do not count.
 */
static enum openmp_call call_reached_from(struct search search, uint64_t entry, int jumps_left)
{
	struct location location = address_spaces_locate(search.spaces, search.pid, entry);
	bool is_stub = !strcmp(location.symbol->name, "[plt]");
	enum openmp_call found = openmp_call_named(location.symbol->name);

	if (found || (!is_stub && (!jumps_left || location.into_function)))
		return found;
	size_t size = is_stub ? STUB_BYTES : MIN(location.function_size, FUNCTION_BYTES_LIMIT);
	AUTO_FREE unsigned char *code = allocate(size + 1);
	size = address_spaces_read_code(search.spaces, search.pid, entry, 0, size, code, &(size_t){0});
	for (size_t at = 0; at < size;) {
		struct control control = isa_control(code + at, size - at, entry + at);

		at += control.size;
		if ((control.flow != FLOW_JUMP && control.flow != FLOW_BRANCH) || control.target - entry < size)
			continue;
		enum openmp_call call = control.slot ? call_through_slot(search, &control)
					: jumps_left ? call_reached_from(search, control.target, jumps_left - 1)
						     : OPENMP_NO_CALL;
		if (is_stub)
			return call;
		if (openmp_call_may_wait(call) && found && found != call)
			return OPENMP_NO_CALL;
		found = openmp_call_may_wait(call) ? call : found;
	}
	return found;
}

static enum openmp_call call_ending_at(struct search search, uint64_t end)
{
	unsigned char code[CALL_SITE_BYTES];
	int64_t distance;

	if (address_spaces_read_code(search.spaces, search.pid, end - sizeof(code), 0, sizeof(code), code,
				     &(size_t){0}) != sizeof(code))
		return OPENMP_NO_CALL;
	if (call_ending(code, &distance) == CALL_DIRECT)
		return call_reached_from(search, end + distance, JUMPS_FOLLOWED);
	struct control control = isa_control(code + sizeof(code) - CALL_THROUGH_SLOT_BYTES, CALL_THROUGH_SLOT_BYTES,
					     end - CALL_THROUGH_SLOT_BYTES);
	return control.flow == FLOW_CALL && control.slot ? call_through_slot(search, &control) : OPENMP_NO_CALL;
}

static enum openmp_call recall(struct search search, uint64_t address, bool is_entry)
{
	const uint64_t key[] = {address_spaces_held_code(search.spaces, search.pid, address).serial,
				address_spaces_locate(search.spaces, search.pid, address).offset, is_entry};
	enum openmp_call *known = map_find(&search.calls->sites, key, sizeof(key));

	if (known)
		return *known;
	if (map_count(&search.calls->sites) >= SITE_LIMIT)
		map_clear(&search.calls->sites);
	known = map_obtain(&search.calls->sites, key, sizeof(key), sizeof(*known));
	*known = is_entry ? call_reached_from(search, address, JUMPS_FOLLOWED) : call_ending_at(search, address + 1);
	return *known;
}

enum openmp_call openmp_call_at(struct openmp_calls *calls, struct address_spaces *spaces, pid_t pid, uint64_t address)
{
	return recall((struct search){calls, spaces, pid}, address, false);
}

enum openmp_call openmp_call_ending(struct openmp_calls *calls, struct address_spaces *spaces, pid_t pid,
				    uint64_t entry)
{
	return recall((struct search){calls, spaces, pid}, entry, true);
}

/* The function whose address the instruction puts in a register, or 0. */
static uint64_t function_named(struct search search, const struct control *control, const unsigned char *code)
{
	uint32_t number = 0;

	if (control->size == 1 + sizeof(number) && (code[0] & ~7) == MOVE_NUMBER_OPCODE)
		memcpy(&number, code + 1, sizeof(number));
	uint64_t address = control->table ?: number;
	return address_spaces_is_code(search.spaces, search.pid, address) &&
			       !address_spaces_locate(search.spaces, search.pid, address).into_function
		       ? address
		       : 0;
}

static void note_candidate(uint64_t *only, uint64_t function)
{
	if (function)
		*only = !*only || *only == function ? function : SEVERAL;
}

/*
 * The body is an argument, so it is named after the call before. In a loop it may be named ahead of time. `site` is in
 * the call, or else at the entry of a function that ends in a jump to the runtime.
 */
static uint64_t body_named(struct search search, uint64_t site, bool is_entry)
{
	struct location location = address_spaces_locate(search.spaces, search.pid, site);
	uint64_t entry = site - location.into_function, lately = 0, anywhere = 0, found = 0;

	if (location.into_function >= location.function_size || location.function_size > FUNCTION_BYTES_LIMIT)
		return 0;
	AUTO_FREE unsigned char *code = allocate(location.function_size);
	size_t size = address_spaces_read_code(search.spaces, search.pid, entry, 0, location.function_size, code,
					       &(size_t){0});
	for (size_t at = 0; at < size;) {
		struct control control = isa_control(code + at, size - at, entry + at);
		uint64_t function = function_named(search, &control, code + at);
		bool leaves = control.flow == FLOW_JUMP && control.target - entry >= size;

		at += control.size;
		note_candidate(&lately, function);
		note_candidate(&anywhere, function);
		if (is_entry ? leaves : site - control.address < control.size) {
			bool is_direct = control.slot || call_reached_from(search, control.target, 0);

			if (!is_direct && !is_entry)
				return body_named(search, control.target, true);
			note_candidate(&found, lately);
		}
		lately = control.flow == FLOW_CALL || leaves ? 0 : lately;
	}
	found = found ?: anywhere;
	return found == SEVERAL ? 0 : found;
}

uint64_t openmp_body_at(struct openmp_calls *calls, struct address_spaces *spaces, pid_t pid, uint64_t address)
{
	const uint64_t key[] = {address_spaces_held_code(spaces, pid, address).serial,
				address_spaces_locate(spaces, pid, address).offset};
	uint64_t *distance = map_find(&calls->bodies, key, sizeof(key));

	if (!distance && map_count(&calls->bodies) >= SITE_LIMIT)
		map_clear(&calls->bodies);
	if (!distance) {
		uint64_t body = body_named((struct search){calls, spaces, pid}, address, false);

		distance = map_obtain(&calls->bodies, key, sizeof(key), sizeof(*distance));
		*distance = body ? body - address : 0;
	}
	return *distance ? address + *distance : 0;
}
