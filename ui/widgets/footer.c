#include "ui/widgets/footer.h"

#include "ui/terminal/width.h"

#define FILTER_LABEL " Filter: "
#define EDITING_HINT "  Enter keeps it, Esc clears it "

static int button_width(const struct key_labels *labels, enum command command, int padding)
{
	return labels->of[command]
		       ? text_width(binding_of(command)->short_name) + text_width(labels->of[command]) + padding
		       : 0;
}

static int bar_width(const struct key_labels *labels, int padding)
{
	int width = 0;

	for (enum command command = 0; command < COMMAND_NONE; command++)
		width += button_width(labels, command, padding);
	return width;
}

static void drop_least_important(struct key_labels *labels)
{
	enum command least = COMMAND_NONE;

	for (enum command command = 0; command < COMMAND_NONE; command++)
		if (labels->of[command] &&
		    (least == COMMAND_NONE || binding_of(command)->rank > binding_of(least)->rank))
			least = command;
	if (least != COMMAND_NONE)
		labels->of[least] = NULL;
}

static void draw_button(struct pen *pen, const char *name, const char *label, const char *space, uint32_t key,
			struct buttons *buttons)
{
	struct pen start = *pen;

	pen_print(pen, STYLE_STRONG, " %s", name);
	pen_print(pen, STYLE_BUTTON, " %s%s", label, space);
	buttons_add(buttons, &start, pen, key);
	pen_skip(pen, text_width(space));
}

void footer_draw_answers(struct pen pen, struct buttons *buttons)
{
	draw_button(&pen, "q", "End it", " ", 'q', buttons);
	draw_button(&pen, "d", "Leave it", " ", 'd', buttons);
	draw_button(&pen, "Esc", "Back", " ", PRESS_ESCAPE, buttons);
}

void footer_draw_keys(struct pen pen, struct key_labels labels, struct buttons *buttons)
{
	while (bar_width(&labels, 2) > pen_room(&pen))
		drop_least_important(&labels);
	const char *space = bar_width(&labels, 4) <= pen_room(&pen) ? " " : "";

	for (enum command command = 0; command < COMMAND_NONE; command++) {
		const struct binding *binding = binding_of(command);

		if (labels.of[command])
			draw_button(&pen, binding->short_name, labels.of[command], space, binding->keys[0], buttons);
	}
}

void footer_draw_filter(struct pen *pen, const char *filter, bool editing, struct buttons *buttons)
{
	if (!editing) {
		struct pen label = *pen;

		label.end = smaller(pen->end, larger(pen->end / 3, text_width(FILTER_LABEL) + 2));
		pen_print(&label, STYLE_BANNER, FILTER_LABEL "%s ", filter);
		buttons_add(buttons, pen, &label, '/');
		pen->column = label.column;
		return;
	}
	pen_put(pen, STYLE_BANNER, FILTER_LABEL);
	while (*filter && text_width(filter) >= pen_room(pen))
		filter += cluster_at(filter).size;
	pen_put(pen, STYLE_STRONG, filter);
	pen_put(pen, STYLE_SELECTED, "_");
	if (pen_room(pen) >= text_width(EDITING_HINT))
		pen_put_right(pen, STYLE_FAINT, EDITING_HINT);
	pen_skip(pen, pen_room(pen));
}
