#include "tests/unit/unit.h"

#include "collectors/waits/running_look.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A large frame ends just above the lowest page that the stack has grown into, and its callee's return address is
 * there. */
static void the_lowest_page_of_a_stack_is_read_whole(UNUSED_STATE)
{
	const size_t half = 128 << 10;
	char *memory = mmap(NULL, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t bottom = (uintptr_t)memory + half;
	struct thread_files files = {getpid(), gettid()};
	struct running_look look = {{files.pid, files.tid}, &files};
	struct stack_window window = {0};

	assert_int_equal(mprotect(memory, half, PROT_NONE), 0);
	stack_window_fit(&window, &(struct call_chain){.depth = 1, .start_slot = bottom + half - 8}, bottom + 16);
	running_look_take(&look, &window, &(struct onlooker){0}, false, true);
	assert_int_equal(look.stack.start, bottom);
	assert_int_equal(look.stack.size, half);
	free((void *)look.stack.bytes);
	thread_files_close(&files);
	munmap(memory, 2 * half);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_lowest_page_of_a_stack_is_read_whole)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
