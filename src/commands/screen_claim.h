/*
 * Several pftops in one job, as under `make -j`, have the terminal at once. A screen would hide the others' output and
 * reports, so there is one only while a pftop is alone.
 */
#pragma once

#include <stdbool.h>

#define SECONDS_BETWEEN_CLAIM_CHECKS 0.1

/* Gives a descriptor to keep until pftop ends, or -1. Others then know of this one. */
int screen_claim_open(void);
/* False if there is another pftop, and then only once its screen has closed. */
bool screen_claim_take(int claim);
bool screen_claim_is_contested(int claim);
void screen_claim_yield(int claim);  /* when the screen has closed */
void screen_claim_close(int *claim); /* for its copies in forks too */
