/* Keeps the times of each thread's call sites where pftop can read them. */
#pragma once

#include "collectors/mpi/idle.h"

struct site;

/* The calling thread's. NULL if nobody listens, the program's MPI is a foreign one, or there is no room. */
struct site *recorder_site(const void *return_address);
const struct adapter *recorder_adapter(void); /* once there is a site */

struct mpi_site_record *site_record(const struct site *site);
struct timing site_enter(struct site *site);
void site_leave(struct site *site, const struct timing *timing, struct outcome outcome);
uint64_t nanoseconds_now(void);
