/* Figures that only the screen has. */
#pragma once

#include "model/metrics/figure.h"

/* A value with its error, as "~0.71 ±0.02", to free. */
char *format_with_error(struct value value, enum unit unit);
bool has_visible_error(struct value value);
struct figure format_clock(double seconds);	  /* 00:42, or 1:00:42 */
char *format_name(const char *name, int columns); /* cut as by name_clipped(); to free */
