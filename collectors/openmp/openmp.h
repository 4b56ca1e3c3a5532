/*
 * OpenMP's serial time, imbalance and waits, and its workers' callers. All of it comes from the samples and stacks that
 * are taken anyway, so a region or a barrier costs the target nothing more.
 */
#pragma once

#include "collectors/openmp/doings.h"
#include "collectors/sampler/sampler.h"

/* Zeroed is ready. */
struct openmp {
	struct history history;
	struct places places;
	struct map processes;
	struct map wait_names; /* by function of the runtime: the row that most of its samples have gone to */
};

void openmp_deinit(struct openmp *openmp);
/* Has the sampler tell it of samples, stacks and new threads. */
void openmp_observe(struct openmp *openmp, struct sampler *sampler);
/* Adds its rows, and changes the samples and stacks, which must not have been booked yet. */
void openmp_report(struct openmp *openmp, struct sampler *sampler, const struct tasks *tasks, struct profile *interval);
/* The row for what else is measured in a function: a wait's, or its own. */
const struct symbol *openmp_rename(const struct openmp *openmp, const struct symbol *symbol);
