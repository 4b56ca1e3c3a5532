#include "procfs/thread_status.h"

#include "base/file.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The kernel escapes a newline in the thread's name, so that cannot pass for a label. */
static const char *after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? found + strlen(label) : "";
}

/* Moves past the next number of a list. False at the end of its line. */
static bool next_number(const char **list, unsigned long *number)
{
	char *end;

	*list += strspn(*list, " \t");
	if (**list < '0' || **list > '9')
		return false;
	*number = strtoul(*list, &end, 10);
	*list = end;
	return true;
}

static unsigned long first_number(const char *list)
{
	unsigned long number = 0;

	next_number(&list, &number);
	return number;
}

static double bytes(const char *text, const char *name)
{
	return 1024 * field_number(text, name);
}

bool thread_status_parse(struct thread_status *status, const char *text)
{
	unsigned long number;

	*status = (struct thread_status){
		.runnable = *after(text, "\nState:\t") == 'R',
		.uninterruptible = *after(text, "\nState:\t") == 'D',
		.seccomp_filtered = first_number(after(text, "\nSeccomp:")) > 0,
		.seccomp_filters =
			first_number(after(text, "\nSeccomp_filters:")) ?: first_number(after(text, "\nSeccomp:")),
		.process = (pid_t)first_number(after(text, "\nTgid:")),
		.parent = (pid_t)first_number(after(text, "\nPPid:")),
		.tracer = (pid_t)first_number(after(text, "\nTracerPid:")),
		.innermost_id = (pid_t)first_number(after(text, "\nPid:")),
		.user = first_number(after(text, "\nUid:")),
		.group = first_number(after(text, "\nGid:")),
		.resident_bytes = bytes(text, "VmRSS"),
		.anonymous_bytes = bytes(text, "RssAnon"),
		.peak_bytes = bytes(text, "VmHWM"),
		.locked_bytes = bytes(text, "VmLck") + fmax(0, bytes(text, "VmPin")),
		.swapped_bytes = bytes(text, "VmSwap"),
		.virtual_bytes = bytes(text, "VmSize"),
		.data_bytes = bytes(text, "VmData"),
		.sleeps = field_number(text, "voluntary_ctxt_switches"),
		.threads = first_number(after(text, "\nThreads:")),
		.blocked_signals = strtoull(after(text, "\nSigBlk:"), NULL, 16),
		.ignored_signals = strtoull(after(text, "\nSigIgn:"), NULL, 16),
		.caught_signals = strtoull(after(text, "\nSigCgt:"), NULL, 16),
		.capabilities = strtoull(after(text, "\nCapEff:"), NULL, 16),
	};
	for (const char *ids = after(text, "\nNSpid:"); next_number(&ids, &number); status->id_count++)
		status->innermost_id = (pid_t)number;
	for (const char *groups = after(text, "\nGroups:");
	     status->group_count < STATUS_GROUP_LIMIT && next_number(&groups, &number);)
		status->groups[status->group_count++] = number;
	return strstr(text, "\nCapInh:");
}

bool thread_status_read(struct thread_status *status, pid_t pid, pid_t tid)
{
	AUTO_FREE char *text = file_read_whole("/proc/%d/task/%d/status", pid, tid);

	return thread_status_parse(status, text);
}

bool thread_status_read_own(struct thread_status *status)
{
	AUTO_FREE char *text = file_read_whole("/proc/self/status");

	return thread_status_parse(status, text);
}

bool process_is_capable(int capability)
{
	struct thread_status own;

	thread_status_read_own(&own);
	return own.capabilities >> capability & 1;
}
