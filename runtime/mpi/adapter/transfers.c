#include "runtime/mpi/adapter/transfers.h"

#include <pthread.h>
#include <stdlib.h>

/* A send is followed only for the time that its data may need. */
#define NEGLIGIBLE_BYTES 256
/* Of one handle. This bounds what is left of requests that were completed past the layer. */
#define EARLIER_LIMIT 1024
#define BUCKET_BITS 14

struct known_request {
	struct transfer transfer;
	uint64_t serial;
	/* Older. One with the same handle may be about to be looked up by the thread that completed it. */
	struct known_request *next;
	unsigned earlier_count; /* of those, at most */
};

_Atomic uint64_t transfers_newest_serial;

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	atomic_bool many_threads;
	struct known_request *buckets[1 << BUCKET_BITS];
} table;

void transfers_expect_threads(void)
{
	table.many_threads = true;
}

static struct known_request **lock_bucket(MPI_Request handle)
{
	pthread_mutex_lock(&table_lock);
	return &table.buckets[(word)handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

/* The link to the newest request with that handle up to `serial`, or else the one that ends the chain. */
static struct known_request **find(struct known_request **link, MPI_Request handle, uint64_t serial)
{
	while (*link && ((*link)->transfer.handle != handle || (*link)->serial > serial))
		link = &(*link)->next;
	return link;
}

static void drop(struct known_request **link)
{
	struct known_request *known = *link;

	*link = known->next;
	free(known);
}

void transfers_add(struct transfer transfer)
{
	/* Among threads, the end of a request that is not known would be taken for that of another with its handle. */
	if (!table.many_threads && !transfer.persistent && !transfer.receives && transfer.bytes <= NEGLIGIBLE_BYTES)
		return;
	struct known_request *known = malloc(sizeof(*known));
	if (!known)
		return;
	struct known_request **bucket = lock_bucket(transfer.handle);
	struct known_request **earlier = find(bucket, transfer.handle, UINT64_MAX);
	unsigned earlier_count = *earlier ? (*earlier)->earlier_count + 1 : 0;

	if (earlier_count > (table.many_threads ? EARLIER_LIMIT : 0)) {
		drop(earlier);
		earlier_count--;
	}
	*known = (struct known_request){transfer, transfers_newest_serial + 1, *bucket, earlier_count};
	atomic_store_explicit(&transfers_newest_serial, known->serial, memory_order_relaxed);
	*bucket = known;
	pthread_mutex_unlock(&table_lock);
}

struct transfer transfers_take(MPI_Request handle, uint64_t serial, enum fate fate)
{
	struct transfer transfer = {0};

	if (handle == MPI_REQUEST_NULL)
		return transfer;
	struct known_request **link = find(lock_bucket(handle), handle, serial);
	if (*link) {
		transfer = (*link)->transfer;
		if (fate == FATE_COMPLETED && transfer.persistent)
			(*link)->transfer.site = NULL;
		else if (fate != FATE_GOES_ON)
			drop(link);
	}
	pthread_mutex_unlock(&table_lock);
	return transfer;
}
