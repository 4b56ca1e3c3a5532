/* Sending what the helper has found to pftop. A closed socket is noticed elsewhere. */
#pragma once

#include "collectors/replay/x86_64/memory_model.h"

void report_pieces(int socket, const struct window_result *result, const struct memory_model *memory,
		   const struct machine *machine);
void report_attempt(int socket, const struct attempt *attempt);
