/* More about the selected row: where its time went, why a figure is missing, and how far the others can be trusted. */
#pragma once

#include "ui/widgets/columns.h"

char *detail_title(const struct row *row); /* to free */
void detail_draw(struct area area, const struct layout *layout, const struct profile *profile, const struct row *row);
/* Only the last two. */
void detail_draw_trust(struct area area, const struct layout *layout, const struct profile *profile,
		       const struct row *row);
