/* A function's instructions and source lines, as plain data without times. Its strings have been cleaned. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "collectors/isa/disassembly.h"
#include "inspect/text/source_text.h"
#include "model/build_flags.h"

#define NOWHERE (-1)

enum file_state {
	FILE_UNSOUGHT,
	FILE_MATCHES,
	FILE_MISSING,
	FILE_TOO_LARGE,
	FILE_NEWER,   /* than the binary */
	FILE_DIFFERS, /* a function is not at its line, or the file is too short */
};

struct source_file {
	char *recorded;	  /* its path at the time of the build, not cleaned */
	char *path;	  /* where it was found, or else the same */
	const char *name; /* without its directory */
	bool of_system;	  /* a header of the compiler or a system library */
	enum file_state state;
	struct source_text text;
};

/* What one function, the listed one or one inlined into it, has in one file. */
struct section {
	char *name;
	struct source_file *file;
	bool inlined;
	int declared_at; /* 0 if not in this file */
	char *landmark;	 /* a word that should stand near that line; may be NULL */
	ARRAY(struct code_line *) lines;
};

/* A source line that has instructions. */
struct code_line {
	struct section *section;
	int number;
	int row;
};

/* A line of the source pane. */
struct source_row {
	enum { ROW_HEADING, ROW_LINE, ROW_GAP } kind;
	const struct section *section;
	int number;
	char *text; /* NULL if the file could not be read */
	bool has_code;
};

struct step {
	uint64_t address, offset;
	char *text;
	struct operation operation;
	int target; /* the step that it jumps to */
	int cause;  /* the step whose time a sample here stands for */
	int loop;   /* the innermost one that it is in, or NOWHERE */
	/* Its line in the listed function, then in each function inlined there. */
	ARRAY(const struct code_line *) lines;
};

struct listed_loop {
	uint64_t address; /* as in a profile's row */
	int outer;	  /* it comes earlier in the list */
	int first, last;  /* steps; others may lie between them. NOWHERE if the listing has none of them */
	int size;	  /* in steps, with those of inner loops */
	int test;	  /* the step that says most about where it is in the source */
	const struct source_file *file; /* of its statement; NULL if unknown */
	int line;
};

struct listing {
	char *function;
	char *path, *build_id; /* as the profile has them; NULL if it has no samples */
	char *problem;	       /* what is missing or uncertain, and the remedy; NULL if nothing */
	struct build_flags flags;
	ARRAY(struct step) steps; /* by address, and so by offset */
	ARRAY(struct listed_loop) loops;
	bool has_debug_information; /* its file has, if not for this function */
	ARRAY(struct source_row) rows;
	struct map files, sections, lines;
};

void listing_destroy(struct listing *listing); /* accepts NULL */
/* Adds a sentence to its problem. */
void listing_complain(struct listing *listing, const char *format, ...) __attribute__((format(printf, 2, 3)));
int listing_step_from(const struct listing *listing, uint64_t address); /* the first at or after it */
int listing_step_at_offset(const struct listing *listing, uint64_t offset);
bool listing_loop_holds(const struct listing *listing, int loop, int step); /* itself, or in an inner loop */

/* These are NULL for a step with no line. The second passes over what was inlined from the system's headers. */
const struct code_line *step_innermost_line(const struct step *step);
const struct code_line *step_own_line(const struct step *step);
bool step_has_row(const struct step *step, int row);
char *code_line_name(const struct code_line *line); /* "flux.c:88", to free */
