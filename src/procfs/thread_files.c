#include "procfs/thread_files.h"

#include "base/file.h"
#include "procfs/process_memory.h"

#include <fcntl.h>
#include <unistd.h>

void thread_files_close(struct thread_files *files)
{
	for (enum thread_file file = 0; file < THREAD_FILE_COUNT; file++) {
		if (files->descriptors[file])
			close(files->descriptors[file] - 1);
		files->descriptors[file] = 0;
	}
}

static bool read_text(struct thread_files *files, enum thread_file file, char *text, size_t size)
{
	static const char *const names[] = {"schedstat", "syscall", "stat", "sched"};
	int descriptor = files->descriptors[file] - 1;

	if (descriptor < 0) {
		AUTO_FREE char *path = string_format("/proc/%d/task/%d/%s", files->pid, files->tid, names[file]);

		descriptor = open(path, O_RDONLY | O_CLOEXEC);
		if (descriptor >= 0 && descriptor_can_be_spared(descriptor))
			files->descriptors[file] = descriptor + 1;
	}
	ssize_t length = descriptor < 0 ? -1 : pread(descriptor, text, size - 1, 0);
	if (descriptor >= 0 && !files->descriptors[file])
		close(descriptor);
	text[length < 0 ? 0 : length] = '\0';
	return length >= 0;
}

bool thread_files_schedstat(struct thread_files *files, struct schedstat *schedstat)
{
	char text[96];
	bool found = read_text(files, THREAD_SCHEDSTAT, text, sizeof(text));

	*schedstat = schedstat_parse(text);
	return found;
}

bool thread_files_system_call(struct thread_files *files, struct system_call *call)
{
	char text[256];

	if (process_memory_is_delegated())
		return thread_read_system_call(files->pid, files->tid, call);
	if (!read_text(files, THREAD_SYSCALL, text, sizeof(text)))
		return false;
	system_call_parse(text, call);
	return true;
}

bool thread_files_stat(struct thread_files *files, struct thread_stat *stat)
{
	char text[1024];

	return read_text(files, THREAD_STAT, text, sizeof(text)) && thread_stat_parse(text, stat);
}

bool thread_files_sched(struct thread_files *files, struct sched_file *sched)
{
	char text[4096];

	return read_text(files, THREAD_SCHED, text, sizeof(text)) && sched_file_parse(text, sched);
}
