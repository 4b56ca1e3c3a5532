#include "ui/widgets/adviser.h"

#include "inspect/hot_lines.h"
#include "ui/terminal/width.h"
#include "ui/widgets/format.h"

#include <stdlib.h>

void adviser_init(struct adviser *adviser, bool live)
{
	*adviser = (struct adviser){.inspector = inspector_create(live)};
}

void adviser_deinit(struct adviser *adviser)
{
	inspection_end(adviser->inspection);
	inspector_destroy(adviser->inspector);
}

/* To free. A snapshot may have one even where its binary is gone. */
static char *hot_line_of(struct adviser *adviser, const struct profile *profile, const struct function *function)
{
	if (function->hot_line)
		return string_copy(function->hot_line);
	if (!adviser->inspection || inspection_function(adviser->inspection, profile) != function) {
		inspection_end(adviser->inspection);
		adviser->inspection = inspection_begin(adviser->inspector, profile, function);
	}
	return hot_line_in(adviser->inspection, profile);
}

void adviser_draw(struct adviser *adviser, const struct profile *profile, struct pen pen, const struct advice *advice,
		  const char *function_name)
{
	const struct function *function = advice->function;
	AUTO_FREE char *hot_line = function && !advice->loop ? hot_line_of(adviser, profile, function) : NULL;
	AUTO_FREE char *name = function_name ? format_name(function_name, larger(pen_room(&pen) / 4, 8)) : NULL;
	const struct advice_wording longest_first[] = {
		{.name = name, .hot_line = hot_line},
		{.name = name, .hot_line = hot_line, .brief = true},
		{.name = name, .hot_line = hot_line, .brief = true, .terse = true},
		{.name = name, .brief = true},
	};
	AUTO_FREE char *text = NULL;

	pen_skip(&pen, 1);
	for (size_t i = 0; i < COUNT_OF(longest_first) && (!text || text_width(text) > pen_room(&pen)); i++) {
		free(text);
		text = advice_text(advice, longest_first[i]);
	}
	pen_put(&pen, STYLE_STRONG, text);
}
