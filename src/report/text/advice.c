#include "report/text/advice.h"

#include "model/advice/advice.h"
#include "report/text/names.h"
#include "report/text/prose.h"

#include <stdlib.h>

void advice_print(FILE *stream, const struct profile *profile, const struct short_names *names)
{
	struct advice_list list = advice_of_run(profile);

	if (list.count)
		fputs("\n  Advice\n", stream);
	ARRAY_FOR_EACH (advice, list) {
		const struct function *function = advice->function;
		AUTO_FREE char *name =
			function ? name_clipped(short_name(names, function->name), REPORT_WIDTH / 2, ELLIPSIS) : NULL;
		AUTO_FREE char *text =
			advice_text(advice, (struct advice_wording){.name = name,
								    .hot_line = function ? function->hot_line : NULL});
		AUTO_FREE char *sentence = string_format("%s.", text);

		prose_print(stream, '*', sentence);
	}
	free(list.items);
}
