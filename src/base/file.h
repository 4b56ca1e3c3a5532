/* Reading the kernel's small text files, and writing without loss. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads the start of a file into a string. Returns false with errno set. */
bool file_read(char *text, size_t size, const char *path_format, ...) __attribute__((format(printf, 3, 4)));
/* All of it, in a new string; empty if it cannot be read. For a status file, whose list of groups can be very long. */
char *file_read_whole(const char *path_format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
/* The number that a file holds, or NaN. */
double file_number(const char *path_format, ...) __attribute__((format(printf, 1, 2)));
/* The number after `name` on the line that starts with it, as in "VmRSS: 12 kB" or "nr_periods 3"; or NaN. */
double field_number(const char *text, const char *name);
bool write_all(int descriptor, const void *bytes, size_t size);
/* Whether one that was just opened may be kept for long. */
bool descriptor_can_be_spared(int descriptor);
