#include "tests/unit/model/call_stacks.h"

#include <string.h>

void add_stack(struct profile *profile, const char *path, double seconds)
{
	AUTO_FREE char *names = string_copy(path);
	const struct function *cut_off = stack_mark(MARK_CUT_OFF);
	struct stack_frame *frame = NULL;
	char *rest = names, *name;

	do {
		name = strsep(&rest, ";");
		frame = stacks_frame(&profile->stacks, frame,
				     strcmp(name, cut_off->name) ? profile_function(profile, name, "app") : cut_off);
	} while (rest);
	frame->seconds += seconds;
	frame->samples++;
	tally_add(&profile_function(profile, name, "app")->tally, Q_CPU_TIME, amount_from_os(seconds));
	tally_add(&profile->total, Q_CPU_TIME, amount_from_os(seconds));
}
