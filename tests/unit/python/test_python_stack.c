#include "tests/unit/unit.h"

#include "collectors/python/layouts.h"
#include "collectors/python/splice.h"
#include "tests/unit/python/heap.h"

#include <stdlib.h>
#include <string.h>

static struct python_stack stack;

static uint64_t function(const char *name, int line)
{
	return heap_code(heap_ascii(name), heap_ascii("/work/job.py"), line, NULL, 0);
}

static const char *name_at(size_t index)
{
	return stack.text + stack.frames[index].name;
}

static void lines_come_from_every_form_of_entry(UNUSED_STATE)
{
	/* Short; one line further; +70 with no columns; none; and -3 in the long form. Each covers two code units. */
	static const unsigned char table[] = {0x81, 0x12, 0xd9, 4, 9, 0xe9, 64 | 12, 2, 0xf9, 0xf1, 7, 0, 1, 1};
	static const int lines[] = {10, 10, 10, 11, 11, 81, 81, 0, 0, 78, 78, 0};

	for (int i = 0; i < (int)COUNT_OF(lines); i++) {
		heap_create();
		heap_enter();
		heap_call(heap_code(heap_ascii("f"), heap_ascii("f.py"), 10, table, sizeof(table)), i - 1);
		heap_read_stack(&stack);
		assert_int_equal(stack.outcome, PYTHON_OWN_FRAMES);
		assert_int_equal(stack.frames[0].line, lines[i]);
	}
}

static void names_of_every_width_become_utf8_and_long_ones_are_cut(UNUSED_STATE)
{
	char long_name[3000] = {0};

	memset(long_name, 'x', sizeof(long_name) - 1);
	heap_create();
	uint64_t file = heap_ascii("f.py");
	heap_enter();
	heap_call(heap_code(heap_text((uint32_t[]){'n', 0xe9}, 2, 1), file, 1, NULL, 0), 0);
	heap_call(heap_code(heap_text((uint32_t[]){0x6570, 0xdcff}, 2, 2), file, 1, NULL, 0), 0);
	heap_call(heap_code(heap_text((uint32_t[]){0x1f40d, 0}, 2, 4), file, 1, NULL, 0), 0);
	heap_call(function(long_name, 1), 0);
	heap_read_stack(&stack);
	assert_string_equal(name_at(0) + PYTHON_NAME_LIMIT - 4, "x...");
	assert_string_equal(name_at(1), "🐍?");
	assert_string_equal(name_at(2), "数\xff");
	assert_string_equal(name_at(3), "né");
}

static void direct_recursion_is_one_frame_and_a_deep_stack_is_cut_off(UNUSED_STATE)
{
	heap_create();
	uint64_t codes[] = {function("even", 1), function("odd", 2)}, entry = heap_enter();

	for (int i = 0; i < 2000; i++)
		heap_call(codes[0], 0);
	heap_read_stack(&stack);
	assert_true(stack.complete && stack.depth == 1 && stack.frames[0].anchor == entry);
	for (int i = 0; i < 200; i++)
		heap_call(codes[i % 2], 0);
	heap_read_stack(&stack);
	assert_true(!stack.complete && stack.depth == PYTHON_FRAME_LIMIT && stack.frames[0].anchor == entry);
}

static void what_is_no_stack_gives_no_frames_and_soon(UNUSED_STATE)
{
	for (int fault = 0; fault < 4; fault++) {
		const struct python_layout *layout = &heap_create()->interpreter.layout;
		uint64_t code = function("f", 1), entry = heap_enter(), frame = heap_call(code, fault == 0 ? 64 : 0);
		const uint64_t spoiled[] = {entry, code + layout->type, frame + layout->caller, code + layout->name};

		heap_set(spoiled[fault], 8);
		assert_in_range(heap_read_stack(&stack), 1, 20);
		assert_int_equal(stack.outcome, PYTHON_UNSOUND);
	}
	const struct python_layout *layout = &heap_create()->interpreter.layout;
	uint64_t frame = heap_call(function("f", 1), 0);
	heap_set(frame + layout->caller, frame);
	assert_in_range(heap_read_stack(&stack), 1, 20);
	assert_false(stack.complete);
}

static void unknown_versions_have_no_layout(UNUSED_STATE)
{
	static const uint64_t versions[] = {0x030a0df0, 0x030c00b1, 0x030d00f0, 0x030f00f0};
	const uint64_t no_description[DEBUG_OFFSET_WORDS] = {0};

	for (size_t i = 0; i < COUNT_OF(versions); i++)
		assert_false(python_layout_of(versions[i], no_description, &(struct python_layout){0}));
}

static void assert_spliced(struct unwound *unwound, const struct python_stack *frames, const char *expected)
{
	struct python_symbols symbols = {0};
	struct text_buffer text;
	FILE *stream = text_buffer_open(&text);

	mark_wait_for_gil(unwound, "python3.12");
	splice_python_frames(unwound, "python3.12", frames, &symbols, (struct python_origin){0});
	for (size_t i = unwound->depth; i-- > unwound->hides_innermost;)
		fprintf(stream, "%s;", unwound->symbols[i]->name);
	AUTO_FREE char *folded = text_buffer_close(&text);
	assert_string_equal(folded, expected);
	python_symbols_deinit(&symbols);
}

static const struct symbol evaluation = {"_PyEval_EvalFrameDefault", "python3.12"},
			   nameless = {"python3.12+0x10", "python3.12"}, solve = {"solve", "ode.so"},
			   start = {"__libc_start_main", "libc.so.6"}, host = {"run_script", "app"},
			   wait = {"pthread_cond_timedwait", "libc.so.6"};

static void frames_go_where_their_anchors_are(UNUSED_STATE)
{
	heap_create();
	uint64_t outer = heap_enter();
	heap_call(function("main", 3), 0);
	heap_call(function("run", 7), 0);
	heap_enter();
	heap_call(function("slope", 9), 0);
	heap_read_stack(&stack);
	assert_int_equal(stack.frames[2].anchor, outer);
	stack.frames[0].anchor = 150;
	stack.frames[1].anchor = stack.frames[2].anchor = 450;

	struct unwound whole = {{&evaluation, &nameless, &solve, &evaluation, &nameless, &start},
				.frame_tops = {200, 300, 400, 500, 600, 700},
				.depth = 6};
	struct unwound embedded = whole, cut_off = whole, unread = whole;
	assert_spliced(&whole, &stack, "main;job.py:3;run;job.py:7;solve;slope;job.py:9;");
	embedded.symbols[4] = &host;
	assert_spliced(&embedded, &stack, "run_script;main;job.py:3;run;job.py:7;solve;slope;job.py:9;");
	cut_off.depth = 2;
	assert_spliced(&cut_off, &stack, "main;job.py:3;run;job.py:7;slope;job.py:9;");
	assert_true(cut_off.complete);
	assert_spliced(&unread, NULL, "[python];");
	assert_false(unread.complete);
}

static void a_wait_for_the_gil_is_known_without_names(UNUSED_STATE)
{
	struct unwound by_interpreter = {{&wait, &nameless, &evaluation}, .depth = 3};
	struct unwound by_extension = {{&wait, &solve, &evaluation}, .depth = 3};

	assert_spliced(&by_interpreter, NULL, "[python];[GIL];pthread_cond_timedwait;");
	assert_spliced(&by_extension, NULL, "[python];solve;pthread_cond_timedwait;");
}

static void files_of_one_name_stay_apart(UNUSED_STATE)
{
	static const char *const modules[][2] = {{"/a/util.py", "util.py"},
						 {"/x/b/util.py", "b/util.py"},
						 {"/x/b/__init__.py", "b/__init__.py"},
						 {"/usr/lib/python3.12/json/decoder.py", "Lib/json/decoder.py"},
						 {"/e/lib/python3.12/site-packages/numpy/core.py", "numpy/core.py"},
						 {"<string>", "<string>"}};
	struct python_symbols symbols = {0};

	for (size_t i = 0; i < COUNT_OF(modules); i++)
		assert_string_equal(python_file(&symbols, modules[i][0], (struct python_origin){0})->module,
				    modules[i][1]);
	python_symbols_deinit(&symbols);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_come_from_every_form_of_entry),
		cmocka_unit_test(names_of_every_width_become_utf8_and_long_ones_are_cut),
		cmocka_unit_test(direct_recursion_is_one_frame_and_a_deep_stack_is_cut_off),
		cmocka_unit_test(what_is_no_stack_gives_no_frames_and_soon),
		cmocka_unit_test(unknown_versions_have_no_layout),
		cmocka_unit_test(frames_go_where_their_anchors_are),
		cmocka_unit_test(a_wait_for_the_gil_is_known_without_names),
		cmocka_unit_test(files_of_one_name_stay_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
