#include "snapshot/loops.h"

#include "base/text.h"

#include <inttypes.h>
#include <limits.h>

/* As text, because many JSON readers round a 64-bit number. */
static json_t *hexadecimal(uint64_t number)
{
	return json_sprintf("0x%" PRIx64, number);
}

json_t *source_loop_json(const struct profile *profile, const struct source_loop *loop)
{
	const struct loop *hottest = loop->hottest;

	(void)profile;
	return json_pack("{ss ss ss* so si sb}", "function", hottest->function, "module", hottest->module, "line",
			 hottest->line, "address", hexadecimal(hottest->address), "depth", hottest->depth, "innermost",
			 hottest->innermost);
}

json_t *machine_loop_json(const struct loop *loop)
{
	return json_pack("{ss ss ss ss so so so* si sb ss*}", "function", loop->function, "module", loop->module,
			 "path", loop->file->path, "build_id", loop->file->build_id, "offset",
			 hexadecimal(loop->offset), "address", hexadecimal(loop->address), "outer",
			 loop->outer ? hexadecimal(loop->outer) : NULL, "depth", loop->depth, "innermost",
			 loop->innermost, "line", loop->line);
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
	return loop;
}
