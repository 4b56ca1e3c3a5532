/* Profiles for the tests of the model and the reports. */
#pragma once

#include "model/loops.h"
#include "model/metrics/metric.h"

/* Adds to a row what hardware counters would, over all the user time that it has so far. */
void add_counted(struct tally *row, enum quantity quantity, double sum);
/* In the module "app". The line may be NULL. */
struct loop *add_loop(struct profile *profile, const char *function, uint64_t address, const char *line,
		      double seconds);
struct value total_of(const struct profile *profile, enum metric_id metric);

/* One of the two PROGINF samples in NEC's PROGINF/FTRACE User's Guide, with the results printed there. */
struct published_sample {
	double real_time, user_time, instructions, vector_instructions, vector_elements, flops, fma_elements;
	double mops, mops_real, mflops, mflops_real, vector_length, vector_op_ratio, cores_used;
};

extern const struct published_sample published_samples[2];

struct profile *published_profile(const struct published_sample *sample);

/* The same for the same seed. Its numbers are multiples of 1/64, so that they add exactly in any order. */
struct profile *random_profile(unsigned seed);

void assert_tallies_equal(const struct tally *a, const struct tally *b);
void assert_rows_equal(const struct profile *a, const struct profile *b); /* in whatever order */
