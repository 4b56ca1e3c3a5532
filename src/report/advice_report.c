#include "report/advice_report.h"

#include "model/advice.h"
#include "report/prose.h"

#include <stdlib.h>

void advice_print(FILE *stream, const struct profile *profile)
{
	struct advice_list list = advice_of_run(profile);

	if (list.count)
		fputs("\n  Advice\n", stream);
	ARRAY_FOR_EACH (advice, list) {
		const struct function *function = advice->function;
		AUTO_FREE char *name = function ? prose_clipped(function->name, REPORT_WIDTH / 2) : NULL;
		AUTO_FREE char *text =
			advice_text(advice, (struct advice_wording){.name = name,
								    .hot_line = function ? function->hot_line : NULL});
		AUTO_FREE char *sentence = string_format("%s.", text);

		prose_print(stream, '*', sentence);
	}
	free(list.items);
}

json_t *advice_json(const struct profile *profile)
{
	struct advice_list list = advice_of_run(profile);
	json_t *items = json_array();

	ARRAY_FOR_EACH (advice, list) {
		const struct function *function = advice->function ?: &(struct function){0};
		AUTO_FREE char *text = advice_sentence(advice);

		json_array_append_new(items, json_pack("{ss ss ss* ss* ss*}", "kind", advice->kind, "text", text,
						       "function", function->name, "module", function->module,
						       "hot_line", function->hot_line));
	}
	free(list.items);
	return items;
}
