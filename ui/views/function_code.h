/* Inside a function: its loops, above its source and assembly. */
#pragma once

#include "ui/views/annotation.h"
#include "ui/views/loops_table.h"
#include "ui/widgets/page.h"

/* Zeroed is closed. */
struct function_code {
	struct annotation annotation;
	struct loops_table loops;
	bool goes_to_loop; /* the listing is to move to the selected one, as soon as it can */
};

void function_code_open(struct function_code *code, const struct scene *scene, const struct function *function);
void function_code_open_at(struct function_code *code, const struct scene *scene, const struct row *loop);
void function_code_close(struct function_code *code);
/* Must precede any other use in a scene. */
void function_code_refresh(struct function_code *code, const struct scene *scene);
void function_code_draw(struct function_code *code, const struct scene *scene, struct area area);
void function_code_obey(struct function_code *code, enum command command, struct input input);
bool function_code_offers(const struct function_code *code, enum command command);
/* NULL for the usual one. While it is closed, Enter opens it. */
const char *function_code_label(const struct function_code *code, enum command command);

static inline bool function_code_is_open(const struct function_code *code)
{
	return annotation_is_open(&code->annotation);
}
