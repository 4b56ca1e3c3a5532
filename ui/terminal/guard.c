#include "ui/terminal/guard.h"

#include "base/file.h"
#include "base/terminal_modes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct terminal_guard terminal_guard_start(int terminal, const struct termios *shell_modes,
					   const struct termios *screen_modes, const char *leave)
{
	sigset_t all;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return (struct terminal_guard){0};
	pid_t pid = fork();
	if (!pid) {
		sigfillset(&all);
		sigprocmask(SIG_SETMASK, &all, NULL);
		prctl(PR_SET_NAME, "terminal-guard");
		/* It must not match `pkill -9 -f pftop`. */
		strncpy(program_invocation_name, "guard", strlen(program_invocation_name));
		close(ends[1]);
		if (read(ends[0], &(char){0}, 1) == 0) {
			terminal_modes_undo(terminal, shell_modes, screen_modes);
			write_all(terminal, leave, strlen(leave));
		}
		_exit(0);
	}
	close(ends[0]);
	if (pid < 0) {
		close(ends[1]);
		return (struct terminal_guard){0};
	}
	/* Out of the way of `kill -9 %1`. */
	setpgid(pid, pid);
	return (struct terminal_guard){pid, ends[1]};
}

void terminal_guard_end(struct terminal_guard *guard)
{
	if (!guard->pid)
		return;
	kill(guard->pid, SIGKILL);
	waitpid(guard->pid, NULL, 0);
	close(guard->link);
	*guard = (struct terminal_guard){0};
}
