/* A timer on one thread's CPU time that fires only in user mode, where a signal can interrupt no system call. */
#pragma once

#include "collectors/replay/x86_64/interpreter/interpreter.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct stop_timer {
	int descriptor, fault_descriptor; /* -1 while closed */
	int signal_number;
	struct perf_event_mmap_page *ring;
};

#define STOP_TIMER_CLOSED ((struct stop_timer){.descriptor = -1, .fault_descriptor = -1})

struct timer_reading {
	double time; /* by clock_now() */
	double cpu_seconds;
	uint64_t page_faults;
	int cpu; /* -1 if unknown */
};

/*
 * The kernel patches its code on every CPU when the first page-fault event opens and when the last one closes. This
 * opens an idle one for the life of the process, which spares each probe a third of its interrupts.
 */
void stop_timers_prepare(void);

/* In place of a signal's number. Waking a reader would take a second interrupt, which is dear on a virtual machine. */
#define ONLY_RECORD (-1)

/* It starts disabled. With signal 0 it only wakes poll(). Returns false with errno set; close it either way. */
bool stop_timer_open(struct stop_timer *timer, pid_t tid, double period, int signal_number);
void stop_timer_close(struct stop_timer *timer);
void stop_timer_enable(const struct stop_timer *timer, bool enable);

bool stop_timer_has_fired(const struct stop_timer *timer);
bool stop_timer_sent(const struct stop_timer *timer, const siginfo_t *signal);
/* These two are of the first firing, which must have come. */
struct timer_reading stop_timer_at_firing(const struct stop_timer *timer);
struct waypoint stop_timer_registers(const struct stop_timer *timer);
struct timer_reading stop_timer_now(const struct stop_timer *timer);
