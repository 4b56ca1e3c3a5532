#include "report/folded.h"

#include "model/call_tree.h"

#include <math.h>
#include <string.h>

/* The tools split a line at ';', and take a number after a space for a count and a leading '#' for a comment. */
static void print_name(FILE *stream, const char *name)
{
	const char *space = strrchr(name, ' ');
	const char *before_number = space && !space[1 + strspn(space + 1, "0123456789.")] ? space : NULL;

	if (!*name || *name == '#')
		fputc('_', stream);
	for (; *name; name++)
		fputc(*name == ';' ? ':' : name == before_number ? '_' : *name, stream);
}

char *folded_text(const struct profile *profile, enum quantity time)
{
	struct call_tree tree = call_tree_of_time(profile, time);
	const char *path[STACK_DEPTH_LIMIT + 1];
	struct text_buffer buffer;
	FILE *stream = text_buffer_open(&buffer);

	ARRAY_FOR_EACH (call, tree.calls) {
		double microseconds = round(call->own_seconds * 1e6);

		path[call->depth] = call->function->name;
		if (microseconds < 1)
			continue;
		for (size_t depth = 0; depth <= call->depth; depth++) {
			print_name(stream, path[depth]);
			fputc(depth < call->depth ? ';' : ' ', stream);
		}
		fprintf(stream, "%.0f\n", microseconds);
	}
	call_tree_deinit(&tree);
	return text_buffer_close(&buffer);
}
