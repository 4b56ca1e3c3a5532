/*
 * The part of the MPI layer that knows MPI's types, built once for each MPI. It passes every call on as it came, except
 * that it may ask for a status, and itself calls only functions that never communicate.
 */
#include "runtime/mpi/adapter/arguments.h"
#include "runtime/mpi/adapter/requests.h"
#include "runtime/mpi/adapter/sizes.h"
#include "runtime/mpi/adapter/transfers.h"

/* Of the one-sided calls that this thread has made since it last ended an epoch or flushed. */
static __thread uint64_t bytes_accessed;

static void identify(struct mpi_process_record *process)
{
	int initialized = 0, finalized = 0;

	PMPI_Initialized(&initialized);
	PMPI_Finalized(&finalized);
	if (!initialized || finalized)
		return;
	PMPI_Comm_rank(MPI_COMM_WORLD, &process->rank);
	PMPI_Comm_size(MPI_COMM_WORLD, &process->world_size);
}

static bool makes_request(const struct call *call)
{
	return argument(call, 'q') || argument(call, 'p');
}

/* Books a message whose size is known at once. */
static void hand_over(struct call *call, uint64_t bytes, enum activity if_blocking)
{
	if (!argument(call, 'p'))
		book_message(call->site, bytes);
	if (makes_request(call))
		requests_add(call, bytes, false);
	else
		call->outcome = (struct outcome){if_blocking, bytes, 0};
}

static bool sends(const struct call *call)
{
	return (int)argument_or(call, 'd', MPI_PROC_NULL) != MPI_PROC_NULL;
}

static void book_messages(struct call *call)
{
	const MPI_Status *status = ARGUMENT(call, 's', MPI_Status *);
	uint64_t bytes;

	if (sends(call))
		hand_over(call, bytes_to_send(call), ACTIVITY_TRANSFER);
	if (ARGUMENT(call, 'f', int) == MPI_PROC_NULL)
		return;
	if (status && bytes_received(status, &bytes)) {
		book_message(call->site, bytes);
		call->outcome = (struct outcome){ACTIVITY_TRANSFER, call->outcome.bytes + bytes, bytes};
	} else if (!status && argument(call, 'm')) {
		requests_add(call, room_to_receive(call), true);
	}
}

static void book_collective(struct call *call)
{
	uint64_t bytes;

	if (!collective_bytes(call, &bytes))
		return;
	hand_over(call, bytes, bytes ? ACTIVITY_TRANSFER : ACTIVITY_WAITING);
	/* With no root, every rank has data to take in. */
	if (!argument(call, 'o'))
		call->outcome.received = call->outcome.bytes;
}

static void book(struct call *call)
{
	uint64_t bytes;

	switch (call->operation->shape) {
	case SHAPE_MESSAGES:
		book_messages(call);
		break;
	case SHAPE_SYNCHRONISE:
		call->outcome.activity = ACTIVITY_WAITING;
		break;
	case SHAPE_FILE:
		call->outcome.activity = ACTIVITY_FILE;
		break;
	case SHAPE_ACCESS:
		if (!sends(call))
			break;
		bytes = bytes_to_send(call);
		bytes_accessed += bytes;
		hand_over(call, bytes, ACTIVITY_LOCAL);
		break;
	case SHAPE_END_ACCESS:
		call->outcome = (struct outcome){ACTIVITY_COMPLETION, bytes_accessed, 0};
		bytes_accessed = 0;
		break;
	default:
		book_collective(call);
	}
}

static int perform(struct call *call)
{
	MPI_Status spare;

	switch (call->operation->shape) {
	case SHAPE_START:
		return requests_start(call);
	case SHAPE_FREE:
		return requests_free(call);
	case SHAPE_COMPLETE:
		return requests_complete(call);
	default:
		supply_statuses(call, &spare);
		int result = call_real(call);
		if (result == MPI_SUCCESS)
			book(call);
		return result;
	}
}

EXPORTED const struct adapter pftop_mpi_adapter = {
	.layout = {sizeof(MPI_Request), sizeof(MPI_Status), (word)MPI_REQUEST_NULL, (word)MPI_STATUS_IGNORE,
		   &transfers_newest_serial},
	.identify = identify,
	.expect_threads = transfers_expect_threads,
	.perform = perform,
	.conclude = requests_conclude,
};
