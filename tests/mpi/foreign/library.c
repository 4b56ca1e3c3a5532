#include "tests/mpi/foreign/mpi.h"

#include <stdlib.h>

int PMPI_Comm_rank(long communicator, int *rank)
{
	if (communicator != FOREIGN_WORLD)
		abort();
	return *rank = 0;
}

int MPI_Recv(void *buffer, int count, long type, int source, int tag, long communicator, void *status)
{
	return buffer && count == 3 && type == FOREIGN_BYTE && source == -1 && communicator == FOREIGN_WORLD && !status
		       ? tag
		       : -1;
}
