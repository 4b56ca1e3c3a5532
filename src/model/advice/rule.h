/* What rules of advice share. */
#pragma once

#include "model/advice/advice.h"

/* The least evidence. docs/causes.md has the main thresholds. */
#define LEAST_SAMPLES 50
#define LEAST_SECONDS 0.5
#define SHARE_WORTH_ADVICE 2 /* percent of all CPU time */

/* With no gain yet. The format gives the finding. */
__attribute__((format(printf, 4, 5))) struct advice advise(const char *kind, const char *cause, const char *remedy,
							   const char *format, ...);
/* None, unless its remedy is a change to the data, which is all that the caller of an installed library has. */
struct advice advice_for_callers(struct advice advice);
void add_advice(struct advice_list *list, struct advice advice); /* unless it is none */

/* By the path of its file. Its source is not the user's to change, nor its flags. */
bool is_installed_library(const char *path);
bool clearly_reaches(struct value value, double threshold);
bool has_cpu_share(const struct profile *profile, const struct tally *row, double percent);
struct advice more_gainful(struct advice a, struct advice b);
bool time_is_worth_advice(const struct profile *profile, double seconds);
