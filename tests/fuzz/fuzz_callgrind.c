/* A dump is read and then joined with code: a small program's for its first object, and none for the others. */
#include "tests/fuzz/fuzz.h"

#include "collectors/exact/join.h"

#include <stdlib.h>

#define SMALL_PROGRAM "/bin/true"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FCLOSE FILE *stream = fmemopen((void *)data, size, "r");
	const char *path = SMALL_PROGRAM;
	struct dumps dumps = {0};
	struct dump_facts facts;

	if (stream && !dumps_read(&dumps, stream, &facts)) {
		MAP_FOR_EACH (struct object, object, &dumps.objects) {
			free(object->path);
			object->path = string_copy(path);
			path = "/";
		}
		profile_destroy(exact_join(&dumps));
	}
	dumps_deinit(&dumps);
	return 0;
}
