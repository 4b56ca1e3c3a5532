#include "collectors/replay/x86_64/report.h"

#include "collectors/replay/x86_64/block_cost.h"

#include <sys/socket.h>

/* Only blocks with this share of a window's instructions are worth decoding again. */
#define HOT_BLOCK_SHARE 0.02
#define HOT_BLOCK_RUNS 16

static void flush(int socket, struct report_packet *packet)
{
	send(socket, packet, offsetof(struct report_packet, pieces) + packet->piece_count * sizeof(struct piece),
	     MSG_NOSIGNAL);
	packet->piece_count = 0;
}

static void add_piece(int socket, struct report_packet *packet, const struct piece *piece)
{
	packet->pieces[packet->piece_count++] = *piece;
	if (packet->piece_count == PACKET_PIECES)
		flush(socket, packet);
}

static double busy_cycles(const struct executed_block *block, const struct work *total, const struct machine *machine)
{
	if (block->runs < HOT_BLOCK_RUNS || block->work.instructions < HOT_BLOCK_SHARE * total->instructions)
		return block->work.instructions / ISSUE_WIDTH;
	if (!(*block->note > 0))
		*block->note = block_least_cycles(machine, block->code, block->size);
	return block->runs * (double)*block->note;
}

static struct piece counted_piece(const struct executed_block *block)
{
	const struct work *work = &block->work;
	uint64_t lines = 1 + (block->address % LINE_SIZE + block->size - 1) / LINE_SIZE;

	return (struct piece){.address = block->address,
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

void report_pieces(int socket, const struct window_result *result, const struct memory_model *memory,
		   const struct machine *machine)
{
	struct report_packet packet = {.kind = REPORT_PIECES};

	for (const struct executed_block *block = result->blocks; block < result->blocks + result->block_count;
	     block++) {
		struct piece piece = counted_piece(block);

		piece.busy_cycles = busy_cycles(block, &result->total, machine);
		memory_model_describe(memory, block, &piece);
		add_piece(socket, &packet, &piece);
	}
	for (size_t i = 0; i < result->target_count; i++) {
		const struct call_target *target = &result->targets[i];

		add_piece(socket, &packet,
			  &(struct piece){.address = target->address,
					  .measures[M_CALLS] = target->calls,
					  .jumps = target->jumps});
	}
	flush(socket, &packet);
}

void report_attempt(int socket, const struct attempt *attempt)
{
	const struct report_packet packet = {.kind = REPORT_ATTEMPT, .attempt = *attempt};

	send(socket, &packet, offsetof(struct report_packet, attempt) + sizeof(*attempt), MSG_NOSIGNAL);
}
