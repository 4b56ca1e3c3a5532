/*
 * The cache model starts each trace cold and knows no prefetcher, so it can give a function stalls that its measured
 * time has no room for. Left as they are, they would take the time of the functions that it runs with.
 */
#pragma once

#include "collectors/replay/estimate/evidence.h"

/* Sets the modelled cycles of every part and stretch. */
void likely_stalls_fit(struct evidence *evidence);
