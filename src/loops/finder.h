/* Which loop an address of the target lies in. It reads no debug information, and its work and memory are bounded. */
#pragma once

#include "model/loops.h"
#include "symbols/address_spaces.h"

/* One loop of the machine code. A loop always has the same one, which lives as long as the finder. */
struct machine_loop {
	/* Of its first own instruction, which is its head unless an inner loop has the same head. */
	struct location location;
	uint64_t address;		  /* of that instruction, in the file's own layout */
	uint64_t head;			  /* the offset at which each iteration begins */
	const struct machine_loop *outer; /* or NULL */
	int depth;			  /* 1 for an outermost one */
	bool innermost;
};

/* Zeroed is ready. */
struct loop_finder {
	struct map functions, loops, images;
	size_t stretches;	/* in all functions */
	uint64_t samples, read; /* the latter in bytes of code */
};

void loop_finder_deinit(struct loop_finder *finder);
/*
 * The innermost loop around a sampled address, whose location is as address_spaces_locate() has just given it. NULL
 * outside loops, in a maths library, and in a function that has been too rarely sampled to be worth reading.
 */
const struct machine_loop *loop_finder_at(struct loop_finder *finder, struct address_spaces *spaces, pid_t pid,
					  uint64_t address, const struct location *location);
/* The same, for an address that stands for no time, and so pays for no reading. */
const struct machine_loop *loop_finder_in_trace(struct loop_finder *finder, struct address_spaces *spaces, pid_t pid,
						uint64_t address, const struct location *location);

bool machine_loop_holds(const struct machine_loop *outer, const struct machine_loop *inner); /* or is; takes NULL */
/* Finds its row, or adds an empty one. */
struct loop *machine_loop_row(const struct machine_loop *loop, struct profile *profile);
bool machine_loop_has_row(const struct machine_loop *loop, const struct profile *profile);
/* Whether it is exp(), sin() or the like, whose time belongs to the loop that calls it. */
bool symbol_is_mathematical(const struct symbol *symbol);
