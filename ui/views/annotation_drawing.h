/* An annotation on the screen and in the help. */
#pragma once

#include "model/advice/advice.h"
#include "ui/views/annotation.h"
#include "ui/widgets/page.h"

void annotation_draw_title(const struct annotation *annotation, const struct scene *scene, struct pen pen);
/* Without a loop's advice, it gives the function's. */
void annotation_draw(struct annotation *annotation, const struct scene *scene, struct area area,
		     const struct advice *of_loop);
void annotation_explain(const struct annotation *annotation, struct page *help); /* nothing if it is closed */
