#include "collectors/replay/helper.h"

const char *helper_start(const struct replay_options *options, pid_t *pid, int *socket)
{
	(void)options;
	*pid = 0;
	*socket = -1;
	return "replay has an interpreter only for x86-64";
}
