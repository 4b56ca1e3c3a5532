/*
 * What is known of each request, by its handle. A request is looked up only once a call has completed it, so that a
 * vain poll needs no lock. By then another thread may have been given the same handle, hence the serial numbers.
 */
#pragma once

#include "runtime/mpi/call.h"

#include <mpi.h>

struct transfer {
	MPI_Request handle;
	struct mpi_site_record *site; /* that started it; NULL unless it is under way */
	uint64_t bytes;
	bool receives, persistent;
};

extern _Atomic uint64_t transfers_newest_serial;

/* Before a second thread's first call. The thread level cannot tell, as each session has its own. */
void transfers_expect_threads(void);
void transfers_add(struct transfer transfer);

enum fate { FATE_GOES_ON, FATE_COMPLETED, FATE_FREED };

/* The request that had the handle when `serial` was the newest, as it was before that fate; zeroed if unknown. */
struct transfer transfers_take(MPI_Request handle, uint64_t serial, enum fate fate);
