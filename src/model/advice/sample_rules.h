/* Advice on code that no trace has explained, from its samples and counts alone. */
#pragma once

#include "model/advice/advice.h"
#include "model/build_flags.h"
#include "model/metrics/metric.h"

struct advice judge_spinning(struct metric_input in);
/* The row is that of a function or a loop, in that module. */
struct advice judge_samples(struct metric_input in, const char *module, const struct build_flags *flags);
bool is_in_library(const char *module, const char *stem); /* such as "libm" */
