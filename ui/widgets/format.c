#include "ui/widgets/format.h"

#include "base/memory.h"
#include "report/text/names.h"
#include "ui/terminal/canvas.h"

#include <math.h>
#include <stdio.h>

#define LEAST_VISIBLE_ERROR 0.0005 /* less is written as 0.000 */

bool has_visible_error(struct value value)
{
	return value_known(value) && value.error >= LEAST_VISIBLE_ERROR;
}

char *format_with_error(struct value value, enum unit unit)
{
	struct figure figure = figure_in_sentence(value, unit);

	if (!has_visible_error(value))
		return string_copy(figure.text);
	return string_format("%s %s%s", figure.text, glyph("±", "+-"),
			     figure_of_error(value, sentence_format(unit)).text);
}

struct figure format_clock(double seconds)
{
	long whole = lround(floor(seconds));
	struct figure figure;

	if (whole < 3600)
		snprintf(figure.text, sizeof(figure.text), "%02ld:%02ld", whole / 60, whole % 60);
	else
		snprintf(figure.text, sizeof(figure.text), "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60,
			 whole % 60);
	return figure;
}

char *format_name(const char *name, int columns)
{
	return name_clipped(name, columns, glyph("…", ">"));
}
