/* Where each function of one ELF file keeps its caller's registers, from .eh_frame or .debug_frame. */
#pragma once

#include <elfutils/libdw.h>

struct frame_table;

/* The descriptor must outlive the table. A file that is not ELF gives an empty one. */
struct frame_table *frame_table_create(int file) __attribute__((returns_nonnull));
void frame_table_destroy(struct frame_table *table); /* accepts NULL */

/* Addresses are in the file's own layout. NULL if there are no rules; they last until the next call. */
Dwarf_Frame *frame_table_find(struct frame_table *table, uint64_t address);
/* Whether the address is in the few instructions with which a process begins. */
bool frame_table_is_entry(const struct frame_table *table, uint64_t address);
