// An error handler that throws, in a program that is built with AddressSanitizer.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

static void raise_error(MPI_Comm *, int *, ...)
{
	throw 0;
}

static __attribute__((noipa)) void afterwards()
{
	MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	MPI_Errhandler handler;

	MPI_Init(&argc, &argv);
	MPI_Comm_create_errhandler(raise_error, &handler);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
	try {
		MPI_Send(&argc, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
	} catch (int) {
		afterwards();
	}
	return MPI_Finalize();
}
