/* The top of the screen: what is measured and how, the meters, the verdict and the warnings. */
#pragma once

#include "ui/buttons.h"
#include "ui/scene.h"

/* Takes at most `limit` lines off the top of the area; the least important parts give way first. */
void header_draw(const struct scene *scene, struct area *area, int limit, bool show_warnings, struct buttons *buttons);
/* Says which stretch of the run the figures cover, at the right end of a line. */
void header_draw_scope(const struct scene *scene, struct pen *line, struct buttons *buttons);
