/* What each CPU lost to the hypervisor, to heat and to power limits. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

/* The package's figures repeat on each of its CPUs. */
enum level { LEVEL_CORE, LEVEL_PACKAGE, LEVEL_COUNT };

struct throttling {
	double episodes; /* of heat, counted when they begin */
	double seconds;	 /* added when they end */
	double power_limit_events;
};

struct cpu_reading {
	double busy, steal; /* seconds */
	struct throttling levels[LEVEL_COUNT];
};

struct cpu {
	struct cpu_reading latest, growth;
	bool seen;
};

struct cpus {
	const char *root; /* put before /proc and /sys; "" but in tests */
	ARRAY(struct cpu) by_number;
	bool has_steal, has_thermal, has_power_limits;
};

/* Seconds since boot, over all CPUs. */
struct machine_time {
	double busy;
	double diverted; /* to interrupts and the hypervisor */
};

struct machine_time machine_time_now(void); /* zeros if it cannot be read */

void cpus_init(struct cpus *cpus, const char *root);
void cpus_deinit(struct cpus *cpus);
void cpus_read(struct cpus *cpus);
/* Between the last two readings. Zeros for a CPU that is not known. */
struct cpu_reading cpus_growth(const struct cpus *cpus, int cpu);
/* How far the CPU's package is now from the temperature at which it must throttle; NaN with no sensor. */
double cpus_degrees_below_limit(const struct cpus *cpus, size_t cpu);
