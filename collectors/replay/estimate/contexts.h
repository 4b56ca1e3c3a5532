/* A function's rates by the stretches that began in one context. */
#pragma once

#include "collectors/replay/estimate/estimator.h"
#include "model/context_rates.h"

/* Call after estimator_report(). `share` is the context's, of the function's time. */
struct context_rates estimator_rates_in_context(struct estimator *estimator, const struct symbol *symbol,
						uint64_t context, double share);
