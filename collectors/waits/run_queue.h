/* Where one thread waits for a CPU. */
#pragma once

#include "collectors/waits/outside_stack.h"
#include "collectors/waits/sightings.h"
#include "model/profile.h"

/* `stack` is NULL if it was not found. */
void run_queue_note(struct sightings *sightings, const struct unwound *stack);
/* Shares out those seconds of the row's wait time in which it was looked at. */
void run_queue_book(struct sightings *sightings, const struct thread *row, double seconds,
		    struct sighting_writer *writer);
