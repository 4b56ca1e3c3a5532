#include "snapshot/stack_times.h"

#include "model/metrics/elapsed.h"

#include <stdlib.h>
#include <string.h>

#define ELAPSED_ROWS 20

static json_t *real_unless_zero(double value)
{
	return value ? json_real(value) : NULL;
}

json_t *stack_time_json(const struct stack_time *row)
{
	const struct time_place *place = &row->place;
	const struct time_amount *amount = &row->amount;
	json_t *stack = json_array();

	for (size_t i = 0; i < place->depth; i++) {
		const struct function *frame = place->frames[i];

		json_array_append_new(stack, stack_is_mark(frame) ? json_pack("{ss}", "mark", frame->name)
								  : json_pack("{ss ss}", "name", frame->name, "module",
									      frame->module));
	}
	return json_pack("{ss ss* ss* ss ss* sf sf so* so* so* so* so* so* so* so* so}", "kind",
			 time_kind_info(place->kind)->name, "call", *place->call ? place->call : NULL, "object",
			 *place->object ? place->object : NULL, "function", time_place_owner(place)->name, "line",
			 time_place_line(place), "seconds", amount->seconds, "error", time_amount_value(*amount).error,
			 "variance", real_unless_zero(amount->variance), "samples", real_unless_zero(amount->samples),
			 "idle_seconds", real_unless_zero(amount->idle_seconds), "surely_idle_seconds",
			 real_unless_zero(amount->surely_idle_seconds), "page_faults", real_unless_zero(amount->faults),
			 "calls", real_unless_zero(amount->calls), "counted_seconds",
			 real_unless_zero(amount->counted_seconds), "holder_waiting_seconds",
			 real_unless_zero(amount->holder_waiting_seconds), "stack", stack);
}

json_t *elapsed_json(const struct profile *profile)
{
	elapsed_list list = elapsed_of_waiters(profile, ELAPSED_ROWS);
	json_t *items = json_array();

	ARRAY_FOR_EACH (row, list)
		json_array_append_new(items, json_pack("{ss ss sf sf sf sf sf}", "function", row->function->name,
						       "module", row->function->module, "seconds", row->all.number,
						       "error", row->all.error, "cpu_time", row->cpu, "wait_time",
						       row->queued, "blocked_time", row->blocked));
	free(list.items);
	return items;
}

void stack_time_read_frame(const struct node *node, const struct function *mark, struct stack_times *times,
			   struct loose_stack *stack)
{
	if (node_expect(*node->parent, stack->depth < COUNT_OF(stack->frames), "shorter"))
		stack->frames[stack->depth++] =
			mark
				?: stack_times_function(times, node_text(node_member(node, "name")),
							node_text(node_member(node, "module")));
}

/* A later release may know more kinds. */
static enum time_kind read_kind(struct node node, enum time_kind usual)
{
	for (enum time_kind kind = 0; kind < TIME_KIND_COUNT; kind++)
		if (time_kind_quantity(kind) == time_kind_quantity(usual) &&
		    !strcasecmp(node_text(node), time_kind_info(kind)->name))
			return kind;
	return usual;
}

static double read_figure(const struct node *row, const char *key)
{
	return node_positive_or_zero(node_member(row, key), LARGEST_NUMBER);
}

void stack_time_read(const struct node *node, enum time_kind usual, struct stack_times *times,
		     struct loose_stack *stack)
{
	struct time_place place = {read_kind(node_member(node, "kind"), usual),
				   node_text_or(node_member(node, "call"), ""),
				   node_text_or(node_member(node, "object"), ""),
				   stack->frames,
				   stack->depth,
				   .line = node_text_or(node_member(node, "line"), NULL)};
	struct time_amount amount = {read_figure(node, "seconds"),
				     read_figure(node, "variance"),
				     read_figure(node, "samples"),
				     read_figure(node, "idle_seconds"),
				     read_figure(node, "page_faults"),
				     read_figure(node, "calls"),
				     read_figure(node, "counted_seconds"),
				     read_figure(node, "holder_waiting_seconds"),
				     read_figure(node, "surely_idle_seconds")};

	node_required(node_member(node, "seconds"), "a number");
	if (node_expect(node_member(node, "stack"), stack->depth > 0, "a list of frames"))
		stack_times_add(times, place, amount);
	stack->depth = 0;
	stack_times_prune(times);
}
