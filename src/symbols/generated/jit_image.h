/* One generated function as an ELF file, so that whatever reads binaries can read it too. */
#pragma once

#include "symbols/elf/image.h"
#include "symbols/generated/jit_table.h"

#define MODULE_JIT "[jit]"
/* The file is named after this and its build ID. */
#define JIT_IMAGE_PREFIX "jit-"
#define JIT_CODE_LIMIT (4 << 20)
#define JIT_TABLES_LIMIT (8 << 20) /* of one function's lines and unwind rules */

/* Zeroed is empty. */
struct held_images {
	ARRAY(int) descriptors;
};

/* Keeps the images that are open now, in the place of earlier ones, for a report that is made after their owner's end.
 */
void held_images_renew(struct held_images *held);
void held_images_deinit(struct held_images *held);

/* Adds the function's code, which it takes, to the image of its tables. Gives a descriptor, or -1. */
int jit_image_write(struct elf_image *image, const struct jit_function *function, void *code);
void jit_image_add_unwind_rules(struct elf_image *image, void *bytes, size_t size, uint64_t address); /* takes them */
