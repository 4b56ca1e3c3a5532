/*
 * Makes a stack read as the source does. The runtime's frames between the program's go, a wait becomes one named frame,
 * and a region's body that ended in a jump gets its frame back.
 */
#pragma once

#include "collectors/stacks/unwind.h"

/* Zeroed is ready. */
struct openmp_frames {
	struct openmp_calls calls;
	struct names names;
	struct map waits; /* enum openmp_call, by the runtime's function: what it was last known to wait for */
};

void openmp_frames_deinit(struct openmp_frames *frames);
/* Sets unwound->openmp. The stack must be the unwinder's latest. */
void openmp_frames_rewrite(struct openmp_frames *frames, const struct unwinder *unwinder, struct address_spaces *spaces,
			   pid_t pid, struct unwound *unwound);
/* What a function was waiting for when a stack last ended in it; OPENMP_NO_CALL if none has. */
enum openmp_call openmp_last_wait(const struct openmp_frames *frames, const struct symbol *function);
/* The row for a kind of wait, in a runtime's module. */
const struct symbol *openmp_wait_symbol(struct openmp_frames *frames, enum openmp_call wait, const char *module);
