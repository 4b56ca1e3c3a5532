/* Turning an interpreter's result into pieces, and sending them to pftop. A closed socket is noticed elsewhere. */
#pragma once

#include "collectors/replay/capture/architecture.h"
#include "collectors/replay/helper/protocol.h"
#include "collectors/replay/models/memory_model.h"

/* Zeroed is empty. */
struct report {
	ARRAY(struct piece) pieces;
	double totals[MEASURE_COUNT];
};

/* Replaces what the report held. */
void report_describe(struct report *report, const struct window_result *result, const struct memory_model *memory,
		     const struct architecture *architecture, const struct machine *machine, double crowding);
void report_send_evidence(int socket, const struct report *report, const struct findings *findings);
void report_attempt(int socket, const struct attempt *attempt);
void report_sample(int socket, const struct stop_sample *sample);
