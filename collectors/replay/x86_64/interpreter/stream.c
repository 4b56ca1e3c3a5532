#include "collectors/replay/x86_64/interpreter/stream.h"

#include <sys/param.h>

static uint64_t *trace_start(struct sandbox *sandbox)
{
	return sandbox->trace + COUNT_OF(sandbox->trace);
}

void stream_open(struct stream *stream, const struct code_cache *cache, const struct window *window)
{
	stream->sink = window->accesses;
	stream->red_zone = (struct red_zone){window->is_from_a_sample ? window->start->gpr[GPR_RSP] : 0};
	stream->cache = cache;
	stream->block = NULL;
	stream->delivered = stream->flushed = stream->count = 0;
	cache->sandbox->trace_top = trace_start(cache->sandbox);
}

static void deliver(struct stream *stream)
{
	if (stream->count)
		stream->sink.consume(stream->sink.context, stream->batch, stream->count);
	stream->delivered += stream->count;
	stream->count = 0;
	if (stream->sink.limit && stream->delivered >= stream->sink.limit)
		stream->sink.consume = NULL;
}

static void add(struct stream *stream, struct memory_access access)
{
	if (red_zone_contains(&stream->red_zone, access.address))
		red_zone_note(&stream->red_zone, access.address, access.size, access.flags);
	if (!stream->sink.consume)
		return;
	stream->batch[stream->count++] = access;
	if (stream->count == STREAM_BATCH)
		deliver(stream);
}

uint64_t stream_item_count(const struct stream *stream)
{
	return stream->flushed + (trace_start(stream->cache->sandbox) - stream->cache->sandbox->trace_top);
}

static bool is_wanted(const struct stream *stream)
{
	return stream->sink.consume || stream->red_zone.stack_pointer;
}

void stream_flush(struct stream *stream)
{
	struct sandbox *sandbox = stream->cache->sandbox;
	const struct block *block = stream->block;
	size_t next_site = stream->site;

	for (const uint64_t *item = trace_start(sandbox); is_wanted(stream) && item-- > sandbox->trace_top;) {
		if (!block || next_site == block->sites.count) {
			block = stream->cache->blocks.items[*item];
			next_site = 0;
			/* Code that calls keeps nothing there, and the watch slows a window by a good part. */
			if (block->ending == ENDS_IN_DIRECT_CALL)
				stream->red_zone.stack_pointer = 0;
			add(stream, (struct memory_access){block->address, block->address, block->size,
							   ACCESS_FETCH | (block->forks ? ACCESS_FORKS : 0)});
			continue;
		}
		const struct access_site *site = &block->sites.items[next_site++];
		if (*item)
			add(stream,
			    (struct memory_access){block->address + site->offset, *item, site->size, site->flags});
	}
	stream->block = block;
	stream->site = next_site;
	stream->flushed = stream_item_count(stream);
	sandbox->trace_top = trace_start(sandbox);
	/* A call or a return ends the life of what lay there. */
	if (sandbox->gpr[GPR_RSP] != stream->red_zone.stack_pointer)
		stream->red_zone.stack_pointer = 0;
}

void stream_add_range(struct stream *stream, uint64_t instruction, uint64_t address, size_t size, unsigned flags)
{
	for (size_t done = 0, part; stream->sink.consume && done < size; done += part) {
		part = MIN(size - done, LINE_SIZE - (address + done) % LINE_SIZE);
		add(stream, (struct memory_access){instruction, address + done, part, flags});
	}
}

void stream_close(struct stream *stream)
{
	stream_flush(stream);
	if (stream->sink.consume)
		deliver(stream);
	stream->sink.consume = NULL;
}
