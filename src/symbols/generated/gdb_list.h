/*
 * The GDB JIT interface: a list of ELF objects in the target's memory. A debugger would stop at each change. This looks
 * now and then while the target runs, so it knows only between which two looks an object came or went.
 */
#pragma once

#include "symbols/generated/jit_object.h"

#define GDB_LIST_VARIABLE "__jit_debug_descriptor"

/* Zeroed is empty. */
struct gdb_list {
	struct jit_table table;
	struct map by_serial; /* the objects; that number is their functions' origin */
	struct map by_entry;  /* the serials of those on the list */
	uint64_t object_count;
	size_t copied_bytes;
	double looked_at; /* when the whole list was last read */
	bool refused;
	const char *problem;
};

void gdb_list_deinit(struct gdb_list *list);
/* Reads the lists that begin at these addresses. */
void gdb_list_follow(struct gdb_list *list, pid_t tid, const uint64_t *descriptors, size_t count, double now);
/* A function that is found has its object read again at the next look, as another may have taken its very place. */
struct jit_function *gdb_list_find(struct gdb_list *list, uint64_t address, double time);
/* As jit_image_write(). */
int gdb_list_image(const struct gdb_list *list, const struct jit_function *function, pid_t tid);
