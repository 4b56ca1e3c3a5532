#include "tests/mpi/foreign/mpi.h"

#include <stdio.h>

int main(void)
{
	char buffer[3];

	printf("%d\n", MPI_Recv(buffer, sizeof(buffer), FOREIGN_BYTE, -1, 42, FOREIGN_WORLD, NULL));
	return 0;
}
