#include "collectors/replay/x86_64/image.h"

#include "base/clock.h"
#include "base/free_memory.h"
#include "collectors/replay/x86_64/interpreter/interpreter.h"
#include "collectors/replay/x86_64/pagemap.h"
#include "symbols/maps.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>

/* Until copies have been timed. That counts as a small one. */
#define USUAL_SECONDS_PER_BYTE 0.2e-9
#define USUAL_BYTES 8e6
#define TIMING_KEPT 0.85 /* at each probe, or one slow copy could rule out all others */
#define TIMING_MARGIN 1.2
#define LISTING_SECONDS_PER_BYTE 2e-12
#define SHARE_OF_FREE_MEMORY 0.25
#define ROOM_TO_GROW (2 << 20)
#define MOST_SPACE (256 << 20)
#define LONGEST_EXTENT (1 << 20) /* so that the work can be shared, and ends near its deadline */
#define PAGES_PER_READING 2048

void image_deinit(struct image *image)
{
	if (image->space)
		munmap(image->space, MOST_SPACE);
	free(image->extents.items);
}

double image_seconds(const struct image *image, double resident_bytes, double mapped_bytes)
{
	double seconds_per_byte =
		(image->seconds_taken + USUAL_SECONDS_PER_BYTE * USUAL_BYTES) / (image->bytes_taken + USUAL_BYTES);

	return TIMING_MARGIN * seconds_per_byte * resident_bytes + LISTING_SECONDS_PER_BYTE * mapped_bytes;
}

static unsigned char *map_space(void)
{
	void *space =
		mmap(NULL, MOST_SPACE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (space == MAP_FAILED)
		return NULL;
	madvise(space, MOST_SPACE, MADV_HUGEPAGE);
	return space;
}

bool image_reserve(struct image *image, double resident_bytes)
{
	double wanted = resident_bytes + ROOM_TO_GROW;

	if (!(wanted < MOST_SPACE && wanted < SHARE_OF_FREE_MEMORY * free_memory("")))
		return false;
	image->space = image->space ?: map_space();
	image->capacity = image->space ? PAGE_OF((size_t)wanted) : 0;
	/* Page faults would lengthen the pause. */
	for (size_t offset = 0; offset < image->capacity; offset += TARGET_PAGE_SIZE)
		image->space[offset] = 0;
	return image->space;
}

static void add_page(struct image *image, uint64_t address, bool blank)
{
	struct extent *last = image->extents.count ? &image->extents.items[image->extents.count - 1] : NULL;

	if (!blank && image->used == image->capacity)
		return;
	if (!last || last->end != address || !last->bytes != blank ||
	    (!blank && last->end - last->start == LONGEST_EXTENT)) {
		last = ARRAY_PUSH(image->extents);
		*last = (struct extent){address, address, blank ? NULL : image->space + image->used, 0};
	}
	last->end += TARGET_PAGE_SIZE;
	image->used += blank ? 0 : TARGET_PAGE_SIZE;
}

static void add_mapping(struct image *image, int pagemap, const struct mapped_file *mapped)
{
	uint64_t flags[PAGES_PER_READING];

	for (uint64_t address = mapped->start; address < mapped->end && clock_now() < image->deadline;) {
		size_t count = MIN(PAGES_PER_READING, (mapped->end - address) / TARGET_PAGE_SIZE);

		if (!pagemap_read(pagemap, address, flags, count))
			return;
		for (size_t i = 0; i < count; i++, address += TARGET_PAGE_SIZE) {
			bool blank = !mapped->inode && page_is_unused(flags[i]);

			if (blank || page_is_private(flags[i]))
				add_page(image, address, blank);
		}
	}
}

void image_plan(struct image *image, pid_t pid, pid_t tid, double seconds)
{
	AUTO_MAPS_READER struct maps_reader maps;
	AUTO_CLOSE int pagemap = pagemap_open(pid, tid);

	image->pid = pid;
	image->began = clock_now();
	image->deadline = image->began + seconds;
	for (maps_reader_init(&maps, pid, tid); clock_now() < image->deadline && maps_reader_next(&maps);)
		if (maps.privately_writable)
			add_mapping(image, pagemap, &maps.mapped);
}

void image_copy(struct image *image)
{
	for (size_t i; (i = image->next_to_copy++) < image->extents.count && clock_now() < image->deadline;) {
		struct extent *extent = &image->extents.items[i];
		const struct iovec local = {extent->bytes, extent->end - extent->start},
				   remote = {(void *)extent->start, local.iov_len};
		ssize_t size = extent->bytes ? process_vm_readv(image->pid, &local, 1, &remote, 1, 0) : 0;

		extent->copied = MAX(size, 0);
	}
}

void image_finish(struct image *image)
{
	image->seconds_taken += clock_now() - image->began;
	ARRAY_FOR_EACH (extent, image->extents)
		image->bytes_taken += extent->copied;
}

void image_release(struct image *image)
{
	if (image->capacity)
		madvise(image->space, MOST_SPACE, MADV_FREE);
	image->extents.count = image->used = image->capacity = 0;
	image->next_to_copy = 0;
	image->seconds_taken *= TIMING_KEPT;
	image->bytes_taken *= TIMING_KEPT;
}

static int compare_with_extent(const void *key, const void *item)
{
	const uint64_t *address = key;
	const struct extent *extent = item;

	return (*address >= extent->end) - (*address < extent->start);
}

static const struct extent *extent_at(const struct image *image, uint64_t address)
{
	if (!image->extents.count)
		return NULL;
	return bsearch(&address, image->extents.items, image->extents.count, sizeof(struct extent),
		       compare_with_extent);
}

void *image_page(const struct image *image, uint64_t address)
{
	const struct extent *extent = extent_at(image, address);

	return extent && address - extent->start < extent->copied ? extent->bytes + (address - extent->start) : NULL;
}

bool image_is_blank(const struct image *image, uint64_t address)
{
	const struct extent *extent = extent_at(image, address);

	return extent && !extent->bytes;
}
