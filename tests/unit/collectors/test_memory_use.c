#include "collectors/tasks/memory_use.h"
#include "tests/unit/unit.h"

#include <unistd.h>

#define MB 1048576.0
#define PARENT 1

/* Each also maps a library of 2 MB. */
static struct process *put(struct map *processes, pid_t pid, double anonymous_mb)
{
	struct process *process = map_obtain(processes, &pid, sizeof(pid), sizeof(*process));

	process->pid = pid;
	process->parent = pid == PARENT ? 0 : PARENT;
	process->anonymous_bytes = anonymous_mb * MB;
	process->resident_bytes = process->peak_bytes = (anonymous_mb + 2) * MB;
	return process;
}

static struct amount peak_of(struct map *processes)
{
	struct memory_use peak = {0};

	memory_use_track(&peak, processes);
	return memory_use_amount(peak);
}

static void separate_programs_add_up_apart_from_their_library(UNUSED_STATE)
{
	struct map processes = {0};

	put(&processes, PARENT, 100)->forked = true;
	assert_near(peak_of(&processes).sum, 102 * MB, 0);
	assert_near(peak_of(&processes).bias_bound, 0, 0);
	put(&processes, PARENT, 100)->forked = false;
	put(&processes, 2, 50);
	assert_near(peak_of(&processes).sum, 152 * MB, 0);
	assert_near(peak_of(&processes).bias_bound, 2 * MB, 0);
	assert_int_equal(peak_of(&processes).source, SOURCE_OS);
	map_clear(&processes);
}

static void a_forked_child_adds_what_it_copies_or_allocates(UNUSED_STATE)
{
	struct map processes = {0};

	put(&processes, PARENT, 200);
	put(&processes, 2, 200)->forked = true;
	assert_near(peak_of(&processes).sum, 202 * MB, 0);
	assert_near(peak_of(&processes).bias_bound, 202 * MB, 0);
	assert_int_equal(peak_of(&processes).source, SOURCE_ESTIMATED);
	put(&processes, 2, 200)->own[USAGE_FAULTS] = 30 * MB / getpagesize();
	assert_near(peak_of(&processes).sum, 232 * MB, 0);
	/* Both grow, in huge pages, which take few faults. */
	put(&processes, PARENT, 300);
	put(&processes, 2, 300)->own[USAGE_FAULTS] = 50;
	assert_near(peak_of(&processes).sum, 402 * MB, 0);
	map_clear(&processes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(separate_programs_add_up_apart_from_their_library),
		cmocka_unit_test(a_forked_child_adds_what_it_copies_or_allocates),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
