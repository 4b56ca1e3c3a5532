#include "tests/fuzz/fuzz.h"

#include "config/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *words[] = {"pftop", "--config", fuzz_file(data, size), "--", "true", NULL};
	struct settings settings;
	struct error error;

	if (settings_init(&settings, COUNT_OF(words) - 1, words, &error))
		assert(settings.delay > 0 && settings.frequency >= 1 && settings.duration >= 0 &&
		       settings.budget_percent > 0);
	else
		fuzz_check_error(&error);
	settings_deinit(&settings);
	return 0;
}
