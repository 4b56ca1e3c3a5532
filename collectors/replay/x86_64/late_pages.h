/* Reading a target's pages while it runs. A stream's are read several at a time, which halves their cost. */
#pragma once

#include "collectors/replay/x86_64/interpreter/interpreter.h"

#include <sys/types.h>

#define LATE_GROUP_PAGES 8
#define LATE_GROUP_BYTES (LATE_GROUP_PAGES * TARGET_PAGE_SIZE)
#define LATE_GROUPS 13

struct late_group {
	uint64_t start, end; /* of what has been read */
	_Alignas(uint64_t) unsigned char bytes[LATE_GROUP_BYTES];
};

struct late_pages {
	pid_t pid;
	int pagemap;
	struct late_group groups[LATE_GROUPS];
};

void late_pages_reset(struct late_pages *late, pid_t pid, int pagemap);
/* NULL if the page cannot be read. The bytes last until the next call. */
const void *late_pages_read(struct late_pages *late, uint64_t address);
