/* Where a `switch` may lead. */
#pragma once

#include "loops/code_image.h"

#define NO_INSTRUCTION (-1)

struct table_jump {
	int from, to; /* in the list */
};

typedef ARRAY(struct table_jump) table_jump_list;

/* The instruction that holds the address, in a list that is in their order. */
int control_at(const control_list *list, uint64_t address);
bool control_is_computed_jump(const struct control *control);
/* In the order of `from`. A jump whose table cannot be found has none. */
table_jump_list jump_tables_read(const struct code_image *image, const control_list *list);
