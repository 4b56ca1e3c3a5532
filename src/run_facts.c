#include "run_facts.h"

#include "base/file.h"
#include "base/text.h"
#include "collectors/tasks/processes.h"

#include <argz.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static char *joined(char **words)
{
	char *text;
	size_t size;

	if (argz_create(words, &text, &size))
		return NULL;
	argz_stringify(text, size, ' ');
	return text;
}

static int widest_vector_bits(void)
{
#if defined(__x86_64__)
	return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx") ? 256 : 128;
#else
	return 0;
#endif
}

void run_describe(struct run *run, const struct settings *settings, pid_t pid)
{
	char cpuinfo[2048];
	struct utsname system;

	run->pid = pid;
	run->mode = settings->mode;
	run->vector_bits = widest_vector_bits();
	run->launched = settings->action == ACTION_LAUNCH;
	AUTO_FREE char *command = run->launched	     ? joined(settings->operands)
				  : settings->cgroup ? string_format("cgroup %s", settings->cgroup)
						     : process_command_line(pid);
	text_replace(&run->command, command);
	uname(&system);
	text_replace(&run->host, system.nodename);
	text_replace(&run->kernel, system.release);

	file_read(cpuinfo, sizeof(cpuinfo), "/proc/cpuinfo");
	char *model = strstr(cpuinfo, "model name\t: ");
	if (model)
		*strchrnul(model, '\n') = '\0';
	text_replace(&run->cpu_model, model ? strchr(model, ':') + 2 : system.machine);
}
