#pragma once

#include "config/settings.h"

/* Says which command runs on which machine. */
void run_describe(struct run *run, const struct settings *settings, pid_t pid);
