#include "report/ftrace/grid.h"

#include <string.h>

#define NAME_HEADING " PROC.NAME"

void grid_add_column(struct grid *grid, struct heading heading)
{
	grid->headings[grid->count] = heading;
	grid->widths[grid->count++] = (int)strlen(heading.upper);
}

void grid_start_printing(struct grid *grid, FILE *stream)
{
	grid->stream = stream;
	fputc('\n', stream);
	for (int i = 0; i < grid->count; i++)
		fprintf(stream, "%*s", grid->widths[i], grid->headings[i].upper);
	fputs(NAME_HEADING "\n", stream);
	for (int i = 0; i < grid->count; i++)
		fprintf(stream, "%*s", grid->widths[i], grid->headings[i].lower);
	fputs("\n\n", stream);
}

void grid_cell(struct grid *grid, const char *text)
{
	int needed = (int)strlen(text) + (grid->next > 0), *width = &grid->widths[grid->next++];

	if (grid->stream)
		fprintf(grid->stream, "%*s", *width, text);
	else if (needed > *width)
		*width = needed;
}

void grid_end_row(struct grid *grid, const char *name)
{
	if (grid->stream)
		fprintf(grid->stream, " %s\n", name);
	grid->next = 0;
}

void grid_rule(const struct grid *grid)
{
	int width = (int)strlen(NAME_HEADING);

	if (!grid->stream)
		return;
	for (int i = 0; i < grid->count; i++)
		width += grid->widths[i];
	while (width--)
		fputc('-', grid->stream);
	fputc('\n', grid->stream);
}
