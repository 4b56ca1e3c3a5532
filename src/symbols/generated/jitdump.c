#include "symbols/generated/jitdump.h"

#include "base/clock.h"
#include "symbols/elf/line_table.h"
#include "symbols/generated/jit_image.h"

#include <dwarf.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define MAGIC 0x4a695444
#define MARK_OF_V8 0xdeadbeef
#define TIMES_ARE_TICKS 1
#define RECORD_SIZE_LIMIT (256 << 20)
#define RECORDS_AT_ONCE 100000
#define RECORDS_BEFORE_A_LOAD 8
/* V8 and LLVM add the size of the ELF header that perf puts before the code to the addresses of lines. */
#define PERF_HEADER_SIZE 0x40
#define SAME_FILE "\xff"

enum kind { KIND_LOAD, KIND_MOVE, KIND_LINES, KIND_CLOSE, KIND_UNWINDING };

struct file_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct record {
	uint32_t kind, size;
	uint64_t time;
	union {
		struct {
			uint32_t pid, tid;
			uint64_t mapped_at, start, size, number; /* then the name and the code */
		} load;
		struct {
			uint32_t pid, tid;
			uint64_t mapped_at, from, to, size, number;
		} move;
		struct {
			uint64_t start, count;
		} lines;
		struct {
			uint64_t size, index_size, mapped_size; /* then .eh_frame and its index */
		} unwinding;
	};
};

struct line_entry {
	uint64_t address;
	uint32_t line, column; /* then the file's name */
};

#define RECORD_HEAD offsetof(struct record, load)
#define SIZE_WITH(member) (RECORD_HEAD + sizeof(((struct record *)0)->member))

static uint64_t end_of(const struct dump_bytes *bytes)
{
	return bytes->file_size + bytes->unflushed_size;
}

static bool read_bytes(const struct dump_bytes *bytes, uint64_t offset, void *into, size_t size)
{
	if (offset > end_of(bytes) || size > end_of(bytes) - offset)
		return false;
	size_t flushed = offset < bytes->file_size ? MIN(size, bytes->file_size - offset) : 0;
	if (flushed < size)
		memcpy((char *)into + flushed, bytes->unflushed + (offset + flushed - bytes->file_size),
		       size - flushed);
	return !flushed || pread(bytes->file, into, flushed, (off_t)offset) == (ssize_t)flushed;
}

/* With a zero after it; NULL if it cannot be read. */
static void *copy_bytes(const struct dump_bytes *bytes, uint64_t offset, size_t size)
{
	void *copy = allocate(size + 1);

	if (read_bytes(bytes, offset, copy, size))
		return copy;
	free(copy);
	return NULL;
}

static bool is_sound(const struct record *record)
{
	static const size_t least_sizes[] = {[KIND_LOAD] = SIZE_WITH(load) + 1,
					     [KIND_MOVE] = SIZE_WITH(move),
					     [KIND_LINES] = SIZE_WITH(lines),
					     [KIND_CLOSE] = RECORD_HEAD,
					     [KIND_UNWINDING] = SIZE_WITH(unwinding)};
	size_t least = record->kind < COUNT_OF(least_sizes) ? least_sizes[record->kind] : RECORD_HEAD;

	return record->size >= least && record->size <= RECORD_SIZE_LIMIT &&
	       (record->kind != KIND_LOAD || record->load.size <= record->size - least);
}

enum outcome { WHOLE, UNFINISHED, DAMAGED };

static enum outcome read_record(const struct dump_bytes *bytes, uint64_t offset, struct record *record)
{
	uint64_t left = offset < end_of(bytes) ? end_of(bytes) - offset : 0;

	*record = (struct record){0};
	/* A writer that maps its file makes room before it writes. */
	if (left < RECORD_HEAD || !read_bytes(bytes, offset, record, MIN(left, sizeof(*record))) ||
	    (!record->kind && !record->size))
		return UNFINISHED;
	return !is_sound(record) ? DAMAGED : record->size > left ? UNFINISHED : WHOLE;
}

/* On any other clock than pftop's, records count from the start, and so the last one wins. */
static double time_of(const struct jitdump *dump, const struct record *record)
{
	double time = (double)record->time * 1e-9;

	return dump->has_clock && time <= clock_now() ? time : 0;
}

static void add_function(struct jitdump *dump, struct jit_function function)
{
	struct jit_function *known = jit_table_find(&dump->table, function.start, function.since);

	if (known && known->start == function.start && known->size == function.size && known->since == function.since &&
	    !strcmp(known->name, function.name))
		known->origin = function.origin;
	else
		jit_table_add(&dump->table, function);
}

static void take_load(struct jitdump *dump, const struct dump_bytes *bytes, uint64_t offset,
		      const struct record *record, uint64_t origin)
{
	size_t room = record->size - SIZE_WITH(load) - record->load.size;
	AUTO_FREE char *name = copy_bytes(bytes, offset + SIZE_WITH(load), MIN(room, JIT_NAME_LIMIT));

	if (name)
		add_function(dump, (struct jit_function){record->load.start, record->load.size, name,
							 time_of(dump, record), INFINITY, origin});
}

static void take_move(struct jitdump *dump, const struct record *record)
{
	double time = time_of(dump, record);
	struct jit_function *old = jit_table_find(&dump->table, record->move.from, time);

	if (!old || old->start != record->move.from || record->move.to == record->move.from)
		return;
	old->until = time;
	add_function(dump, (struct jit_function){record->move.to, old->size, old->name, time, INFINITY, old->origin});
}

static void read_header(struct jitdump *dump, const struct dump_bytes *bytes)
{
	struct file_header header;

	if (!read_bytes(bytes, 0, &header, sizeof(header)) || !header.magic)
		return;
	if (header.magic != MAGIC || header.size < sizeof(header)) {
		dump->problem = "it does not begin as a jitdump file does";
		return;
	}
	dump->has_clock = !(header.flags & TIMES_ARE_TICKS);
	dump->is_of_v8 = header.padding == MARK_OF_V8;
	dump->consumed = dump->peeked = header.size;
}

/* Lines and unwind rules come before their function's load, so reading never stops between them. */
void jitdump_read(struct jitdump *dump, const struct dump_bytes *bytes)
{
	enum outcome outcome = WHOLE;
	struct record record;

	if (bytes->file_size < dump->peeked_file_size) {
		jit_table_deinit(&dump->table); /* it has been written anew */
		*dump = (struct jitdump){0};
	}
	if (!dump->consumed)
		read_header(dump, bytes);
	if (bytes->file_size != dump->peeked_file_size || end_of(bytes) < dump->peeked_end)
		dump->peeked = dump->consumed;
	dump->peeked_file_size = bytes->file_size;
	dump->peeked_end = end_of(bytes);
	dump->behind = false;
	if (!dump->consumed || dump->problem)
		return;
	uint64_t offset = dump->peeked;
	for (size_t count = 0, waiting = 0; count < RECORDS_AT_ONCE; count++) {
		if ((outcome = read_record(bytes, offset, &record)) != WHOLE)
			break;
		if (record.kind == KIND_LOAD)
			take_load(dump, bytes, offset, &record, dump->peeked);
		else if (record.kind == KIND_MOVE)
			take_move(dump, &record);
		offset += record.size;
		if (record.kind > KIND_MOVE && ++waiting < RECORDS_BEFORE_A_LOAD)
			continue;
		waiting = 0;
		dump->peeked = offset;
		dump->consumed = offset <= bytes->file_size ? offset : dump->consumed;
	}
	dump->behind = outcome == WHOLE;
	if (outcome == DAMAGED && offset + sizeof(record) <= bytes->file_size)
		dump->problem = "a record has an impossible size";
}

/* A record, and where it is; 0 if there is none. */
struct placed {
	struct record record;
	uint64_t offset;
};

static uint32_t number_of_file(struct line_program *program, const char *name)
{
	size_t count = program->files.count;

	if (!count || (strcmp(name, SAME_FILE) != 0 && strcmp(name, program->files.items[count - 1]) != 0))
		*ARRAY_PUSH(program->files) = string_copy(name);
	return program->files.count - 1;
}

static void parse_lines(struct line_program *program, const char *at, const char *end, uint64_t count)
{
	for (struct line_entry entry; count-- && end - at > (ptrdiff_t)sizeof(entry);) {
		const char *file = at + sizeof(entry);

		memcpy(&entry, at, sizeof(entry));
		*ARRAY_PUSH(program->rows) =
			(struct line_row){entry.address, number_of_file(program, file), entry.line};
		at = file + strlen(file) + 1;
	}
}

/* Gives them the addresses that the function has now, and keeps those that are in order and within it. */
static void place_lines(struct line_program *program, uint64_t written_for, const struct jit_function *function)
{
	uint64_t reached = 0;
	size_t kept = 0;

	ARRAY_FOR_EACH (row, program->rows) {
		uint64_t into = row->address - written_for;

		if (into < reached || into >= function->size)
			continue;
		reached = into;
		program->rows.items[kept++] = (struct line_row){function->start + into, row->file, row->line};
	}
	program->rows.count = kept;
	program->end = function->start + function->size;
}

static void add_lines(struct elf_image *image, const struct jitdump *dump, const struct dump_bytes *bytes,
		      struct placed lines, const struct jit_function *function)
{
	size_t size = MIN(lines.record.size - SIZE_WITH(lines), JIT_TABLES_LIMIT);
	AUTO_FREE char *entries = copy_bytes(bytes, lines.offset + SIZE_WITH(lines), size);
	const struct unit_attribute range[] = {{DW_AT_low_pc, DW_FORM_addr, function->start},
					       {DW_AT_high_pc, DW_FORM_data8, function->size}};
	struct line_program program = {0};
	uint64_t start = lines.record.lines.start;

	if (entries)
		parse_lines(&program, entries, entries + size, lines.record.lines.count);
	if (program.rows.count) {
		bool shifted = dump->is_of_v8 || program.rows.items[0].address == start + PERF_HEADER_SIZE;

		place_lines(&program, start + (shifted ? PERF_HEADER_SIZE : 0), function);
		elf_image_add_unit(image, range, COUNT_OF(range), &program);
	}
	line_program_deinit(&program);
}

/* They are written as if they lay right after the code. */
static void add_unwind_rules(struct elf_image *image, const struct dump_bytes *bytes, struct placed unwinding,
			     const struct jit_function *function)
{
	const struct record *record = &unwinding.record;
	uint64_t size = record->unwinding.size - record->unwinding.index_size;

	if (record->unwinding.size > MIN(record->size - SIZE_WITH(unwinding), JIT_TABLES_LIMIT) ||
	    record->unwinding.index_size >= record->unwinding.size)
		return;
	void *rules = copy_bytes(bytes, unwinding.offset + SIZE_WITH(unwinding), size);
	if (rules)
		jit_image_add_unwind_rules(image, rules, size, function->start + roundup(function->size, 8));
}

static void *copy_code(const struct dump_bytes *bytes, struct placed load, const struct jit_function *function)
{
	uint64_t name_at = load.offset + SIZE_WITH(load), room = load.record.size - SIZE_WITH(load) - function->size;
	AUTO_FREE char *name = copy_bytes(bytes, name_at, MIN(room, JIT_NAME_LIMIT));

	if (!name || strcmp(name, function->name) != 0)
		return NULL;
	/* The record may be padded. */
	size_t length = strlen(name);
	return copy_bytes(bytes, name_at + (length < JIT_NAME_LIMIT ? MIN(length + 1, room) : room), function->size);
}

int jitdump_image(const struct jitdump *dump, const struct dump_bytes *bytes, const struct jit_function *function)
{
	struct placed last_of[KIND_UNWINDING + 1] = {0}, next = {.offset = function->origin};
	AUTO_ELF_IMAGE struct elf_image image = {0};

	for (int i = 0; i <= RECORDS_BEFORE_A_LOAD && !last_of[KIND_LOAD].offset; i++) {
		if (read_record(bytes, next.offset, &next.record) != WHOLE)
			return -1;
		if (next.record.kind < COUNT_OF(last_of))
			last_of[next.record.kind] = next;
		next.offset += next.record.size;
	}
	const struct record *load = &last_of[KIND_LOAD].record;
	void *code = load->load.size == function->size && function->size <= JIT_CODE_LIMIT
			     ? copy_code(bytes, last_of[KIND_LOAD], function)
			     : NULL;
	if (!code)
		return -1;
	if (last_of[KIND_LINES].offset && last_of[KIND_LINES].record.lines.start == load->load.start)
		add_lines(&image, dump, bytes, last_of[KIND_LINES], function);
	if (last_of[KIND_UNWINDING].offset)
		add_unwind_rules(&image, bytes, last_of[KIND_UNWINDING], function);
	return jit_image_write(&image, function, code);
}
