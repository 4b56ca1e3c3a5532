/* Whatever a file's symbols say, a variable that is found holds the address, and every name has an end. */
#include "tests/fuzz/fuzz.h"

#include "symbols/function_table.h"
#include "symbols/variables.h"

#include <fcntl.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file(data, size);
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	struct elf_file *file = elf_file_create(descriptor, path, &(struct viewpoint){0});
	struct variables variables;
	struct function_table functions;

	function_table_init(&functions, file);
	function_table_deinit(&functions);
	variables_init(&variables, file);
	ARRAY_FOR_EACH (variable, variables.sorted) {
		const struct variable *found = variables_find(&variables, variable->start);

		assert(!found || (found->start <= variable->start && variable->start < found->end));
	}
	variables_deinit(&variables);
	elf_file_destroy(file);
	return 0;
}
