/* One attempt at a verified window of one thread. */
#pragma once

#include "collectors/replay/x86_64/worker.h"

/* Reports the outcome, and returns what it cost the thread. */
struct probe_cost attempt_window(struct worker *worker, struct scheduled_thread *thread);
