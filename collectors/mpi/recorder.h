/* Keeps the times of each thread's call sites where pftop can read them. */
#pragma once

#include "collectors/mpi/call.h"

struct site;

/* The calling thread's. NULL if nobody listens, the program's MPI is a foreign one, or there is no room. */
struct site *recorder_site(const void *return_address);
const struct adapter *recorder_adapter(void); /* once there is a site */

struct mpi_site_record *site_record(const struct site *site);
uint64_t site_enter(struct site *site); /* gives the time for site_leave() */
void site_leave(struct site *site, uint64_t entered, struct outcome outcome);
