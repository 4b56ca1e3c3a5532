/* The two lists of an annotation: source lines and instructions. */
#pragma once

#include "ui/annotation.h"
#include "ui/canvas.h"

/* With its heading, between two columns of the area. */
void annotation_draw_pane(struct annotation *annotation, enum side side, struct area area, int start, int end);
