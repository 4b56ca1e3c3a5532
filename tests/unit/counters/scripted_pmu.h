/* A scripted PMU and a target on it. Tests that use it get it in the place of collectors/counters/device.c. */
#pragma once

#include "tests/unit/unit.h"

#include "collectors/choice/counts.h"
#include "collectors/replay/replay.h"
#include "tests/unit/base/scratch.h"

#define TID 7
#define CHANNEL_LIMIT 512
#define G 1e9
#define ATOM_TYPE 10
#define INTEL(model)                                                                                                   \
	"processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: " #model "\nstepping\t: 4\n"
#define AMD(family, model)                                                                                             \
	"processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: " #family "\nmodel\t\t: " #model "\n"
#define ARM(maker, part) "processor\t: 0\nCPU implementer\t: " #maker "\nCPU part\t: " #part "\n"

/* Events a second. A list ends with a zero. */
struct rate {
	uint64_t code;
	double per_second;
};

extern struct script {
	size_t counters, runnable; /* the most events that can be opened together, and that ever run as a group */
	double share;		   /* of the time that a group runs, unless it is pinned */
	const struct rate *rates[2];
	double seconds_on[2], timer[2];
	uint64_t filtered,
		stuck;	      /* the code of an event that always reads zero, and of one that never gets a counter */
	double held_up_share; /* in the place of `share` */
	double switch_cost, switches; /* seconds for each; and how many the target makes in a second */
	bool cpu_added;
	struct channel {
		bool open, pinned;
		size_t core, group_size;
		uint64_t code;
		struct stream_total total;
	} channels[CHANNEL_LIMIT];

	struct settings settings;
	quantity_set from_replay;
	void (*replay)(struct profile *interval, struct thread *thread); /* in the place of 123 of everything */
	struct tasks tasks;
	struct address_spaces *spaces;
	struct counters *under_test;
	struct profile *whole;
} script;

extern const struct rate intel[], amd[];

void begin(const char *cpuinfo, const struct rate *rates);
void end(void);
void run_target(double seconds);
void pass_second(enum mode mode);
struct value total(enum metric_id metric);
size_t largest_open_group(void);
void assert_reason(enum metric_id metric, const char *part);

#define assert_total(metric, expected, from)                                                                           \
	do {                                                                                                           \
		assert_null(total(metric).reason);                                                                     \
		assert_near(total(metric).number, expected, 1e-9 * (expected));                                        \
		assert_int_equal(total(metric).source, from);                                                          \
	} while (0)
