/* What the flow of one function depends on in the rest of its file: jump tables, cold parts, and calls that never
 * return. */
#pragma once

#include "base/map.h"
#include "collectors/isa/control.h"
#include "symbols/function_table.h"

struct code_image {
	int file;			    /* borrowed */
	const struct function_table *table; /* likewise */
	ARRAY(struct segment) segments;	    /* with those of data */
	struct map slots;		    /* uint64_t by address: what is called through it */
	struct map verdicts;		    /* bool by address: whether the function there never returns */
};

typedef ARRAY(struct control) control_list;

/* False, with nothing to release, unless pftop can decode the file's code. */
bool code_image_init(struct code_image *image, int file, const struct function_table *table);
void code_image_deinit(struct code_image *image);

/* Addresses are those of the file's own layout. Returns how many bytes there were. */
size_t code_image_read(const struct code_image *image, uint64_t address, void *bytes, size_t size);
/* Each adds instructions to the list. */
void code_image_decode(const struct code_image *image, uint64_t start, uint64_t end, control_list *list);
void code_decode(const unsigned char *code, size_t size, uint64_t address, control_list *list);
bool code_image_never_returns(struct code_image *image, const struct control *call);
