/*
 * To get huge pages, a server copies its code to other memory and puts that in the file's place. The file's other
 * mappings show where its code belongs. What is there counts as the file's only where it has the file's very bytes.
 */
#pragma once

#include "base/memory.h"
#include "symbols/binary.h"

struct moved_range {
	uint64_t start, end, offset;
	struct binary *binary;
};

/* Zeroed is empty. */
struct moved_code {
	ARRAY(struct moved_range) ranges;
	struct map verdicts;
	double suspected_at, next_look;
	bool memory_refused;
};

struct code_owner {
	pid_t pid;
	const struct viewpoint *viewpoint;
	struct binaries *binaries;
};

/* A place in a file; or none, with no binary. */
struct file_place {
	struct binary *binary;
	uint64_t offset;
	uint64_t start, end; /* the addresses that are in the file without a break */
};

void moved_code_deinit(struct moved_code *moved, struct binaries *binaries);
void moved_code_fork(struct moved_code *child, const struct moved_code *parent);
void moved_code_note_mapping(struct moved_code *moved, struct binaries *binaries, const struct mapped_file *mapped);
/* Where the code at an address is from, given where its mapping says that it is. */
struct file_place moved_code_find(struct moved_code *moved, struct code_owner owner, uint64_t address,
				  struct file_place mapped);
