#include "tests/unit/unit.h"

#include "symbols/binary.h"
#include "symbols/names.h"
#include "symbols/perf_map.h"
#include "tests/unit/base/scratch.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void only_plain_files_within_the_limit_are_opened(UNUSED_STATE)
{
	const char *const refused[] = {"pipe",	    "to-pipe",		 "loop", "empty", ".",
				       "/dev/zero", "/proc/self/status", "none"};
	const struct viewpoint own = {0};

	scratch_write("plain", "12345");
	scratch_write("empty", "");
	assert_false(mkfifo("pipe", 0600) || symlink("pipe", "to-pipe") || symlink("plain", "to-plain") ||
		     symlink("loop", "loop"));
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		assert_int_equal(target_file_open(&own, refused[i], 100), -1);
	assert_int_equal(target_file_open(&own, "plain", 4), -1);
	assert_int_equal(errno, EFBIG);

	AUTO_CLOSE int file = target_file_open(&own, "to-plain", 5);
	assert_int_equal(read(file, (char[8]){0}, 8), 5);
}

static void read_text(struct perf_map *map, char *text)
{
	AUTO_FCLOSE FILE *stream = fmemopen(text, strlen(text), "r");

	perf_map_read(map, stream, (off_t)strlen(text));
}

static const char *name_at(const struct perf_map *map, uint64_t address)
{
	const struct jit_function *function = perf_map_find(map, address);

	return function ? function->name : "none";
}

static void a_perf_map_grows_reuses_addresses_and_starts_anew(UNUSED_STATE)
{
	struct perf_map map = {0};

	read_text(&map, "0xff0 0x9000 old\r\n2000 10 ne");
	assert_string_equal(name_at(&map, 0x2000), "old");
	read_text(&map, "0xff0 0x9000 old\r\n2000 10 new one\n");
	assert_string_equal(name_at(&map, 0x200f), "new one");
	assert_string_equal(name_at(&map, 0x9fef), "old");
	assert_string_equal(name_at(&map, 0x9ff0), "none");
	read_text(&map, "10 1 again\n");
	assert_string_equal(name_at(&map, 0x10), "again");
	assert_string_equal(name_at(&map, 0x2000), "none");
	perf_map_deinit(&map);
}

/* f(P<int, int>, P<P<int, int>, P<int, int> >, ...), where each parameter is twice as long as the one before. */
static char *doubling_name(int parameters)
{
	struct text_buffer name;

	fputs("_Z1f1PIiiE", text_buffer_open(&name));
	for (int i = 0; i < parameters - 1; i++) {
		char previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];

		fprintf(name.stream, "S_IS%c_S%c_E", previous, previous);
	}
	return text_buffer_close(&name);
}

static void a_name_that_would_fill_memory_stays_mangled(UNUSED_STATE)
{
	AUTO_FREE char *small = doubling_name(2), *readable = demangle(small);
	AUTO_FREE char *huge = doubling_name(36), *kept = demangle(huge);

	assert_string_equal(readable, "f(P<int, int>, P<P<int, int>, P<int, int> >)");
	assert_string_equal(kept, huge);
}

static void only_a_binary_that_was_sampled_leaves_its_name_behind(UNUSED_STATE)
{
	struct names names = {0};
	struct binaries binaries = {.names = &names};
	struct location sampled = {0};

	for (uint64_t inode = 1; inode <= 1000; inode++) {
		AUTO_FREE char *path = string_format("/gone/%d (deleted)", (int)inode);
		struct binary *binary = binary_acquire(&binaries, &(struct mapped_file){.inode = inode, .path = path},
						       &(struct viewpoint){0});

		if (inode == 7)
			sampled = binary_locate(&binaries, binary, 0);
		binary_release(&binaries, binary);
	}
	assert_int_equal(map_count(&binaries.by_identity), 32);
	binaries_deinit(&binaries);
	assert_string_equal(sampled.path, "/gone/7");
	assert_int_equal(map_count(&names.strings), 4); /* its path, build ID, module and function */
	names_deinit(&names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(only_plain_files_within_the_limit_are_opened),
		cmocka_unit_test(a_perf_map_grows_reuses_addresses_and_starts_anew),
		cmocka_unit_test(a_name_that_would_fill_memory_stays_mangled),
		cmocka_unit_test(only_a_binary_that_was_sampled_leaves_its_name_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
