#include "runtime/ftrace/parked.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

#define SHARD_BITS 6
#define PARKED_BUCKET_BITS 10
#define BUCKET_COUNT (1 << PARKED_BUCKET_BITS)
#define NODE_COUNT 16384
/* The holder of a lock may have been left for good, by a jump out of a signal handler or by a fork. */
#define LOCK_ATTEMPTS 20000

/* Counted from 1. The innermost frame of each stack is in a bucket. */
struct node {
	struct frame frame;
	uintptr_t place;
	uint16_t outer, next;
};

struct store {
	uint16_t buckets[BUCKET_COUNT];
	uint16_t used, first_free, free_count, next_victim;
	struct node nodes[NODE_COUNT];
};

struct shard {
	bool locked;
	struct store *store;
} __attribute__((aligned(64)));

static struct shard shards[1 << SHARD_BITS];

struct bucket {
	struct shard *shard;
	size_t number;
};

static struct bucket bucket_of(uintptr_t place)
{
	uint64_t hash = place / (2 * NEAR_BYTES) * UINT64_C(0x9e3779b97f4a7c15);

	return (struct bucket){&shards[hash >> (64 - SHARD_BITS)],
			       (hash >> (64 - SHARD_BITS - PARKED_BUCKET_BITS)) % BUCKET_COUNT};
}

static bool lock(struct shard *shard)
{
	for (int i = 0; i < LOCK_ATTEMPTS; i++)
		if (!SHARED_READ(shard->locked) && !__atomic_test_and_set(&shard->locked, __ATOMIC_ACQUIRE))
			return true;
	return false;
}

static void unlock(struct shard *shard)
{
	SHARED_WRITE(shard->locked, false);
}

/* Unlinks a stack. Gives its frames, innermost first, unless `frames` is NULL. */
static size_t release(struct store *store, uint16_t *link, struct frame *frames)
{
	uint16_t index = *link;
	size_t count = 0;

	for (*link = store->nodes[index].next; index; index = store->nodes[index].outer, count++) {
		if (frames)
			frames[count] = store->nodes[index].frame;
		store->nodes[index].next = store->first_free;
		store->first_free = index;
		store->free_count++;
	}
	return count;
}

/* Coroutines that never end would otherwise fill it. */
static void make_room(struct store *store, size_t count)
{
	while ((size_t)(NODE_COUNT - 1 - store->used + store->free_count) < count) {
		uint16_t *link = &store->buckets[store->next_victim++ % BUCKET_COUNT];

		if (*link)
			release(store, link, NULL);
	}
}

static uint16_t new_node(struct store *store)
{
	uint16_t index = store->first_free;

	if (!index)
		return ++store->used;
	store->first_free = store->nodes[index].next;
	store->free_count--;
	return index;
}

static struct frame outermost_of(const struct store *store, const struct node *node)
{
	while (node->outer)
		node = &store->nodes[node->outer];
	return node->frame;
}

enum errand { LOOK, COPY_OUTERMOST, TAKE };

/* Gives the number of frames taken, or else whether there are any. */
static size_t search_bucket(struct bucket bucket, uintptr_t place, const struct frame *innermost, enum errand errand,
			    struct frame *frames)
{
	struct store *store = SHARED_READ(bucket.shard->store);
	size_t count = 0;

	if (!store || !SHARED_READ(store->buckets[bucket.number]) || !lock(bucket.shard))
		return 0;
	for (uint16_t *link = &store->buckets[bucket.number]; *link; link = &store->nodes[*link].next) {
		const struct node *node = &store->nodes[*link];

		if (are_near(node->place, place) && (!innermost || is_same_call(&node->frame, innermost))) {
			if (errand == COPY_OUTERMOST)
				*frames = outermost_of(store, node);
			count = errand == TAKE ? release(store, link, frames) : 1;
			break;
		}
	}
	unlock(bucket.shard);
	return count;
}

static size_t search(uintptr_t place, const struct frame *innermost, enum errand errand, struct frame *frames)
{
	return search_bucket(bucket_of(place - NEAR_BYTES), place, innermost, errand, frames)
		       ?: search_bucket(bucket_of(place + NEAR_BYTES), place, innermost, errand, frames);
}

static struct store *obtain_store(struct shard *shard)
{
	if (!shard->store) {
		int error_number = errno;
		void *memory =
			mmap(NULL, sizeof(struct store), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		SHARED_WRITE(shard->store, memory == MAP_FAILED ? NULL : memory);
		errno = error_number;
	}
	return shard->store;
}

void parked_drop(uintptr_t place)
{
	search(place, NULL, TAKE, NULL);
}

void parked_put(const struct frame *frames, size_t count, uintptr_t place)
{
	struct bucket bucket = bucket_of(place);
	size_t kept = MIN(count, FIRST_FRAME_COUNT - 1);

	parked_drop(place);
	if (!count || !lock(bucket.shard))
		return;
	struct store *store = obtain_store(bucket.shard);
	if (store) {
		uint16_t index = 0;

		make_room(store, kept);
		for (const struct frame *frame = frames + count - kept; frame < frames + count; frame++) {
			uint16_t outer = index;

			index = new_node(store);
			store->nodes[index] = (struct node){*frame, place, outer, store->buckets[bucket.number]};
		}
		SHARED_WRITE(store->buckets[bucket.number], index);
	}
	unlock(bucket.shard);
}

bool parked_has(uintptr_t place, const struct frame *innermost)
{
	return search(place, innermost, LOOK, NULL);
}

bool parked_outermost(uintptr_t place, struct frame *outermost)
{
	return search(place, NULL, COPY_OUTERMOST, outermost);
}

size_t parked_take(uintptr_t place, struct frame *frames)
{
	size_t count = search(place, NULL, TAKE, frames);

	for (size_t i = 0; i < count / 2; i++) {
		struct frame inner = frames[i];

		frames[i] = frames[count - 1 - i];
		frames[count - 1 - i] = inner;
	}
	return count;
}
