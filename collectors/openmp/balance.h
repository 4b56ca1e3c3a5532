/* Where one team's time went in an interval, and the rows that follow from that. */
#pragma once

#include "collectors/openmp/history.h"

struct thread_work {
	double sampled, variance; /* on a CPU */
	double elapsed;		  /* with the time in the kernel, asleep, or waiting for a CPU */
};

struct account {
	const struct openmp_place *place; /* NULL for a region that is not known */
	struct amount serial;		  /* in the place, or since the region before */
	struct amount lock;
	struct amount dispatch; /* the part of its threads' work that is the runtime's, in handing out iterations */
	double overhead;	/* that, and the rest of the runtime's sharing out of work */
	double idle;		/* seen while the region ran, which says little if it is short */
	double plain_idle;	/* the part of that in which one thread waited for several samples of another's work */
	struct thread_work *threads; /* a region's; one for each of the team */
};

/* Zeroed, but for its size, is empty. */
struct balance {
	size_t size; /* of the team */
	double cores;
	bool is_whole; /* it has all of the team's workers */
	double elapsed;
	double weight; /* of its elapsed seconds, so that teams side by side count each second once */
	double queued; /* thread seconds of waiting for a CPU */
	struct amount serial, idle;
	struct map accounts;
};

void balance_deinit(struct balance *balance);
struct account *balance_account(struct balance *balance, const struct openmp_place *place);
/* Adds to the rows and to `sum`. Serial time is left out unless it is the whole process's. */
void balance_book(const struct balance *balance, bool with_serial, struct profile *profile, struct tally *sum);
