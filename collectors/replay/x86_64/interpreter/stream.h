/* Turns the sandbox's trace into the caller's stream of memory accesses. */
#pragma once

#include "collectors/replay/x86_64/interpreter/red_zone.h"
#include "collectors/replay/x86_64/interpreter/translator/code_cache.h"

#define STREAM_BATCH 512

struct stream {
	struct access_sink sink; /* with no consume once it has closed */
	struct red_zone red_zone;
	const struct code_cache *cache;
	const struct block *block;
	size_t site;		     /* the next one of that block */
	uint64_t delivered, flushed; /* accesses; items of the trace */
	size_t count;
	struct memory_access batch[STREAM_BATCH];
};

void stream_open(struct stream *stream, const struct code_cache *cache, const struct window *window);
/* Empties the trace. */
void stream_flush(struct stream *stream);
/* That the trace has had since the stream was opened. */
uint64_t stream_item_count(const struct stream *stream);
/* Follows what has been flushed. */
void stream_add_range(struct stream *stream, uint64_t instruction, uint64_t address, size_t size, unsigned flags);
void stream_close(struct stream *stream);
