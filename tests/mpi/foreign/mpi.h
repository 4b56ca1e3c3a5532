/* Enough of an MPI whose handles are neither Open MPI's nor MPICH's. */
#pragma once

#define FOREIGN_BYTE 0x123456789aL
#define FOREIGN_WORLD (-7L)

int PMPI_Comm_rank(long communicator, int *rank);
/* Returns the tag if the other arguments have come as program.c gives them. */
int MPI_Recv(void *buffer, int count, long type, int source, int tag, long communicator, void *status);
