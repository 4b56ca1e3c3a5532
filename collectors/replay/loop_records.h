/* What the surveys of traces have found in each loop. Every interval in which a loop runs gets the sum so far. */
#pragma once

#include "collectors/replay/estimate/observation.h"
#include "collectors/replay/survey/findings.h"
#include "collectors/sampler/sampled_time.h"

/* Zeroed is empty. */
struct loop_records {
	struct findings arriving;
	struct map by_loop;
	uint64_t traces;
};

void loop_records_deinit(struct loop_records *records);
/* Takes in the findings that have arrived. With no stretch, it drops them. */
void loop_records_end_trace(struct loop_records *records, const struct stretch *stretch, struct memory_sizes sizes,
			    struct locator locator);
/* Gives the interval's loops their evidence, trip counts, strides and use of lines. */
void loop_records_report(struct loop_records *records, double sample_period, struct profile *interval);
