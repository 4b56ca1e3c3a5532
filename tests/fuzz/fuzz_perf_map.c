/* Read while it grows, a perf map must give what a plain search of all its lines gives. */
#include "tests/fuzz/fuzz.h"

#include "symbols/perf_map.h"

#include <string.h>

static void read_start(struct perf_map *map, const uint8_t *data, size_t size)
{
	AUTO_FCLOSE FILE *stream = fmemopen((void *)data, size, "r");

	if (stream)
		perf_map_read(map, stream, (off_t)size);
}

static void check_address(const struct perf_map *grown, const struct perf_map *whole, uint64_t address)
{
	const struct jit_function *found = perf_map_find(grown, address), *expected = NULL;

	ARRAY_FOR_EACH (function, whole->table.functions)
		if (address >= function->start && address - function->start < function->size)
			expected = function;
	assert(expected ? found && found->start == expected->start && !strcmp(found->name, expected->name) : !found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_map grown = {0}, whole = {0};

	for (size_t thirds = 1; thirds <= 3; thirds++)
		read_start(&grown, data, size * thirds / 3);
	read_start(&whole, data, size);
	ARRAY_FOR_EACH (function, whole.table.functions) {
		check_address(&grown, &whole, function->start - 1);
		check_address(&grown, &whole, function->start);
		check_address(&grown, &whole, function->start + function->size - 1);
		check_address(&grown, &whole, function->start + function->size);
	}
	perf_map_deinit(&grown);
	perf_map_deinit(&whole);
	return 0;
}
