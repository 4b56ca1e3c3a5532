/* Prints the nanoseconds per call of a rank that exchanges one int with itself, at best. */
#include "tests/mpi/ranks.h"

#define EXCHANGES 10000
#define CALLS_PER_EXCHANGE 3

static double time_exchanges(void)
{
	double before = MPI_Wtime();
	MPI_Request requests[2];
	int out = 0, in;

	for (int i = 0; i < EXCHANGES; i++) {
		MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
		MPI_Isend(&out, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	return MPI_Wtime() - before;
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	double best = time_exchanges();
	for (int round = 0; round < 100; round++) {
		double seconds = time_exchanges();

		best = seconds < best ? seconds : best;
	}
	printf("%.0f\n", 1e9 * best / (EXCHANGES * CALLS_PER_EXCHANGE));
	return MPI_Finalize();
}
