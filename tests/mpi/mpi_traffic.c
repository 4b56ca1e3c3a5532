/* Every kind of call, each from a function of its own. test_mpi.py has the counts and sizes that they come to. */
#include "tests/mpi/ranks.h"

#include <pthread.h>

#define ROOM 1000
#define MANY 100

static double out[ROOM], in[MANY][ROOM];
static int rank, peer;

CALLER blocking(void)
{
	for (int i = 0; i < 1000; i++)
		if (rank == 0)
			MPI_Send(out, 400, MPI_DOUBLE, peer, 0, WORLD);
		else
			MPI_Recv(in, ROOM, MPI_DOUBLE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
}

CALLER send_and_receive(void)
{
	MPI_Status status;
	int count;

	MPI_Sendrecv(out, 10 + rank, MPI_DOUBLE, peer, 7, in, ROOM, MPI_DOUBLE, peer, MPI_ANY_TAG, WORLD, &status);
	MPI_Get_count(&status, MPI_DOUBLE, &count);
	EXPECT(count == 10 + peer && status.MPI_TAG == 7 && in[0][9] == 10 * peer + 9);
	MPI_Sendrecv_replace(in, 5, MPI_INT, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
}

CALLER post(MPI_Request *requests, int pairs)
{
	for (int i = 0; i < pairs; i++) {
		MPI_Irecv(in[i], ROOM, MPI_DOUBLE, peer, i, WORLD, &requests[2 * i]);
		MPI_Isend(out, 1 + i, MPI_DOUBLE, peer, i, WORLD, &requests[2 * i + 1]);
	}
}

/* Posts 100 pairs and then 7 times 2. */
CALLER complete(void)
{
	MPI_Request requests[2 * MANY];
	MPI_Status statuses[4];
	int done, index, indices[4];

	post(requests, MANY);
	MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE);
	post(requests, 2);
	for (int i = 0; i < 4; i++)
		MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
	post(requests, 2);
	do
		MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE);
	while (index != MPI_UNDEFINED);
	post(requests, 2);
	do
		MPI_Waitsome(4, requests, &done, indices, statuses);
	while (done != MPI_UNDEFINED);
	post(requests, 2);
	for (int i = 0; i < 4; i += done)
		MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
	post(requests, 2);
	do
		MPI_Testall(4, requests, &done, statuses);
	while (!done);
	EXPECT(statuses[2].MPI_TAG == 1);
	post(requests, 2);
	do
		MPI_Testany(4, requests, &index, &done, MPI_STATUS_IGNORE);
	while (!done || index != MPI_UNDEFINED);
	post(requests, 2);
	do
		MPI_Testsome(4, requests, &done, indices, MPI_STATUSES_IGNORE);
	while (done != MPI_UNDEFINED);
}

CALLER start(MPI_Request *requests)
{
	for (int i = 0; i < 5; i++) {
		MPI_Startall(2, requests);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	MPI_Start(&requests[0]);
	MPI_Start(&requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

CALLER persistent(void)
{
	MPI_Request requests[2];

	MPI_Recv_init(in, ROOM, MPI_DOUBLE, peer, 0, WORLD, &requests[0]);
	MPI_Send_init(out, 30, MPI_DOUBLE, peer, 0, WORLD, &requests[1]);
	start(requests);
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

CALLER matched(void)
{
	MPI_Message message;

	if (rank == 0) {
		MPI_Ssend(out, 3, MPI_DOUBLE, peer, 0, WORLD);
		return;
	}
	MPI_Mprobe(peer, 0, WORLD, &message, MPI_STATUS_IGNORE);
	MPI_Mrecv(in, ROOM, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
}

CALLER no_messages(void)
{
	MPI_Request requests[2];
	MPI_Comm forgiving;

	MPI_Sendrecv(out, 9, MPI_DOUBLE, MPI_PROC_NULL, 0, in, 9, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD,
		     MPI_STATUS_IGNORE);
	MPI_Irecv(in, 9, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, &requests[0]);
	MPI_Irecv(in, 9, MPI_DOUBLE, peer, 999, WORLD, &requests[1]);
	MPI_Cancel(&requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Comm_dup(WORLD, &forgiving);
	MPI_Comm_set_errhandler(forgiving, MPI_ERRORS_RETURN);
	EXPECT(MPI_Send(out, 9, MPI_DATATYPE_NULL, peer, 0, forgiving) != MPI_SUCCESS);
	MPI_Comm_free(&forgiving);
}

CALLER derived_type(void)
{
	MPI_Datatype column;
	MPI_Request request;

	MPI_Type_vector(10, 2, 50, MPI_DOUBLE, &column);
	MPI_Type_commit(&column);
	MPI_Irecv(in, 2, column, peer, 0, WORLD, &request);
	MPI_Send(out, 1, column, peer, 0, WORLD);
	MPI_Type_free(&column);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

CALLER tail_call(void)
{
	MPI_Barrier(WORLD);
}

CALLER reductions(void)
{
	double sum = rank + 1;

	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
	EXPECT(sum == 3);
	MPI_Bcast(in, 10, MPI_DOUBLE, 1, WORLD);
	MPI_Reduce(out, in, 100, MPI_DOUBLE, MPI_SUM, 0, WORLD);
	MPI_Scan(out, in, 2, MPI_DOUBLE, MPI_SUM, WORLD);
	MPI_Reduce_scatter(out, in, (int[]){1, 3}, MPI_DOUBLE, MPI_SUM, WORLD);
	MPI_Reduce_scatter_block(out, in, 5, MPI_DOUBLE, MPI_SUM, WORLD);
}

/* The arguments that MPI ignores are nonsense here. */
CALLER rooted(void)
{
	static const int counts[] = {3, 5}, places[] = {0, 100};

	if (rank == 0) {
		MPI_Gather(MPI_IN_PLACE, 999, MPI_DATATYPE_NULL, in, 10, MPI_DOUBLE, 0, WORLD);
		MPI_Gatherv(out, 3, MPI_DOUBLE, in, counts, places, MPI_DOUBLE, 0, WORLD);
		MPI_Scatterv(out, counts, places, MPI_DOUBLE, MPI_IN_PLACE, 999, MPI_DATATYPE_NULL, 0, WORLD);
	} else {
		MPI_Gather(out, 10, MPI_DOUBLE, NULL, 999, MPI_DOUBLE, 0, WORLD);
		MPI_Gatherv(out, 5, MPI_DOUBLE, NULL, NULL, NULL, MPI_DOUBLE, 0, WORLD);
		MPI_Scatterv(NULL, NULL, NULL, MPI_DATATYPE_NULL, in, 5, MPI_DOUBLE, 0, WORLD);
	}
	MPI_Scatter(out, 2, MPI_DOUBLE, in, 2, MPI_DOUBLE, 0, WORLD);
}

CALLER all_to_all(void)
{
	const int places[] = {0, 800}, sent[] = {1 + rank, 1 + rank}, received[] = {1, 2}, ones[] = {1, 1};
	const MPI_Datatype own = rank ? MPI_DOUBLE : MPI_INT;

	MPI_Allgather(MPI_IN_PLACE, 999, MPI_DOUBLE, in, 10, MPI_DOUBLE, WORLD);
	MPI_Allgatherv(out, 1 + rank, MPI_DOUBLE, in, received, places, MPI_DOUBLE, WORLD);
	MPI_Alltoall(MPI_IN_PLACE, 999, MPI_DOUBLE, in, 100, MPI_DOUBLE, WORLD);
	MPI_Alltoallv(out, sent, places, MPI_DOUBLE, in, received, places, MPI_DOUBLE, WORLD);
	MPI_Alltoallw(out, ones, places, (MPI_Datatype[]){own, own}, in, ones, places,
		      (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, WORLD);
}

CALLER nonblocking_collectives(void)
{
	static const int counts[] = {3, 5}, places[] = {0, 100};
	MPI_Request requests[4];

	MPI_Ibarrier(WORLD, &requests[0]);
	MPI_Iallreduce(out, in[0], 10, MPI_DOUBLE, MPI_SUM, WORLD, &requests[1]);
	MPI_Iallgatherv(out, counts[rank], MPI_DOUBLE, in[1], counts, places, MPI_DOUBLE, WORLD, &requests[2]);
	MPI_Ialltoall(out, 1, MPI_DOUBLE, in[2], 1, MPI_DOUBLE, WORLD, &requests[3]);
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

CALLER neighbors(void)
{
	MPI_Comm ring;

	MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){1}, 0, &ring);
	MPI_Neighbor_allgather(out, 4, MPI_DOUBLE, in, 4, MPI_DOUBLE, ring);
	MPI_Neighbor_alltoall(out, 1, MPI_DOUBLE, in, 1, MPI_DOUBLE, ring);
	MPI_Comm_free(&ring);
}

CALLER between_groups(void)
{
	MPI_Comm bridge;

	MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, peer, 0, &bridge);
	MPI_Gather(out, 6, MPI_DOUBLE, in, 6, MPI_DOUBLE, rank ? 0 : MPI_ROOT, bridge);
	MPI_Comm_free(&bridge);
}

CALLER one_sided(void)
{
	MPI_Win window;
	double *memory;

	MPI_Win_allocate(sizeof(out), sizeof(double), MPI_INFO_NULL, WORLD, &memory, &window);
	MPI_Win_fence(0, window);
	MPI_Put(out, 20, MPI_DOUBLE, peer, 0, 20, MPI_DOUBLE, window);
	MPI_Win_fence(0, window);
	EXPECT(memory[1] == 10 * peer + 1);
	MPI_Fetch_and_op(out, in, MPI_DOUBLE, peer, 2, MPI_SUM, window);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
}

static __attribute__((noinline)) void *in_thread(void *tag)
{
	int got;

	for (int i = 0; i < 20; i++) {
		MPI_Request request;

		MPI_Irecv(&got, 1, MPI_INT, peer, *(int *)tag, WORLD, &request);
		MPI_Send(&i, 1, MPI_INT, peer, *(int *)tag, WORLD);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		EXPECT(got == i);
	}
	return NULL;
}

static void threads(void)
{
	pthread_t ids[2];
	int tags[] = {0, 1};

	for (int i = 0; i < 2; i++)
		pthread_create(&ids[i], NULL, in_thread, &tags[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(ids[i], NULL);
}

int main(int argc, char **argv)
{
	int level;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
	rank = own_rank();
	peer = 1 - rank;
	for (int i = 0; i < ROOM; i++)
		out[i] = 10 * rank + i;
	blocking();
	send_and_receive();
	complete();
	persistent();
	matched();
	no_messages();
	derived_type();
	tail_call();
	reductions();
	rooted();
	all_to_all();
	nonblocking_collectives();
	neighbors();
	between_groups();
	one_sided();
	threads();
	printf("rank %d is done\n", rank);
	return MPI_Finalize();
}
