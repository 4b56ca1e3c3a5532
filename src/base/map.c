#include "base/map.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define uthash_malloc(size) allocate(size)
#include <uthash.h>

/* The chain that makes a table grow. At uthash's 10, searching a table that has left the cache is slow. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

struct map_entry {
	UT_hash_handle hh;
	long double value[]; /* then the key */
};

static struct map_entry *entry_of(const void *value)
{
	return (struct map_entry *)((const char *)value - offsetof(struct map_entry, value));
}

static void *value_of(struct map_entry *entry)
{
	return entry ? entry->value : NULL;
}

void *map_find(const struct map *map, const void *key, size_t key_size)
{
	struct map_entry *entry;

	HASH_FIND(hh, map->entries, key, key_size, entry);
	return value_of(entry);
}

void *map_obtain(struct map *map, const void *key, size_t key_size, size_t value_size)
{
	void *value = map_find(map, key, key_size);

	if (value)
		return value;
	struct map_entry *entry = allocate(sizeof(*entry) + value_size + key_size);
	const void *own_key = memcpy((char *)entry->value + value_size, key, key_size);
	HASH_ADD_KEYPTR(hh, map->entries, own_key, key_size, entry);
	return entry->value;
}

void map_remove(struct map *map, void *value)
{
	struct map_entry *entry = entry_of(value);

	HASH_DELETE(hh, map->entries, entry);
	free(entry);
}

void map_clear(struct map *map)
{
	struct map_entry *entry = map->entries;

	HASH_CLEAR(hh, map->entries);
	while (entry) {
		struct map_entry *next = entry->hh.next;

		free(entry);
		entry = next;
	}
}

size_t map_count(const struct map *map)
{
	return HASH_COUNT(map->entries);
}

void *map_first(const struct map *map)
{
	return value_of(map->entries);
}

void *map_next(const void *value)
{
	return value ? value_of(entry_of(value)->hh.next) : NULL;
}
