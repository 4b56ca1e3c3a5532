/* One thread's caches and TLBs, fed with the addresses of the first part of some of its windows. */
#pragma once

#include "collectors/replay/protocol.h"
#include "collectors/replay/x86_64/interpreter/interpreter.h"
#include "collectors/replay/x86_64/machine.h"

struct memory_model;

struct memory_model *memory_model_create(const struct machine *machine) __attribute__((returns_nonnull));
void memory_model_destroy(struct memory_model *model);

/*
 * The sink lasts until the next call. The model is dear, so it is empty for most windows that start in code which the
 * model has seen; they take the miss ratios of earlier ones.
 */
struct access_sink memory_model_begin_window(struct memory_model *model, uint64_t start);
/* For a verified window, before the calls below. Its pages show how much memory the thread goes through. */
void memory_model_end_window(struct memory_model *model, const struct touched_page *pages, size_t page_count,
			     double resident_bytes);

/* Fills in the measures from M_L1I_MISSES on, for all the block's runs, and the stall map. */
void memory_model_describe(const struct memory_model *model, const struct executed_block *block, struct piece *piece);
