#include "collectors/replay/x86_64/late_pages.h"

#include <sys/param.h>
#include <sys/uio.h>

#define GROUP_BYTES (LATE_GROUP_PAGES * TARGET_PAGE_SIZE)

void late_pages_reset(struct late_pages *late, pid_t pid)
{
	late->pid = pid;
	for (struct late_group *group = late->groups; group < late->groups + LATE_GROUPS; group++)
		group->start = group->end = 0;
}

static struct late_group *group_for(struct late_pages *late, uint64_t address)
{
	return &late->groups[address / GROUP_BYTES % LATE_GROUPS];
}

static bool holds(const struct late_group *group, uint64_t address)
{
	return address >= group->start && address < group->end;
}

static void fill(struct late_pages *late, uint64_t address, size_t size)
{
	struct late_group *group = group_for(late, address);
	const struct iovec local = {group->bytes, size}, remote = {(void *)address, size};
	ssize_t read = process_vm_readv(late->pid, &local, 1, &remote, 1, 0);

	group->start = address;
	group->end = address + PAGE_OF((uint64_t)MAX(read, 0));
}

const void *late_pages_read(struct late_pages *late, uint64_t address, enum page_use use)
{
	const struct late_group *group = group_for(late, address);
	uint64_t previous = address - TARGET_PAGE_SIZE;
	/* Code that lies next to what ran may still be on disk. */
	bool streaming = use == PAGE_DATA && holds(group_for(late, previous), previous);

	if (!holds(group, address))
		fill(late, address, streaming ? GROUP_BYTES - address % GROUP_BYTES : TARGET_PAGE_SIZE);
	return holds(group, address) ? group->bytes + (address - group->start) : NULL;
}
