/* A thread that makes listings, so that nothing else waits for debug information. For use from one other thread. */
#pragma once

#include "inspect/listing.h"
#include "model/loops.h"

struct inspector;
struct inspection;

/* `live` says that this process measures the target, whose files can then be reached through it. */
struct inspector *inspector_create(bool live) __attribute__((returns_nonnull));
/* After its inspections have been ended. Does not wait for the thread. */
void inspector_destroy(struct inspector *inspector);
/* Readable from when a listing is finished until inspector_acknowledge(). */
int inspector_descriptor(const struct inspector *inspector);
void inspector_acknowledge(struct inspector *inspector);

struct inspection *inspection_begin(struct inspector *inspector, const struct profile *profile,
				    const struct function *function) __attribute__((returns_nonnull));
struct inspection *inspection_of_loop(struct inspector *inspector, const struct profile *profile,
				      const struct loop *loop) __attribute__((returns_nonnull));
void inspection_end(struct inspection *inspection);			 /* accepts NULL */
const struct listing *inspection_listing(struct inspection *inspection); /* NULL until it is finished */
/* The same, but it waits until a clock_now() time. */
const struct listing *inspector_wait(struct inspector *inspector, struct inspection *inspection, double deadline);
/* Its function's row in a profile, or NULL. */
const struct function *inspection_function(const struct inspection *inspection, const struct profile *profile);
const char *inspection_name(const struct inspection *inspection);
const char *inspection_module(const struct inspection *inspection);
