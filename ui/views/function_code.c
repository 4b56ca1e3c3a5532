#include "ui/views/function_code.h"

#include "ui/views/annotation_drawing.h"
#include "ui/widgets/table_drawing.h"

#include <string.h>

#define LINES_FOR_A_LOOP 5 /* of the screen, for each that is listed */
#define LEAST_LINES 12	   /* below which the code has them all */

void function_code_close(struct function_code *code)
{
	annotation_close(&code->annotation);
	loops_table_deinit(&code->loops);
	*code = (struct function_code){0};
}

void function_code_open(struct function_code *code, const struct scene *scene, const struct function *function)
{
	function_code_close(code);
	annotation_open(&code->annotation, scene, function);
}

static struct table *list_loops(struct function_code *code, const struct scene *scene)
{
	const struct inspection *inspection = code->annotation.inspection;

	return loops_table_list(&code->loops, scene, inspection_name(inspection), inspection_module(inspection));
}

void function_code_open_at(struct function_code *code, const struct scene *scene, const struct row *loop)
{
	function_code_close(code);
	annotation_open_loop(&code->annotation, scene, ((const struct advised_loop *)loop->item)->in_run->hottest);
	struct table *table = list_loops(code, scene);
	for (int i = 0; i < table_length(table); i++)
		if (table->rows.items[i].key == loop->key)
			table_select(table, i);
	code->goes_to_loop = true;
}

void function_code_refresh(struct function_code *code, const struct scene *scene)
{
	annotation_refresh(&code->annotation, scene);
	list_loops(code, scene);
	const struct advised_loop *loop = loops_table_selection(&code->loops);
	if (!code->goes_to_loop || !code->annotation.listing)
		return;
	if (loop)
		annotation_go_to_loop(&code->annotation, scene, loop->in_run->hottest->address);
	code->goes_to_loop = false;
}

/* By the whole run, so that the code holds still while loops come and go. */
static int count_loops(const struct function_code *code)
{
	const struct advised_loops *loops = &code->loops.loops;
	const struct inspection *inspection = code->annotation.inspection;
	int count = 0;

	ARRAY_FOR_EACH (loop, *(loops->in_run.count ? &loops->in_run : &loops->shown))
		count += !strcmp(loop->hottest->function, inspection_name(inspection)) &&
			 !strcmp(loop->hottest->module, inspection_module(inspection));
	return count;
}

void function_code_draw(struct function_code *code, const struct scene *scene, struct area area)
{
	int rows = area.height < LEAST_LINES ? 0 : smaller(count_loops(code), area.height / LINES_FOR_A_LOOP);
	const struct advised_loop *loop = loops_table_selection(&code->loops);

	annotation_draw_title(&code->annotation, scene, area_pen(area_take_top(&area, area.height > 1), 0));
	code->loops.table.visible_count = 0;
	if (rows)
		table_draw(&code->loops.table, scene, area_take_top(&area, rows + 1), code->loops.table.anchored);
	annotation_draw(&code->annotation, scene, area, loop && loop->advice.kind ? &loop->advice : NULL);
}

bool function_code_offers(const struct function_code *code, enum command command)
{
	return command == COMMAND_NEXT_LOOP ? table_length(&code->loops.table)
					    : annotation_offers(&code->annotation, command);
}

const char *function_code_label(const struct function_code *code, enum command command)
{
	if (function_code_is_open(code))
		return annotation_label(&code->annotation, command);
	return command == COMMAND_OPEN ? "Inspect" : NULL;
}

void function_code_obey(struct function_code *code, enum command command, struct input input)
{
	struct table *table = &code->loops.table;
	int clicked = command == COMMAND_CLICK ? table_row_at(table, input.row) : -1;

	if (command == COMMAND_BACK) {
		function_code_close(code);
	} else if (clicked >= 0 || (command == COMMAND_NEXT_LOOP && table_length(table))) {
		table_select(table, clicked >= 0 ? clicked : (table->selected + table->anchored) % table_length(table));
		code->goes_to_loop = true;
	} else {
		annotation_obey(&code->annotation, command, input);
	}
}
