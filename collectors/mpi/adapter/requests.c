#include "collectors/mpi/adapter/requests.h"

#include "collectors/mpi/adapter/arguments.h"
#include "collectors/mpi/adapter/sizes.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* Up to this many requests in one call need no allocation. */
#define FEW 16
/* A send is followed only for the time that its data may need. */
#define NEGLIGIBLE_BYTES 256

struct transfer {
	MPI_Request handle;
	uint64_t serial;	      /* tells apart the requests that have had one handle; 0 for an unknown one */
	struct mpi_site_record *site; /* that started it; NULL unless it is under way */
	uint64_t bytes;
	bool receives, persistent;
};

static struct {
	pthread_mutex_t lock;
	void *by_handle; /* a tree of struct transfer */
	uint64_t serial;
} requests = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int compare_handles(const void *first, const void *second)
{
	word a = (word)((const struct transfer *)first)->handle, b = (word)((const struct transfer *)second)->handle;

	return (a > b) - (a < b);
}

static struct transfer *find(MPI_Request handle)
{
	struct transfer **node = tfind(&(struct transfer){.handle = handle}, &requests.by_handle, compare_handles);

	return node ? *node : NULL;
}

static void remember(struct transfer transfer)
{
	struct transfer *copy = malloc(sizeof(*copy));

	if (!copy)
		return;
	pthread_mutex_lock(&requests.lock);
	transfer.serial = ++requests.serial;
	*copy = transfer;
	struct transfer **node = tsearch(copy, &requests.by_handle, compare_handles);
	if (node)
		**node = transfer;
	if (!node || *node != copy)
		free(copy);
	pthread_mutex_unlock(&requests.lock);
}

/* Another thread may have been given the handle since the library let go of it, hence the serial number. */
static void retire(const struct transfer *transfer, bool for_good)
{
	pthread_mutex_lock(&requests.lock);
	struct transfer *kept = find(transfer->handle);
	if (kept && kept->serial == transfer->serial) {
		kept->site = NULL;
		if (for_good || !kept->persistent) {
			tdelete(kept, &requests.by_handle, compare_handles);
			free(kept);
		}
	}
	pthread_mutex_unlock(&requests.lock);
}

static void recall(struct transfer *transfers, const MPI_Request *handles, int count)
{
	pthread_mutex_lock(&requests.lock);
	for (int i = 0; i < count; i++) {
		const struct transfer *kept = find(handles[i]);

		transfers[i] = kept ? *kept : (struct transfer){0};
	}
	pthread_mutex_unlock(&requests.lock);
}

void requests_add(const struct call *call, uint64_t bytes, bool receives)
{
	bool persistent = argument(call, 'p');
	const MPI_Request *handle = ARGUMENT(call, persistent ? 'p' : 'q', MPI_Request *);

	if (!handle || (!persistent && !receives && bytes <= NEGLIGIBLE_BYTES))
		return;
	remember((struct transfer){.handle = *handle,
				   .site = persistent ? NULL : call->site,
				   .bytes = bytes,
				   .receives = receives,
				   .persistent = persistent});
}

/* Open MPI may give a restarted request a new handle. */
static void restart(struct transfer transfer, MPI_Request handle, struct mpi_site_record *site)
{
	if (handle != transfer.handle)
		retire(&transfer, true);
	transfer.handle = handle;
	transfer.site = site;
	remember(transfer);
	if (!transfer.receives)
		book_message(site, transfer.bytes);
}

/* What was known of a call's requests before it, with room for their statuses. */
struct batch {
	int count;
	const MPI_Request *handles; /* the program's, which the call changes */
	struct transfer *transfers;
	MPI_Status *statuses;
	struct transfer few_transfers[FEW];
	MPI_Status few_statuses[FEW];
};

static void batch_deinit(struct batch *batch)
{
	if (batch->transfers != batch->few_transfers)
		free(batch->transfers);
}

/* With no memory for it, the batch is empty. */
static void batch_init(struct batch *batch, const struct call *call)
{
	MPI_Request *handles = ARGUMENT(call, 'r', MPI_Request *);
	int count = handles ? (int)argument_or(call, 'k', 1) : 0;

	batch->handles = handles;
	batch->transfers = batch->few_transfers;
	batch->statuses = batch->few_statuses;
	if (count > FEW && (batch->transfers = calloc(count, sizeof(struct transfer) + sizeof(MPI_Status))))
		batch->statuses = (MPI_Status *)(batch->transfers + count);
	batch->count = batch->transfers ? count : 0;
	recall(batch->transfers, handles, batch->count);
}

#define BATCH(name, call)                                                                                              \
	__attribute__((cleanup(batch_deinit))) struct batch name;                                                      \
	batch_init(&(name), call)

int requests_start(struct call *call)
{
	BATCH(batch, call);
	int result = call_real(call);

	for (int i = 0; result == MPI_SUCCESS && i < batch.count; i++)
		if (batch.transfers[i].persistent)
			restart(batch.transfers[i], batch.handles[i], call->site);
	return result;
}

int requests_free(struct call *call)
{
	BATCH(batch, call);
	int result = call_real(call);

	if (result == MPI_SUCCESS && batch.count)
		retire(batch.transfers, true);
	return result;
}

static void finish(const struct transfer *transfer, const MPI_Status *status, struct outcome *outcome)
{
	uint64_t bytes;

	if (!transfer->site)
		return;
	retire(transfer, false);
	if (!transfer->receives) {
		outcome->bytes += transfer->bytes;
	} else if (bytes_received(status, &bytes)) {
		book_message(transfer->site, bytes);
		outcome->bytes += bytes;
		outcome->received += bytes;
	}
}

static int completed_count(const struct call *call, int of)
{
	const int *flag = ARGUMENT(call, 'g', int *), *count = ARGUMENT(call, 'j', int *);
	const int *index = ARGUMENT(call, 'i', int *);

	if (flag && !*flag)
		return 0;
	if (count)
		return *count == MPI_UNDEFINED ? 0 : *count;
	return index ? *index != MPI_UNDEFINED : of;
}

static struct outcome finish_completed(const struct call *call, const struct batch *batch)
{
	const int *indices = ARGUMENT(call, 'i', int *);
	int completed = completed_count(call, batch->count);
	struct outcome outcome = {completed ? ACTIVITY_COMPLETION : ACTIVITY_VAIN_POLL, 0, 0};

	for (int i = 0; i < completed; i++)
		finish(&batch->transfers[indices ? indices[i] : i], ARGUMENT(call, 's', MPI_Status *) + i, &outcome);
	for (int i = 0; !completed && i < batch->count; i++)
		outcome.bytes += batch->transfers[i].site ? batch->transfers[i].bytes : 0;
	return outcome;
}

static bool has_receive(const struct batch *batch)
{
	for (int i = 0; i < batch->count; i++)
		if (batch->transfers[i].site && batch->transfers[i].receives)
			return true;
	return false;
}

int requests_complete(struct call *call)
{
	BATCH(batch, call);

	if (has_receive(&batch))
		supply_statuses(call, batch.statuses);
	int result = call_real(call);
	if (result == MPI_SUCCESS && batch.count > 0)
		call->outcome = finish_completed(call, &batch);
	for (int i = 0; result != MPI_SUCCESS && i < batch.count; i++)
		if (batch.handles[i] == MPI_REQUEST_NULL)
			retire(&batch.transfers[i], true);
	return result;
}
