#include "snapshot/advice.h"

#include "model/advice/advice.h"

#include <stdlib.h>

json_t *advice_json(const struct profile *profile)
{
	struct advice_list list = advice_of_run(profile);
	json_t *items = json_array();

	ARRAY_FOR_EACH (advice, list) {
		const struct loop *loop = advice->loop ?: &(struct loop){0};
		const struct function *function = advice->function ?: &(struct function){loop->function, loop->module};
		AUTO_FREE char *text = advice_sentence(advice);
		json_t *gain = value_known(advice->gain)
				       ? json_pack("{sf sf ss}", "value", advice->gain.number, "error",
						   advice->gain.error, "source", source_name(advice->gain.source))
				       : NULL;

		json_array_append_new(items, json_pack("{ss ss* ss ss* ss* ss* ss* so*}", "kind", advice->kind, "cause",
						       advice->cause, "text", text, "function", function->name,
						       "module", function->module, "line", advice->line, "hot_line",
						       function->hot_line, "gain", gain));
	}
	free(list.items);
	return items;
}
