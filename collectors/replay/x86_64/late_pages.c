#include "collectors/replay/x86_64/late_pages.h"

#include "collectors/replay/x86_64/pagemap.h"

#include <sys/param.h>
#include <sys/uio.h>

void late_pages_reset(struct late_pages *late, pid_t pid, int pagemap)
{
	late->pid = pid;
	late->pagemap = pagemap;
	for (struct late_group *group = late->groups; group < late->groups + LATE_GROUPS; group++)
		group->start = group->end = 0;
}

static struct late_group *group_for(struct late_pages *late, uint64_t address)
{
	return &late->groups[address / LATE_GROUP_BYTES % LATE_GROUPS];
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

/* Reading any but a private, resident page could cost the target memory, or a wait for the disk. */
static size_t pages_to_read_at_once(const struct late_pages *late, uint64_t address)
{
	uint64_t flags[LATE_GROUP_PAGES];
	size_t most = LATE_GROUP_PAGES - address / TARGET_PAGE_SIZE % LATE_GROUP_PAGES, count = 1;

	if (pagemap_read(late->pagemap, address, flags, most))
		while (count < most && page_is_private(flags[count]))
			count++;
	return count;
}

const void *late_pages_read(struct late_pages *late, uint64_t address)
{
	const struct late_group *group = group_for(late, address);
	uint64_t previous = address - TARGET_PAGE_SIZE;
	bool streaming = holds(group_for(late, previous), previous);

	if (!holds(group, address))
		fill(late, address, (streaming ? pages_to_read_at_once(late, address) : 1) * TARGET_PAGE_SIZE);
	return holds(group, address) ? group->bytes + (address - group->start) : NULL;
}
