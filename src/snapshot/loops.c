#include "snapshot/loops.h"

#include "base/text.h"
#include "snapshot/evidence.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define NO_STRIDE_KEY "none"

/* As text, because many JSON readers round a 64-bit number. */
static json_t *hexadecimal(uint64_t number)
{
	return json_sprintf("0x%" PRIx64, number);
}

/* null stands for no stride. */
static json_t *strides_json(const struct loop *loop)
{
	json_t *strides = json_array();

	for (const struct stride *stride = loop->strides; stride < loop->strides + STRIDE_LIMIT; stride++)
		if (stride->weight > 0)
			json_array_append_new(strides,
					      stride->bytes == STRIDE_NONE ? json_null() : json_integer(stride->bytes));
	return strides;
}

json_t *source_loop_json(const struct advised_loop *loop)
{
	const struct loop *hottest = loop->in_run->hottest;

	return json_pack("{ss ss ss* so si sb ss* so*}", "function", hottest->function, "module", hottest->module,
			 "line", hottest->line, "address", hexadecimal(hottest->address), "depth", hottest->depth,
			 "innermost", hottest->innermost, "cause", loop->advice.cause, "strides",
			 hottest->strides[0].weight > 0 ? strides_json(hottest) : NULL);
}

static json_t *weights_of_strides_json(const struct loop *loop)
{
	json_t *weights = loop->strides[0].weight > 0 ? json_object() : NULL;

	for (const struct stride *stride = loop->strides; stride < loop->strides + STRIDE_LIMIT; stride++) {
		AUTO_FREE char *bytes = string_format("%" PRId64, stride->bytes);

		if (stride->weight > 0)
			json_object_set_new(weights, stride->bytes == STRIDE_NONE ? NO_STRIDE_KEY : bytes,
					    json_real(stride->weight));
	}
	return weights;
}

static void read_strides(struct node weights, struct loop *loop)
{
	for (struct node node = {0}; weights.json && node_next_member(&weights, &node);) {
		char *end;
		int64_t bytes = strtoll(node.key, &end, 10);
		bool none = !strcmp(node.key, NO_STRIDE_KEY);

		if (node_expect(node, none || (*node.key && !*end),
				"under a number of bytes, or \"" NO_STRIDE_KEY "\""))
			loop_add_stride(loop->strides, (struct stride){none ? STRIDE_NONE : bytes,
								       node_positive_or_zero(node, LARGEST_NUMBER)});
	}
}

json_t *machine_loop_json(const struct loop *loop)
{
	return json_pack("{ss ss ss ss so so so* si sb ss* so* so* so*}", "function", loop->function, "module",
			 loop->module, "path", loop->file->path, "build_id", loop->file->build_id, "offset",
			 hexadecimal(loop->offset), "address", hexadecimal(loop->address), "outer",
			 loop->outer ? hexadecimal(loop->outer) : NULL, "depth", loop->depth, "innermost",
			 loop->innermost, "line", loop->line, "strides", weights_of_strides_json(loop), "flags",
			 build_flags_json(&loop->flags), "evidence", loop_evidence_json(&loop->evidence));
}

struct loop *machine_loop_read(const struct node *node, struct profile *profile)
{
	struct node outer = node_member(node, "outer");
	struct loop like = {0};
	struct module file;

	like.function = (char *)node_text(node_member(node, "function"));
	like.module = (char *)node_text(node_member(node, "module"));
	file.path = (char *)node_text(node_member(node, "path"));
	file.build_id = (char *)node_text_or(node_member(node, "build_id"), "");
	like.file = &file;
	like.offset = node_hexadecimal(node_member(node, "offset"));
	like.address = node_hexadecimal(node_member(node, "address"));
	like.outer = outer.json ? node_hexadecimal(outer) : 0;
	like.depth = (int)node_whole(node_member(node, "depth"), UCHAR_MAX);
	like.innermost = node_truth(node_member(node, "innermost"));

	struct loop *loop = profile_loop(profile, &like);
	text_replace(&loop->line, node_text_or(node_member(node, "line"), NULL));
	read_strides(node_member(node, "strides"), loop);
	build_flags_read(node_member(node, "flags"), &loop->flags);
	loop_evidence_read(node_member(node, "evidence"), &loop->evidence);
	return loop;
}
