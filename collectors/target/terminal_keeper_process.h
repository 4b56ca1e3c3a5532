/* The keeper's own side; see terminal_keeper.h. */
#pragma once

#include "collectors/target/held_output.h"
#include "collectors/target/pty.h"
#include "collectors/target/terminal_keeper.h"

struct keeper_setup {
	struct pty pty;
	struct held_output output;
	int orders, steps; /* sockets to pftop; each -1 once it has closed */
};

__attribute__((noreturn)) void keeper_process_run(struct keeper_setup *setup, struct launcher *launcher);
