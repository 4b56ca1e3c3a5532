/* Where a process's CPython keeps its stacks. pftop finds that out, and tells whoever can catch a thread still. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Every member of a thread state, a frame or an object that is read begins within so many bytes. */
#define PYTHON_HEAD_BYTES 256

/* Offsets in CPython's structures. Those marked * are 0 in the versions that lack the member. */
struct python_layout {
	uint16_t first_interpreter;			      /* _PyRuntimeState */
	uint16_t next_interpreter, first_thread;	      /* PyInterpreterState */
	uint8_t next_thread, thread_id;			      /* PyThreadState */
	uint8_t c_frame;				      /* the same; * */
	uint8_t current_frame;				      /* in the _PyCFrame, or else in the PyThreadState */
	uint8_t caller, code, instruction, owner;	      /* _PyInterpreterFrame */
	uint8_t locals;					      /* the same */
	uint8_t is_entry, bytecode_copy;		      /* the same; * */
	uint8_t type, size;				      /* PyVarObject */
	uint8_t file, name, line_table, first_line, bytecode; /* PyCodeObject */
	uint8_t bytecode_copies;			      /* the same; * */
	uint8_t bytes;					      /* PyBytesObject */
	uint8_t text_length, text_state, ascii_text;	      /* PyASCIIObject */
	uint8_t text_kind_bit;				      /* within its state */
};

struct python_interpreter {
	uint64_t runtime;   /* the address of _PyRuntime; 0 if the process has none that can be read */
	uint64_t code_type; /* of PyCode_Type */
	struct python_layout layout;
	uint8_t has_own_ids; /* for its threads, as in a container */
	int32_t blas_caller; /* the thread for which the threads of a BLAS library work, by its own id; or 0 */
};

#define PYTHON_TABLE_SIZE 509

/* Zeroed is empty. It is read while it is written: a torn entry leads to no stack, as every step is checked. */
struct python_table {
	atomic_uint latest;
	struct {
		atomic_int pid;
		struct python_interpreter interpreter;
	} entries[PYTHON_TABLE_SIZE];
};

static inline void python_table_set(struct python_table *table, int32_t pid, const struct python_interpreter *found)
{
	unsigned place = (unsigned)pid % PYTHON_TABLE_SIZE;

	table->entries[place].interpreter = *found;
	table->entries[place].pid = pid;
	if (found->runtime)
		table->latest = place;
}

/* The process whose entry this one's would replace. */
static inline int32_t python_table_holder(const struct python_table *table, int32_t pid)
{
	return table->entries[(unsigned)pid % PYTHON_TABLE_SIZE].pid;
}

/* A process that pftop has yet to meet may be a fork of the last that it did. */
static inline const struct python_interpreter *python_table_guess(const struct python_table *table, int32_t pid)
{
	unsigned place = (unsigned)pid % PYTHON_TABLE_SIZE;

	return &table->entries[table->entries[place].pid == pid ? place : table->latest % PYTHON_TABLE_SIZE]
			.interpreter;
}
