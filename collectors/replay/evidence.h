/* The latest verified windows, each split by function. Its size is bounded. */
#pragma once

#include "collectors/replay/protocol.h"

#define EVIDENCE_WINDOWS 512
#define WINDOWS_PER_FUNCTION 16

struct known_function {
	const struct symbol *symbol;
	size_t index; /* from 0 to the number of functions; set by evidence_share_out_time() */
	unsigned part_count;
	uint64_t latest[WINDOWS_PER_FUNCTION]; /* serial numbers of windows that ran it; 0 for none */
	unsigned next_latest;
	double share_doubt;	/* relative: about how much of its windows' time was its own */
	double sampled_seconds; /* fading with age as the windows do */
};

/* One function in one window. */
struct part {
	struct known_function *function;
	float measures[MEASURE_COUNT]; /* as sent */
	float busy_cycles;
	float share;		    /* of the window's time */
	float rates[MEASURE_COUNT]; /* per second of the window, with the stalls bounded by the time really lost */
};

struct kept_window {
	uint64_t serial; /* from 1; 0 in an empty slot */
	struct attempt attempt;
	double failure_share; /* of the thread's windows at that time */
	ARRAY(struct part) parts;
};

/* Zeroed is empty. */
struct evidence {
	struct kept_window windows[EVIDENCE_WINDOWS]; /* by serial number, modulo their number */
	uint64_t newest, oldest;
	size_t part_count;
	struct map functions; /* struct known_function, by symbol */
	uint32_t *stall_sites;
	double faded_at;
};

void evidence_deinit(struct evidence *evidence);
void evidence_add(struct evidence *evidence, const struct attempt *attempt, double failure_share,
		  const struct piece *pieces, size_t count, struct locator locator);

/* Each gives NULL for one that is not kept. */
struct kept_window *evidence_window(struct evidence *evidence, uint64_t serial);
struct known_function *evidence_function(const struct evidence *evidence, const struct symbol *symbol);
/* Whether a sample at this address may be waiting for a cache miss. */
bool evidence_is_stall_site(const struct evidence *evidence, pid_t pid, uint64_t address);
/* How much a window says about the interval that began then, before its functions are considered. */
double window_relevance(const struct kept_window *window, double began);

/* Sets every part's share and rates. A window has only one time, so the samples must help to divide it. */
void evidence_share_out_time(struct evidence *evidence, const struct sampled_time *times, size_t count,
			     double sample_period, double began);
