#include "inspect/places.h"

#include "base/text.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define NESTING_LIMIT 200
#define LINE_LIMIT (INT_MAX / 2)
#define UNCLAIMED (-2) /* by the unit being read */

struct place {
	struct source_file *file; /* NULL if unknown */
	int line;
};

/* A function's code, out of line or inlined at one place. */
struct scope {
	const char *name; /* may be NULL */
	int parent;	  /* the scope that it is inlined into */
	struct place declared, called;
	bool artificial;
};

struct reader {
	struct listing *listing;
	Dwarf_Addr bias;
	Dwarf_Die unit, full_unit;
	ARRAY(struct scope) scopes;
	int *scope_of_step; /* the innermost, or NOWHERE, or UNCLAIMED */
};

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	return dwarf_formstring(dwarf_attr(die, name, &(Dwarf_Attribute){0}));
}

static bool belongs_to_system(const char *path)
{
	return !fnmatch("@(/usr/@(include|lib/@(gcc|llvm*|clang|go*))/*|*/include/c++/*|/rustc/*)", path, FNM_EXTMATCH);
}

static struct source_file *obtain_file(struct reader *reader, const char *name)
{
	if (!name)
		return NULL;
	const char *directory = text_of(&reader->unit, DW_AT_comp_dir);
	bool whole = *name == '/' || !directory || (*directory != '/' && !strncmp(name, directory, strlen(directory)));
	AUTO_FREE char *path = whole ? string_copy(name) : string_format("%s/%s", directory, name);

	for (char *dot; (dot = strstr(path, "/./"));)
		memmove(dot, dot + 2, strlen(dot + 2) + 1);
	struct source_file *file = map_obtain(&reader->listing->files, path, strlen(path) + 1, sizeof(*file));
	if (!file->recorded) {
		*file = (struct source_file){
			.recorded = string_copy(path), .path = text_clean(path), .of_system = belongs_to_system(path)};
		file->name = basename(file->path);
	}
	return file;
}

/* Not dwarf_decl_file(), which takes DWARF 5's file 0 for none. The number counts in the attribute's own unit. */
static struct place place_of(struct reader *reader, Dwarf_Die *die, unsigned file_attribute, unsigned line_attribute)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line, number;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, line_attribute, &attribute), &line) || line > LINE_LIMIT ||
	    dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &number) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return (struct place){0};
	return (struct place){obtain_file(reader, dwarf_filesrc(files, number, NULL, NULL)), (int)line};
}

/* Gives the steps in a DIE's ranges to a scope, and says whether there are any. */
static bool claim_steps(struct reader *reader, Dwarf_Die *die, int scope)
{
	Dwarf_Addr base, start, end;
	bool any = false;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		int after = listing_step_from(reader->listing, end + reader->bias);

		/* The linker moves the code that it discards to address 0. */
		for (int i = listing_step_from(reader->listing, start + reader->bias); start && i < after; i++) {
			reader->scope_of_step[i] = scope;
			any = true;
		}
	}
	return any;
}

/* GCC gives an OpenMP construct's body no line of its own, but the first row for its entry is the pragma's. */
static struct place place_of_entry(struct reader *reader, Dwarf_Die *die)
{
	Dwarf_Addr base, entry, end, address;
	Dwarf_Lines *rows;
	size_t count;
	bool ends_sequence;
	int number;

	if (dwarf_ranges(die, 0, &base, &entry, &end) <= 0 || dwarf_getsrclines(&reader->unit, &rows, &count))
		return (struct place){0};
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);

		if (!dwarf_lineaddr(row, &address) && address == entry && !dwarf_lineendsequence(row, &ends_sequence) &&
		    !ends_sequence && !dwarf_lineno(row, &number) && number <= LINE_LIMIT)
			return (struct place){obtain_file(reader, dwarf_linesrc(row, NULL, NULL)), number};
	}
	return (struct place){0};
}

static struct place place_of_declaration(struct reader *reader, Dwarf_Die *die)
{
	struct place place = place_of(reader, die, DW_AT_decl_file, DW_AT_decl_line);

	return place.line || dwarf_tag(die) != DW_TAG_subprogram ? place : place_of_entry(reader, die);
}

static int add_scope(struct reader *reader, Dwarf_Die *die, int parent)
{
	int index = (int)reader->scopes.count;

	if (!claim_steps(reader, die, index))
		return NOWHERE;
	*ARRAY_PUSH(reader->scopes) = (struct scope){
		.name = dwarf_diename(die),
		.parent = parent,
		.declared = place_of_declaration(reader, die),
		.called = place_of(reader, die, DW_AT_call_file, DW_AT_call_line),
		.artificial = dwarf_hasattr_integrate(die, DW_AT_artificial),
	};
	return index;
}

/* A function can lie within a namespace, a class, a module or another function. */
static void find_scopes(struct reader *reader, Dwarf_Die *outer, int around, int depth)
{
	Dwarf_Die die;

	if (depth > NESTING_LIMIT || dwarf_child(outer, &die))
		return;
	do {
		int tag = dwarf_tag(&die), scope = around;

		if (tag == DW_TAG_subprogram)
			scope = add_scope(reader, &die, NOWHERE);
		else if (tag == DW_TAG_inlined_subroutine && around != NOWHERE)
			scope = add_scope(reader, &die, around);
		find_scopes(reader, &die, scope, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static bool is_operator(const char *name)
{
	return !strncmp(name, "operator", strlen("operator"));
}

/* Instances of a template share their lines, so they share a section. */
static char *name_without_arguments(const char *name)
{
	AUTO_FREE char *bare =
		string_format("%.*s", (int)(is_operator(name) ? strlen(name) : strcspn(name, "<") ?: strlen(name)), name);

	return text_clean(bare);
}

static struct section *obtain_section(struct listing *listing, const struct scope *scope, struct source_file *file)
{
	bool inlined = scope->parent != NOWHERE;
	AUTO_FREE char *name = name_without_arguments(scope->name ?: "?");
	AUTO_FREE char *key = string_format("%d %d %p %s", inlined, scope->declared.line, (void *)file, name);
	struct section *section = map_obtain(&listing->sections, key, strlen(key), sizeof(*section));

	if (section->name)
		return section;
	*section = (struct section){.name = string_copy(inlined ? name : listing->function),
				    .file = file,
				    .inlined = inlined,
				    .declared_at = scope->declared.file == file ? scope->declared.line : 0};
	if (section->declared_at && scope->name && !scope->artificial && !is_operator(name))
		section->landmark = string_copy(name);
	return section;
}

static void add_line(struct listing *listing, struct step *step, const struct scope *scope, struct place place)
{
	if (!place.file || place.line <= 0)
		return;
	struct section *section = obtain_section(listing, scope, place.file);
	const uintptr_t key[] = {(uintptr_t)section, place.line};
	struct code_line *line = map_obtain(&listing->lines, key, sizeof(key), sizeof(*line));

	if (!line->section) {
		*line = (struct code_line){.section = section, .number = place.line};
		*ARRAY_PUSH(section->lines) = line;
	}
	/* Recursion can inline a line into itself. */
	ARRAY_FOR_EACH (earlier, step->lines)
		if (*earlier == line)
			return;
	*ARRAY_PUSH(step->lines) = line;
}

static void add_lines(struct reader *reader, struct step *step, int scope_index, struct place place)
{
	const struct scope *scope =
		scope_index == NOWHERE ? &(struct scope){.parent = NOWHERE} : &reader->scopes.items[scope_index];

	if (scope->parent != NOWHERE)
		add_lines(reader, step, scope->parent, scope->called);
	add_line(reader->listing, step, scope, place);
}

static struct place place_in_line_table(struct reader *reader, uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(&reader->unit, address - reader->bias);
	int number;

	if (!line || dwarf_lineno(line, &number) || number > LINE_LIMIT)
		return (struct place){0};
	return (struct place){obtain_file(reader, dwarf_linesrc(line, NULL, NULL)), number};
}

static void read_unit(struct reader *reader)
{
	struct listing *listing = reader->listing;

	find_scopes(reader, &reader->full_unit, NOWHERE, 0);
	for (size_t i = 0; i < listing->steps.count; i++) {
		struct step *step = &listing->steps.items[i];

		if (reader->scope_of_step[i] != UNCLAIMED && !step->lines.count)
			add_lines(reader, step, reader->scope_of_step[i], place_in_line_table(reader, step->address));
		reader->scope_of_step[i] = UNCLAIMED;
	}
	if (!listing->flags.text)
		listing->flags = build_flags_recorded(text_of(&reader->full_unit, DW_AT_producer) ?: "");
}

/* Every unit is asked, because clang writes no index of addresses. */
void places_read(struct listing *listing, struct elf_file *file, Dwarf *dwarf, Dwarf_Addr bias)
{
	AUTO_FREE int *scope_of_step = reallocate(NULL, listing->steps.count, sizeof(int));
	struct reader reader = {.listing = listing, .bias = bias, .scope_of_step = scope_of_step};

	for (size_t i = 0; i < listing->steps.count; i++)
		scope_of_step[i] = UNCLAIMED;
	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &reader.unit, NULL);)
		if (reader.unit.addr && claim_steps(&reader, &reader.unit, NOWHERE)) {
			reader.full_unit = elf_file_full_unit(file, &reader.unit);
			read_unit(&reader);
		}
	free(reader.scopes.items);
}
