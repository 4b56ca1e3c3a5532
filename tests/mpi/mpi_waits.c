/*
 * Rank 1 comes late to each of several calls, and rank 0 prints how long it was in them. With a file's name, rank 1
 * instead keeps rank 0 at a barrier for as long as that file exists.
 */
#include "tests/mpi/ranks.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#define LARGE (64 << 20)

static int rank, number;
static char buffer[2 * LARGE];

CALLER at_barrier(void)
{
	MPI_Barrier(WORLD);
}

CALLER at_allreduce(void)
{
	MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_SUM, WORLD);
}

CALLER at_receive(void)
{
	if (rank)
		MPI_Send(&number, 1, MPI_INT, 0, 0, WORLD);
	else
		MPI_Recv(&number, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

CALLER at_wait(void)
{
	MPI_Request request;

	MPI_Ibcast(&number, 1, MPI_INT, 1, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

CALLER at_status(void)
{
	MPI_Request request;

	MPI_Ibarrier(WORLD, &request);
	for (int done = 0; !done;)
		MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

CALLER at_window(void)
{
	MPI_Win window;
	void *base;

	MPI_Win_allocate(1, 1, MPI_INFO_NULL, WORLD, &base, &window);
	MPI_Win_free(&window);
}

CALLER at_file(void)
{
	MPI_File file;

	EXPECT(!MPI_File_open(WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
	EXPECT(!MPI_File_write_at_all(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
	MPI_File_close(&file);
}

CALLER at_finalize(void)
{
	EXPECT(!MPI_Finalize());
}

CALLER at_large_receive(void)
{
	if (rank)
		MPI_Send(buffer, sizeof(buffer), MPI_BYTE, 0, 0, WORLD);
	else
		MPI_Recv(buffer, sizeof(buffer), MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

/* With itself, so that there is nobody to wait for however busy the machine is. */
CALLER moving_data(void)
{
	MPI_Sendrecv(buffer, LARGE, MPI_BYTE, rank, 0, buffer + LARGE, LARGE, MPI_BYTE, rank, 0, WORLD,
		     MPI_STATUS_IGNORE);
}

/* MPI_Wtime ends with MPI. */
static double seconds_on(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec * 1e-9;
}

#define COME_LATE(call, seconds)                                                                                       \
	do {                                                                                                           \
		MPI_Barrier(WORLD);                                                                                    \
		usleep(rank *(seconds)*1e6);                                                                           \
		double before = seconds_on(CLOCK_MONOTONIC);                                                           \
		call();                                                                                                \
		if (!rank)                                                                                             \
			printf(#call " %f\n", seconds_on(CLOCK_MONOTONIC) - before);                                   \
	} while (0)

static void wait_and_move(void)
{
	COME_LATE(at_barrier, 1.0);
	COME_LATE(at_allreduce, 0.3);
	COME_LATE(at_receive, 0.3);
	COME_LATE(at_wait, 0.3);
	double cpu_before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
	COME_LATE(at_status, 0.3);
	if (!rank)
		printf("cpu_at_status %f\n", seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
	COME_LATE(at_window, 0.3);
	COME_LATE(at_file, 0.3);
	memset(buffer, 1, sizeof(buffer));
	COME_LATE(at_large_receive, 0.06);
	for (int i = 0; i < 4; i++)
		moving_data();
	COME_LATE(at_finalize, 0.3);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	rank = own_rank();
	if (argc > 1) {
		at_allreduce();
		printf("ready %d\n", getpid());
		fflush(stdout);
		while (rank && !access(argv[1], F_OK))
			usleep(10000);
		at_barrier();
		at_receive();
		at_finalize();
	} else {
		wait_and_move();
	}
	return 0;
}
