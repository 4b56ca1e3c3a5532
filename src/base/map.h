/* A hash table that owns its values. They never move, and are visited in the order in which they were added. */
#pragma once

#include <stddef.h>

/* Zeroed is empty. Keys are compared as bytes, so a struct used as one must have no padding. */
struct map {
	struct map_entry *entries;
};

void *map_find(const struct map *map, const void *key, size_t key_size);
/* Finds the value, or adds a zeroed one. */
void *map_obtain(struct map *map, const void *key, size_t key_size, size_t value_size) __attribute__((returns_nonnull));
void map_remove(struct map *map, void *value);
void map_clear(struct map *map);
size_t map_count(const struct map *map);
void *map_first(const struct map *map);
void *map_next(const void *value); /* NULL follows NULL */

/* The body may remove the value that it is visiting. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name being declared */
#define MAP_FOR_EACH(type, value, map)                                                                                 \
	for (__typeof__(type) *value = map_first(map), *value##_next = map_next(value); (value);                       \
	     (value) = value##_next, value##_next = map_next(value))
/* NOLINTEND(bugprone-macro-parentheses) */
