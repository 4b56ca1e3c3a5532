/*
 * For the library's slow paths. In a shelter no signal handler runs, the thread cannot be cancelled, and errno is kept.
 * Hooks do nothing there: the program may have instrumented functions of its own in place of the C library's.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct shelter {
	sigset_t signals;
	int error_number, cancel_state;
	struct thread_state *marked; /* as busy, by this shelter */
	bool nested;
};

extern THREAD_LOCAL bool in_shelter;

struct shelter shelter_enter(void);
void shelter_leave(const struct shelter *shelter);
/* Up to the end of the scope. */
#define SHELTERED __attribute__((cleanup(shelter_leave), unused)) const struct shelter shelter = shelter_enter()
