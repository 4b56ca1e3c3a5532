/* One thread's caches, TLBs and branch predictor, fed with the first part of each of its windows. */
#pragma once

#include "collectors/replay/capture/window.h"
#include "collectors/replay/models/machine.h"
#include "collectors/replay/models/measures.h"

struct memory_model;

struct memory_model *memory_model_create(const struct machine *machine) __attribute__((returns_nonnull));
void memory_model_destroy(struct memory_model *model);

/* The sink lasts until the next call. Code that it does not reach takes the miss ratios of earlier windows. */
struct access_sink memory_model_begin_window(struct memory_model *model);
bool memory_model_wants_more(const struct memory_model *model);
/* Runs the models on what the sink was given. Call before the one below. */
void memory_model_end_window(struct memory_model *model, double resident_bytes);

/* Fills in the measures from M_L1I_MISSES on, for all the block's runs, and the stall map. */
void memory_model_describe(const struct memory_model *model, const struct executed_block *block, struct piece *piece);
/* Of the branch that ends the block at this address. */
double memory_model_miss_rate(const struct memory_model *model, uint64_t address);
const struct memory_access *memory_model_accesses(const struct memory_model *model, size_t *count); /* of the window */
double memory_model_footprint(const struct memory_model *model); /* the bytes that the thread keeps coming back to */
