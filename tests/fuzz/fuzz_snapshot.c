/* A snapshot that loads is merged with a sound one, and printed in every format, and compared with it. */
#include "tests/fuzz/fuzz.h"

#include "commands/report.h"
#include "report/diff/diff.h"
#include "snapshot/snapshot.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define SOUND_SNAPSHOT "tests/fuzz/seeds/snapshot/small.json"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* A value, and where it stands. */
struct place {
	json_t *parent, *value;
	const char *key;
	size_t index;
};

static struct place random_place(json_t *root, unsigned *seed)
{
	struct place place = {.value = root};

	do {
		json_t *parent = place.value;
		size_t count = json_object_size(parent) + json_array_size(parent);

		if (!count)
			break;
		size_t index = rand_r(seed) % count;
		void *member = json_object_iter(parent);
		for (size_t i = 0; i < index; i++)
			member = json_object_iter_next(parent, member);
		place = (struct place){parent, member ? json_object_iter_value(member) : json_array_get(parent, index),
				       json_object_iter_key(member), index};
	} while (rand_r(seed) % 8);
	return place;
}

static json_t *random_value(const json_t *old, json_t *root, unsigned *seed)
{
	static const double numbers[] = {0, 1, 2, -1, 0.5, 255, 1e-9, 1e-300, 1e9, 2147483647, 1e19, 1e100, -1e100};
	char text[256] = "";

	if (json_is_number(old) && rand_r(seed) % 8)
		return json_real(numbers[rand_r(seed) % COUNT_OF(numbers)]);
	if (!json_is_string(old) || rand_r(seed) % 4 == 0)
		return json_deep_copy(random_place(root, seed).value);
	snprintf(text, sizeof(text), "%s", json_string_value(old));
	return json_stringn(text, LLVMFuzzerMutate((uint8_t *)text, strlen(text), sizeof(text)));
}

/* Nearly every change to the bytes breaks the JSON, so most changes are made to its values instead. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	json_auto_t *root = rand_r(&seed) % 4 ? json_loadb((char *)data, size, 0, NULL) : NULL;
	struct place place = random_place(root, &seed);
	int change = rand_r(&seed) % 8;

	if (!place.parent)
		return LLVMFuzzerMutate(data, size, room);
	if (!change)
		(void)(place.key ? json_object_del(place.parent, place.key)
				 : json_array_remove(place.parent, place.index));
	else if (place.key)
		json_object_set_new(place.parent, place.key, random_value(place.value, root, &seed));
	else if (change % 2)
		json_array_set_new(place.parent, place.index, random_value(place.value, root, &seed));
	else
		json_array_append_new(place.parent, json_deep_copy(place.value));
	size = json_dumpb(root, (char *)data, room, JSON_COMPACT);
	return size < room ? size : room;
}

static void print(char *format, char *mode, char *first, char *second)
{
	char *words[] = {"pftop", "report", "--config", "/dev/null", "--format", format,
			 "-m",	  mode,	    first,	second,	     NULL};
	struct settings settings;
	struct error error;

	if (!settings_init(&settings, (int)COUNT_OF(words) - (second ? 1 : 2), words, &error) ||
	    !report_command(&settings, &error))
		fuzz_check_error(&error);
	settings_deinit(&settings);
}

static void compare(char *old, char *new)
{
	char *words[] = {"pftop", "diff", "--config", "/dev/null", "--fail-above", "5", old, new, NULL};
	struct settings settings;
	struct error error;
	int status;

	if (!settings_init(&settings, COUNT_OF(words) - 1, words, &error) || !diff_command(&settings, &status, &error))
		fuzz_check_error(&error);
	settings_deinit(&settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char *const formats[] = {"proginf", "ftrace", "pipeline", "loops", "json",
					"csv",	   "folded", "html",	 "pprof"};
	char *path = fuzz_file(data, size), *mode = size % 2 ? "op" : "mem";
	struct error error;
	struct profile *profile = snapshot_read(path, &error);

	if (!profile) {
		fuzz_check_error(&error);
		return 0;
	}
	profile_destroy(profile);
	char *partners[] = {NULL, path, SOUND_SNAPSHOT};
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		print(formats[i], mode, path, partners[size % COUNT_OF(partners)]);
	compare(size % 2 ? path : SOUND_SNAPSHOT, size % 2 ? SOUND_SNAPSHOT : path);
	return 0;
}
