/* Loops in code made by hand or by chance. Each instruction is one byte. */
#include "tests/unit/unit.h"

#include "loops/nest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BASE 0x1000
#define RANDOM_SIZE 24

static void add(control_list *list, enum flow flow, int target)
{
	uint64_t address = BASE + list->count;

	*ARRAY_PUSH(*list) = (struct control){address, target < 0 ? 0 : BASE + target, .size = 1, .flow = flow};
}

static int loop_at(const struct nest *nest, int index)
{
	return nest->loop_of[flow_graph_block_at(&nest->graph, BASE + index)];
}

/*
 * Each word is an instruction: add, call, nop, ret, or a branch (b) or jump (j) with the number of its target, if that
 * is known. The picture has a letter for each one's loop, in the order in which those first appear, and a dot for none.
 */
static void assert_loops(const char *code, const char *picture, const char *depths)
{
	char letters[26] = "", seen[64] = "", seen_depths[64] = "", next = 'a';
	control_list list = {0};

	for (; *code; code = strchrnul(code, ' '), code += *code == ' ') {
		const enum flow flows[] = {
			['b'] = FLOW_BRANCH, ['c'] = FLOW_CALL, ['j'] = FLOW_JUMP, ['r'] = FLOW_RETURN};

		add(&list, flows[(int)*code], isdigit(code[1]) ? (int)strtol(code + 1, NULL, 10) : -1);
		list.items[list.count - 1].padding = *code == 'n';
	}
	int count = (int)list.count;
	struct nest nest = nest_of(flow_graph_of_code(list));
	for (int i = 0; i < count; i++) {
		int loop = loop_at(&nest, i);

		if (loop != NO_LOOP && !letters[loop])
			letters[loop] = next++;
		seen[i] = (char)(loop == NO_LOOP ? '.' : letters[loop]);
		seen_depths[i] = (char)('0' + (loop == NO_LOOP ? 0 : nest.loops.items[loop].depth));
	}
	nest_deinit(&nest);
	assert_string_equal(seen, picture);
	assert_string_equal(seen_depths, depths);
}

static void loops_nest_and_follow_each_other(UNUSED_STATE)
{
	assert_loops("add add add b2 add b4 b1 add b7 ret", ".abbccadd.", "0122221110");
}

static void a_rare_case_at_the_end_is_in_its_loop(UNUSED_STATE)
{
	assert_loops("add b5 add b1 ret add j2", ".aaa.aa", "0111011");
	assert_loops("b3 add ret add j1", ".....", "00000");
}

static void two_ways_back_that_both_test_are_one_loop(UNUSED_STATE)
{
	assert_loops("add b5 add b1 ret add b1 ret", ".aaa.aa.", "01110110");
}

static void an_inner_loop_may_have_the_outer_ones_head(UNUSED_STATE)
{
	assert_loops("add add b1 add b1 ret", ".aabb.", "022110");
}

static void a_cycle_with_two_entries_is_one_loop(UNUSED_STATE)
{
	assert_loops("b3 add add add b1 ret", ".aaaa.", "011110");
}

static void padding_and_handlers_make_no_entries(UNUSED_STATE)
{
	assert_loops("add add j4 nop add add b4 b1 ret add j5", ".aa.bbba...", "01102221000");
}

static void an_unknown_jump_leads_to_the_code_that_nothing_else_does(UNUSED_STATE)
{
	assert_loops("add add j nop add j1 add j1 ret", ".aa.aaaa.", "011011110");
}

static bool reaches(const control_list *list, int from, int to, bool *seen)
{
	const struct control *control = &list->items[from];

	if (seen[from])
		return false;
	seen[from] = true;
	return from == to || (control->target && reaches(list, (int)(control->target - BASE), to, seen)) ||
	       (control->flow != FLOW_JUMP && control->flow != FLOW_RETURN && reaches(list, from + 1, to, seen));
}

static bool lies_on_a_cycle(const control_list *list, int at)
{
	const struct control *control = &list->items[at];

	return (control->target && reaches(list, (int)(control->target - BASE), at, (bool[RANDOM_SIZE]){0})) ||
	       (control->flow != FLOW_JUMP && control->flow != FLOW_RETURN &&
		reaches(list, at + 1, at, (bool[RANDOM_SIZE]){0}));
}

static void in_any_code_the_loops_hold_just_what_can_run_again(UNUSED_STATE)
{
	for (unsigned round = 0, seed = 1; round < 3000; round++) {
		static const enum flow flows[] = {FLOW_ON, FLOW_ON, FLOW_BRANCH, FLOW_BRANCH, FLOW_JUMP, FLOW_RETURN};
		control_list list = {0};
		bool cyclic[RANDOM_SIZE];

		for (int i = 0; i < RANDOM_SIZE; i++) {
			enum flow flow = i == RANDOM_SIZE - 1 ? FLOW_RETURN : flows[rand_r(&seed) % COUNT_OF(flows)];

			add(&list, flow, flow == FLOW_BRANCH || flow == FLOW_JUMP ? rand_r(&seed) % RANDOM_SIZE : -1);
		}
		for (int i = 0; i < RANDOM_SIZE; i++)
			cyclic[i] = lies_on_a_cycle(&list, i);
		struct nest nest = nest_of(flow_graph_of_code(list));
		for (int i = 0; i < RANDOM_SIZE; i++)
			assert_int_equal(loop_at(&nest, i) != NO_LOOP, cyclic[i]);
		/* Each level takes at least one jump away. */
		ARRAY_FOR_EACH (loop, nest.loops)
			assert_in_range(loop->depth, 1, RANDOM_SIZE / 2);
		nest_deinit(&nest);
	}
}

static void a_nest_of_any_depth_is_cut_short(UNUSED_STATE)
{
	enum { DEPTH = 20000 };
	control_list list = {0};

	for (int i = 0; i < DEPTH; i++)
		add(&list, FLOW_ON, -1);
	for (int i = DEPTH; i--;)
		add(&list, FLOW_BRANCH, i);
	add(&list, FLOW_RETURN, -1);
	struct nest nest = nest_of(flow_graph_of_code(list));
	assert_int_equal(nest.loops.items[loop_at(&nest, 2)].depth, 3);
	assert_int_equal(nest.loops.items[loop_at(&nest, DEPTH)].depth, nest.loops.count);
	assert_in_range(nest.loops.count, 16, 100);
	nest_deinit(&nest);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loops_nest_and_follow_each_other),
		cmocka_unit_test(a_rare_case_at_the_end_is_in_its_loop),
		cmocka_unit_test(two_ways_back_that_both_test_are_one_loop),
		cmocka_unit_test(an_inner_loop_may_have_the_outer_ones_head),
		cmocka_unit_test(a_cycle_with_two_entries_is_one_loop),
		cmocka_unit_test(padding_and_handlers_make_no_entries),
		cmocka_unit_test(an_unknown_jump_leads_to_the_code_that_nothing_else_does),
		cmocka_unit_test(in_any_code_the_loops_hold_just_what_can_run_again),
		cmocka_unit_test(a_nest_of_any_depth_is_cut_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
