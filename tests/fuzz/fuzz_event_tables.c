#include "tests/fuzz/fuzz.h"

#include "config/config_text.h"
#include "config/event_tables.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct event_tables tables = {0};
	struct error error;
	AUTO_FREE char *text = config_text_read(fuzz_file(data, size), &error);

	if (!text) {
		fuzz_check_error(&error);
		return 0;
	}
	event_tables_add(&tables, "[generic]\ncycles cycles\n", "built in");
	event_tables_add(&tables, text, "input");
	assert(!tables.problems || strstr(tables.first_problem, "; "));
	const struct event_table *table = event_tables_match(&tables, "GenuineIntel-6-8F-8/cpu");
	for (enum event_role role = 0; role < ROLE_COUNT; role++) {
		assert(table->rows[role].count <= ROLE_EVENT_LIMIT);
		ARRAY_FOR_EACH (row, table->rows[role])
			assert(row->weight > 0 && (row->name || row->has_code));
	}
	event_tables_deinit(&tables);
	return 0;
}
