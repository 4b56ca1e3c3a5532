/* What each process has mapped where. Told of changes in time order, it never gives a sample an old name. */
#pragma once

#include "symbols/binary.h"

struct address_spaces;

struct address_spaces *address_spaces_create(void);
void address_spaces_destroy(struct address_spaces *spaces);

/* For a process that was running before pftop looked. `tid` is any thread of it that still lives. */
void address_spaces_read(struct address_spaces *spaces, pid_t pid, pid_t tid);
/* What is already known costs no file to be opened. Returns whether anything was new. */
bool address_spaces_take_changes(struct address_spaces *spaces, pid_t pid, struct maps_reader *maps);
void address_spaces_map(struct address_spaces *spaces, pid_t pid, const struct mapped_file *mapped);
void address_spaces_fork(struct address_spaces *spaces, pid_t parent, pid_t child);
void address_spaces_exec(struct address_spaces *spaces, pid_t pid);
/* Forgets the processes that were already gone at the previous call, whose last records have come since. */
void address_spaces_sweep(struct address_spaces *spaces);
bool address_spaces_has(const struct address_spaces *spaces, pid_t pid);
/* Whether the process has mapped a file whose name, without its directory, passes the test. */
bool address_spaces_has_module(const struct address_spaces *spaces, pid_t pid, bool (*test)(const char *module));
/* Why some generated code has no names; or NULL. */
const char *address_spaces_problem(const struct address_spaces *spaces);

/* Generated code comes and goes unannounced. What follows is about this clock_now() time or, if 0, the present. */
void address_spaces_set_time(struct address_spaces *spaces, double time);
struct location address_spaces_locate(struct address_spaces *spaces, pid_t pid, uint64_t address);
/* The name of the global or static variable that holds an address, and how far into it that is; or NULL. */
const char *address_spaces_variable(struct address_spaces *spaces, pid_t pid, uint64_t address, uint64_t *into);
bool address_spaces_is_code(const struct address_spaces *spaces, pid_t pid, uint64_t address);
/* With no table for code that is in no file. */
struct held_code address_spaces_held_code(struct address_spaces *spaces, pid_t pid, uint64_t address);
/* As binary_frame_table(); NULL too for generated code that is to be left by its frame pointer. */
struct frame_table *address_spaces_frame_table(struct address_spaces *spaces, pid_t pid, uint64_t address,
					       uint64_t *file_address);
/*
 * Reads up to `before` bytes of code ahead of the address and up to `after` from it on, within its mapping.
 * Returns how many in all, with the address's own index in *at.
 */
size_t address_spaces_read_code(struct address_spaces *spaces, pid_t pid, uint64_t address, size_t before, size_t after,
				unsigned char *code, size_t *at);
