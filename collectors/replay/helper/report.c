#include "collectors/replay/helper/report.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

static double busy_cycles(const struct executed_block *block, const struct work *total,
			  const struct architecture *architecture, const struct machine *machine)
{
	/* One repeated string instruction can take longer than all the rest. No core stores over a line a cycle. */
	double storing = (double)block->work.store_bytes / LINE_SIZE;

	if (block->work.instructions < LEAST_PART * total->instructions)
		return fmax(storing, block->work.instructions / ISSUE_WIDTH);
	if (!(*block->note > 0))
		*block->note = architecture->block_cycles(machine, block->address, block->code, block->size);
	return fmax(storing, block->runs * (double)*block->note);
}

static struct piece counted_piece(const struct executed_block *block)
{
	const struct work *work = &block->work;
	uint64_t lines = lines_spanned(block->address, block->size);

	return (struct piece){.address = block->address,
			      .size = block->size,
			      .measures = {[M_INSTRUCTIONS] = work->instructions,
					   [M_VECTOR_INSTRUCTIONS] = work->vector_instructions,
					   [M_VECTOR_ELEMENTS] = work->vector_elements,
					   [M_VECTOR_LOAD_ELEMENTS] = work->vector_load_elements,
					   [M_FMA_ELEMENTS] = work->fma_elements,
					   [M_FLOPS] = work->flops,
					   [M_LOAD_BYTES] = work->load_bytes,
					   [M_STORE_BYTES] = work->store_bytes,
					   [M_ACCESSES] = work->loads + work->stores,
					   [M_FETCHES] = block->runs * lines}};
}

void report_describe(struct report *report, const struct window_result *result, const struct memory_model *memory,
		     const struct architecture *architecture, const struct machine *machine, double crowding)
{
	report->pieces.count = 0;
	memset(report->totals, 0, sizeof(report->totals));
	for (const struct executed_block *block = result->blocks; block < result->blocks + result->block_count;
	     block++) {
		struct piece *piece = ARRAY_PUSH(report->pieces);

		*piece = counted_piece(block);
		piece->measures[M_BUSY_CYCLES] = crowding * busy_cycles(block, &result->total, architecture, machine);
		memory_model_describe(memory, block, piece);
		for (size_t m = 0; m < MEASURE_COUNT; m++)
			report->totals[m] += piece->measures[m];
	}
	for (const struct call_target *target = result->targets; target < result->targets + result->target_count;
	     target++)
		*ARRAY_PUSH(report->pieces) = (struct piece){
			.address = target->address, .measures[M_CALLS] = target->calls, .jumps = target->jumps};
}

static void send_items(int socket, enum report_kind kind, const void *items, size_t count, size_t item_size)
{
	struct report_packet packet;

	packet.kind = kind;
	for (size_t sent = 0; sent < count; sent += packet.count) {
		packet.count = MIN(count - sent, sizeof(packet.pieces) / item_size);
		size_t size = packet.count * item_size;
		memcpy(packet.pieces, (const char *)items + sent * item_size, size);
		send(socket, &packet, offsetof(struct report_packet, pieces) + size, MSG_NOSIGNAL);
	}
}

void report_send_evidence(int socket, const struct report *report, const struct findings *findings)
{
	send_items(socket, REPORT_PIECES, report->pieces.items, report->pieces.count, sizeof(struct piece));
	send_items(socket, REPORT_BLOCKS, findings->blocks.items, findings->blocks.count, sizeof(struct block_finding));
	send_items(socket, REPORT_ACCESSES, findings->accesses.items, findings->accesses.count,
		   sizeof(struct access_finding));
}

void report_attempt(int socket, const struct attempt *attempt)
{
	const struct report_packet packet = {.kind = REPORT_ATTEMPT, .attempt = *attempt};

	send(socket, &packet, offsetof(struct report_packet, attempt) + sizeof(*attempt), MSG_NOSIGNAL);
}

void report_sample(int socket, const struct stop_sample *sample)
{
	const struct report_packet packet = {REPORT_SAMPLE, .sample = *sample};

	send(socket, &packet, offsetof(struct report_packet, sample.stack) + sample->stack_size, MSG_NOSIGNAL);
}
