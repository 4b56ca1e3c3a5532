#include "snapshot/parallel.h"

#include "base/text.h"

#include <inttypes.h>
#include <strings.h>

json_t *parallel_row_json(const struct parallel_row *row)
{
	AUTO_FREE char *function = parallel_function_name(row->function);

	return json_pack("{ss ss ss* ss* ss ss ss ss so}", "kind", parallel_kind_key(row->kind), "function", function,
			 "line", row->line, "lock", row->lock, "symbol", row->function, "module", row->module, "path",
			 row->file->path, "build_id", row->file->build_id, "offset",
			 json_sprintf("0x%" PRIx64, row->offset));
}

static enum parallel_kind read_kind(struct node node)
{
	for (enum parallel_kind kind = 0; kind < PARALLEL_KIND_COUNT; kind++)
		if (!strcasecmp(node_text(node), parallel_kind_key(kind)))
			return kind;
	node_expect(node, false, "parallel, serial loop, serial, critical, lock or ordered");
	return PARALLEL_REGION;
}

struct parallel_row *parallel_row_read(const struct node *node, struct profile *profile)
{
	struct module file;
	struct parallel_row like = {.kind = read_kind(node_member(node, "kind")), .file = &file};

	like.function = (char *)node_text(node_member(node, "symbol"));
	like.module = (char *)node_text(node_member(node, "module"));
	file.path = (char *)node_text(node_member(node, "path"));
	file.build_id = (char *)node_text_or(node_member(node, "build_id"), "");
	like.offset = node_hexadecimal(node_member(node, "offset"));

	struct parallel_row *row = profile_parallel_row(profile, &like);
	text_replace(&row->line, node_text_or(node_member(node, "line"), NULL));
	text_replace(&row->lock, node_text_or(node_member(node, "lock"), NULL));
	return row;
}
