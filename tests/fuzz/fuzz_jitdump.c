/* Read while it grows, partly from the buffer of its writer, a jitdump file must end up read as far as when whole. */
#include "tests/fuzz/fuzz.h"

#include "symbols/generated/jitdump.h"

#include <fcntl.h>
#include <math.h>

#define END_OF_TIME 1e18

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int file = open(fuzz_file(data, size), O_RDONLY | O_CLOEXEC);
	const struct dump_bytes all = {file, size};
	struct jitdump grown = {0}, whole = {0};

	for (size_t thirds = 0; thirds < 3; thirds++) {
		size_t flushed = size * thirds / 3;

		jitdump_read(&grown, &(struct dump_bytes){file, flushed, (uint8_t *)data + flushed, size / 4});
	}
	jitdump_read(&grown, &all);
	jitdump_read(&whole, &all);
	assert(whole.consumed == grown.consumed && whole.problem == grown.problem);
	assert(grown.table.functions.count || !whole.table.functions.count);
	ARRAY_FOR_EACH (function, whole.table.functions) {
		cleanup_close(&(int){jitdump_image(&whole, &all, function)});
		assert(isfinite(function->until) || jit_table_find(&whole.table, function->start, END_OF_TIME));
	}
	jit_table_deinit(&grown.table);
	jit_table_deinit(&whole.table);
	return 0;
}
