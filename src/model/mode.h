/* Which columns and report lines are shown, and so which events are counted. */
#pragma once

enum mode { MODE_OP, MODE_MEM, MODE_PIPELINE, MODE_COUNT };

static inline const char *mode_name(enum mode mode)
{
	static const char *const names[MODE_COUNT] = {"OP", "MEM", "PIPELINE"};

	return names[mode];
}
