/* Measures the clock rate, and what a probe adds to a window's time, by probing a loop whose speed is known. */
#pragma once

#include "collectors/replay/x86_64/probe.h"
#include "collectors/replay/x86_64/stretch.h"

#define CALIBRATION_MEMORY 24

/* The latest few measurements of one thing. */
struct series {
	double values[CALIBRATION_MEMORY];
	unsigned count;
};

struct calibration {
	pid_t subject;
	int wake_descriptor;
	struct subject_control *control;
	struct series clock_hz, fault_cost;
	/* From resuming to the first timer, from one timer to the next, and from resuming to a system call's stop. */
	struct series timer_cost, interrupt_cost, system_call_cost;
	unsigned rounds;
};

/* Forks the subject, which closes `unwanted` and ends with the calling thread. Returns false with errno set. */
bool calibration_init(struct calibration *calibration, int unwanted);
void calibration_deinit(struct calibration *calibration);
/* Takes one more measurement, and returns the CPU time that the subject used. */
double calibration_refine(struct calibration *calibration, const struct watchdog *watchdog);
/* False until the costs have been measured a few times. */
bool calibration_is_ready(const struct calibration *calibration);

double calibration_clock_hz(const struct calibration *calibration);
/* The time that the thread spent on its own instructions. */
struct duration calibration_user_time(const struct calibration *calibration, const struct probe *probe);
double calibration_time_to_midpoint(const struct calibration *calibration, const struct probe *probe);
