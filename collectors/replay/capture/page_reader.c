#include "collectors/replay/capture/page_reader.h"

#include "procfs/pagemap.h"
#include "procfs/process_memory.h"

#include <sys/param.h>

void page_reader_reset(struct page_reader *reader, pid_t pid, int pagemap, bool has_swapped)
{
	reader->pid = pid;
	reader->pagemap = pagemap;
	reader->has_swapped = has_swapped;
	for (struct read_group *group = reader->groups; group < reader->groups + READ_GROUPS; group++)
		group->start = group->end = 0;
}

static struct read_group *group_for(struct page_reader *reader, uint64_t address)
{
	return &reader->groups[address / sizeof(reader->groups->bytes) % READ_GROUPS];
}

static bool holds(const struct read_group *group, uint64_t address)
{
	return address >= group->start && address < group->end;
}

static void fill(struct page_reader *reader, uint64_t address, size_t size)
{
	struct read_group *group = group_for(reader, address);
	ssize_t read = process_memory_read_here(reader->pid, address, group->bytes, size);

	group->start = address;
	group->end = address + PAGE_OF((uint64_t)MAX(read, 0));
}

/* Reading any but a private, resident page could cost the target memory, or a wait for the disk. */
static size_t pages_to_read_at_once(const struct page_reader *reader, uint64_t address)
{
	uint64_t flags[READ_GROUP_PAGES];
	size_t most = READ_GROUP_PAGES - address / TARGET_PAGE_SIZE % READ_GROUP_PAGES, count = 1;

	if (pagemap_read(reader->pagemap, address, flags, most))
		while (count < most && page_is_private(flags[count]))
			count++;
	return count;
}

/* A pause must not wait for a disk. */
static bool is_in_swap(const struct page_reader *reader, uint64_t address)
{
	uint64_t flags;

	return reader->has_swapped && pagemap_read(reader->pagemap, address, &flags, 1) && page_is_swapped(flags);
}

const void *page_reader_read(struct page_reader *reader, uint64_t address)
{
	const struct read_group *group = group_for(reader, address);
	uint64_t previous = address - TARGET_PAGE_SIZE;
	bool streaming = holds(group_for(reader, previous), previous);

	if (!holds(group, address) && !is_in_swap(reader, address))
		fill(reader, address, (streaming ? pages_to_read_at_once(reader, address) : 1) * TARGET_PAGE_SIZE);
	return holds(group, address) ? group->bytes + (address - group->start) : NULL;
}
