#include "inspect/function_lines.h"

#include "base/clock.h"
#include "base/text.h"
#include "inspect/heat.h"
#include "inspect/inspector.h"
#include "model/ranking.h"

#include <math.h>
#include <stdlib.h>

#define PATIENCE_SECONDS 10

static struct timed_lines share_out(const struct listing *listing, const struct heat *heat)
{
	AUTO_FREE size_t *positions = allocate(listing->rows.count * sizeof(*positions)); /* from 1 */
	struct timed_lines lines = {.share_without_line = 1};
	double most = 0;

	for (size_t i = 0; i < listing->steps.count; i++) {
		const struct code_line *line = step_own_line(&listing->steps.items[i]);
		double share = heat->steps[i].seconds / heat->seconds;

		if (!line || !(share > 0))
			continue;
		if (!positions[line->row]) {
			*ARRAY_PUSH(lines.all) =
				(struct line_share){text_clean(line->section->file->path), line->number};
			positions[line->row] = lines.all.count;
		}
		struct line_share *sum = &lines.all.items[positions[line->row] - 1];
		sum->share += share;
		lines.share_without_line = fmax(0, lines.share_without_line - share);
		lines.main_path = sum->share > most ? sum->path : lines.main_path;
		most = fmax(most, sum->share);
	}
	return lines;
}

struct function_lines function_lines_of(const struct profile *profile)
{
	AUTO_FREE const struct function **functions = functions_by_cpu_time(profile);
	struct inspector *inspector = inspector_create(false);
	double deadline = clock_now() + PATIENCE_SECONDS;
	struct function_lines all = {0};

	for (const struct function **at = functions; *at && clock_now() < deadline; at++) {
		if (!map_count(&(*at)->sites))
			continue;
		struct inspection *inspection = inspection_begin(inspector, profile, *at);
		const struct listing *listing = inspector_wait(inspector, inspection, deadline);
		struct heat heat = {0};

		if (listing)
			heat_measure(&heat, listing, profile, *at);
		struct timed_lines lines = listing ? share_out(listing, &heat) : (struct timed_lines){0};
		if (lines.all.count)
			*(struct timed_lines *)map_obtain(&all.by_function, at, sizeof(*at), sizeof(lines)) = lines;
		heat_deinit(&heat);
		inspection_end(inspection);
	}
	inspector_destroy(inspector);
	return all;
}

void function_lines_deinit(struct function_lines *lines)
{
	MAP_FOR_EACH (struct timed_lines, timed, &lines->by_function) {
		ARRAY_FOR_EACH (line, timed->all)
			free(line->path);
		free(timed->all.items);
	}
	map_clear(&lines->by_function);
}

const struct timed_lines *function_lines_in(const struct function_lines *lines, const struct function *function)
{
	return map_find(&lines->by_function, &function, sizeof(function));
}
