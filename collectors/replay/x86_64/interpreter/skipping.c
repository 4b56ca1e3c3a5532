#include "collectors/replay/x86_64/interpreter/skipping.h"

#include "collectors/replay/x86_64/interpreter/loop.h"

#include <stdlib.h>

#define RUNS_BEFORE_LOOKING_AGAIN 64
/* Any solver tests for convergence now and then, and compilers park numbers in integer registers. */
#define INSTRUCTIONS_PER_STEERING 500

enum search { FOUND, NOT_YET, NO_LOOP };

static enum search collect_blocks(const struct code_cache *cache, struct block *head, struct loop *loop)
{
	for (struct block *block = head; loop->block_count < MAX_LOOP_BLOCKS;
	     block = code_cache_find(cache, block->address + block->size)) {
		if (!block)
			return NOT_YET;
		loop->blocks[loop->block_count++] = block;
		if (block->ending != ENDS_WITHOUT_A_JUMP)
			return block->ending == ENDS_IN_BRANCH && block->target == head->address ? FOUND : NO_LOOP;
	}
	return NO_LOOP;
}

void find_loop(const struct code_cache *cache, struct block *head)
{
	struct loop *loop = allocate(sizeof(*loop));
	enum search search = collect_blocks(cache, head, loop);

	if (search == FOUND && !loop_analyse(loop))
		search = NO_LOOP;
	free(head->loop);
	head->loop = search == FOUND ? loop : NULL;
	head->head->countdown = search == NO_LOOP ? UINT64_MAX : search == FOUND ? 1 : RUNS_BEFORE_LOOKING_AGAIN;
	if (search != FOUND)
		free(loop);
}

bool numbers_may_have_steered(const struct window_result *result)
{
	uint64_t runs = 0;

	for (size_t i = 0; i < result->block_count; i++)
		runs += result->blocks[i].lets_numbers_steer ? result->blocks[i].runs : 0;
	return runs * INSTRUCTIONS_PER_STEERING > result->total.instructions;
}

bool numbers_may_have_misled(const struct code_cache *cache)
{
	ARRAY_FOR_EACH (block, cache->executed)
		if ((*block)->lets_numbers_steer)
			return true;
	return false;
}
