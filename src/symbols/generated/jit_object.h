/* The ELF objects that JIT compilers hand to debuggers. Their sections have addresses, but may await relocation. */
#pragma once

#include "symbols/generated/jit_table.h"

#include <sys/types.h>

struct jit_object {
	void *bytes;
	size_t size;
};

/* Gives each function's start, size and name. False if it is not a 64-bit ELF file. */
bool jit_object_list(struct jit_object object, void (*visit)(void *context, struct jit_function function),
		     void *context);
/* As jit_image_write(). The code is taken from the thread, unless that is 0 or has gone. */
int jit_object_image(struct jit_object object, const struct jit_function *function, pid_t tid);
