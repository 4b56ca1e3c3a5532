/* Images of a child, whose pages are in every state that matters. */
#include "collectors/replay/x86_64/image.h"
#include "collectors/replay/x86_64/interpreter/interpreter.h"
#include "collectors/replay/x86_64/thread_status.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define AMPLE_SECONDS 100
#define OWN_PAGES 600 /* more than one extent holds */

enum page { INHERITED, UNUSED, FIRST_OWN, PAGE_COUNT = FIRST_OWN + OWN_PAGES };

struct rig {
	unsigned (*pages)[TARGET_PAGE_SIZE / sizeof(unsigned)];
	pid_t child;
	struct image image;
};

static int set_up(void **state)
{
	struct rig *rig = *state = allocate(sizeof(*rig));

	rig->pages = mmap(NULL, PAGE_COUNT * sizeof(*rig->pages), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	madvise(rig->pages, PAGE_COUNT * sizeof(*rig->pages), MADV_NOHUGEPAGE);
	rig->pages[INHERITED][0] = 1;
	rig->child = fork();
	if (!rig->child) {
		for (unsigned i = FIRST_OWN; i < PAGE_COUNT; i++)
			rig->pages[i][7] = i;
		raise(SIGSTOP);
		_exit(0);
	}
	return rig->child < 0 || waitpid(rig->child, NULL, WUNTRACED) != rig->child;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	kill(rig->child, SIGKILL);
	waitpid(rig->child, NULL, 0);
	munmap(rig->pages, PAGE_COUNT * sizeof(*rig->pages));
	image_deinit(&rig->image);
	free(rig);
	return 0;
}

static void plan(struct rig *rig, double seconds)
{
	struct thread_status status;

	assert_true(thread_status_read(&status, rig->child, rig->child));
	if (!image_reserve(&rig->image, status.private_resident_bytes)) {
		print_message("too little memory is free\n");
		skip();
	}
	image_plan(&rig->image, rig->child, rig->child, seconds);
}

static const unsigned *copy_of(const struct rig *rig, unsigned page)
{
	return image_page(&rig->image, (uintptr_t)rig->pages[page]);
}

static bool is_blank(const struct rig *rig, unsigned page)
{
	return image_is_blank(&rig->image, (uintptr_t)rig->pages[page]);
}

static void only_private_pages_are_read(void **state)
{
	struct rig *rig = *state;

	plan(rig, AMPLE_SECONDS);
	image_copy(&rig->image);
	for (unsigned i = FIRST_OWN; i < PAGE_COUNT; i++)
		assert_true(copy_of(rig, i) && copy_of(rig, i)[7] == i && !is_blank(rig, i));
	assert_true(!copy_of(rig, UNUSED) && is_blank(rig, UNUSED));
	assert_true(!copy_of(rig, INHERITED) && !is_blank(rig, INHERITED));
	image_release(&rig->image);
	assert_true(!copy_of(rig, FIRST_OWN) && !is_blank(rig, UNUSED));
}

static void nothing_is_read_after_the_deadline(void **state)
{
	struct rig *rig = *state;

	plan(rig, -1);
	assert_int_equal(rig->image.extents.count, 0);
	plan(rig, AMPLE_SECONDS);
	rig->image.deadline = 0;
	image_copy(&rig->image);
	assert_true(!copy_of(rig, FIRST_OWN) && !is_blank(rig, FIRST_OWN));
}

static void a_slow_copy_is_forgotten_without_another(void **state)
{
	struct rig *rig = *state;
	double usual = image_seconds(&rig->image, 1e8, 0);

	plan(rig, AMPLE_SECONDS);
	image_copy(&rig->image);
	rig->image.began -= 0.1;
	image_finish(&rig->image);
	assert_true(image_seconds(&rig->image, 1e8, 0) > 2 * usual);
	for (int probes = 0; probes < 100; probes++)
		image_release(&rig->image);
	assert_near(image_seconds(&rig->image, 1e8, 0), usual, 0.1 * usual);
}

static void a_large_process_gets_no_image(void **state)
{
	assert_false(image_reserve(&((struct rig *)*state)->image, 1e9));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(only_private_pages_are_read, set_up, tear_down),
		cmocka_unit_test_setup_teardown(nothing_is_read_after_the_deadline, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_slow_copy_is_forgotten_without_another, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_large_process_gets_no_image, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
