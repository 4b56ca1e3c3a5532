#include "procfs/thread_stat.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PF_FORKNOEXEC 0x40

/* As numbered in proc(5). */
enum { PARENT = 4, MINOR = 10, CHILD_MINOR, MAJOR, CHILD_MAJOR, USER, SYSTEM, CHILD_USER, CHILD_SYSTEM };
enum {
	FIRST_NUMBER = PARENT,
	FOREGROUND_GROUP = 8,
	FLAGS = 9,
	THREADS = 20,
	BEGAN = 22,
	RESIDENT = 24,
	STACK_START = 28,
	PROCESSOR = 39
};

bool thread_stat_parse(const char *text, struct thread_stat *stat)
{
	/* The name may hold anything, brackets too. */
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	unsigned long long field[PROCESSOR + 1];
	double tick = 1.0 / sysconf(_SC_CLK_TCK);

	if (!open || !close || close < open || strlen(close) < strlen(") S "))
		return false;
	const char *at = close + strlen(") S ");
	for (int i = FIRST_NUMBER; i <= PROCESSOR; i++) {
		char *end;

		field[i] = strtoull(at, &end, 10);
		if (end == at)
			return false;
		at = end;
	}
	*stat = (struct thread_stat){.state = close[2],
				     .forked = field[FLAGS] & PF_FORKNOEXEC,
				     .user = field[USER] * tick,
				     .system = field[SYSTEM] * tick,
				     .faults = field[MINOR] + field[MAJOR],
				     .major_faults = field[MAJOR],
				     .children = {field[CHILD_USER] * tick, field[CHILD_SYSTEM] * tick,
						  field[CHILD_MINOR] + field[CHILD_MAJOR], field[CHILD_MAJOR]},
				     .began = field[BEGAN],
				     .parent = (pid_t)field[PARENT],
				     .foreground_group = (pid_t)field[FOREGROUND_GROUP],
				     .threads = (int)field[THREADS],
				     .last_cpu = (int)field[PROCESSOR],
				     .resident_pages = (double)field[RESIDENT],
				     .stack_start = field[STACK_START]};
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(close - open - 1), open + 1);
	return true;
}

bool thread_read_stat(pid_t pid, pid_t tid, struct thread_stat *stat)
{
	char text[1024];

	return file_read(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid) && thread_stat_parse(text, stat);
}

bool process_read_stat(pid_t pid, struct thread_stat *stat)
{
	char text[1024];

	return file_read(text, sizeof(text), "/proc/%d/stat", pid) && thread_stat_parse(text, stat);
}

double process_cpu_clock(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? 0 : clock_seconds(clock);
}

unsigned long long clock_tick_of_birth(double age)
{
	return (unsigned long long)(fmax(0, clock_seconds(CLOCK_BOOTTIME) - age) * (double)sysconf(_SC_CLK_TCK));
}

double thread_age(const struct thread_stat *stat)
{
	return clock_seconds(CLOCK_BOOTTIME) - (double)stat->began / (double)sysconf(_SC_CLK_TCK);
}

void threads_list(pid_t pid, void (*visit)(void *context, pid_t tid), void *context)
{
	AUTO_FREE char *path = string_format("/proc/%d/task", pid);
	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			visit(context, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(directory);
}
