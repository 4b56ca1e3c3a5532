#include "collectors/replay/x86_64/tracee.h"

#include "base/clock.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define SYSTEM_CALL_STATUS (SIGTRAP | 0x80)
#define INTERRUPT_STATUS (SIGTRAP | PTRACE_EVENT_STOP << 8)
#define CODE_SEGMENT_64 0x33

bool tracee_seize(pid_t tid)
{
	/* Without this option, a tracer's death at a system-call stop would send the thread SIGTRAP. */
	return !ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD);
}

static struct stop look(pid_t tid)
{
	siginfo_t child = {0};
	struct stop stop = {.kind = STOP_FINAL};

	if (waitid(P_PID, tid, &child, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
		return stop;
	if (!child.si_pid)
		stop.kind = STOP_NONE;
	else if (child.si_code != CLD_TRAPPED)
		stop.kind = STOP_FINAL;
	else if (child.si_status == SYSTEM_CALL_STATUS)
		stop.kind = STOP_SYSTEM_CALL;
	else if (child.si_status == INTERRUPT_STATUS)
		stop.kind = STOP_INTERRUPT;
	else if (child.si_status < NSIG && !ptrace(PTRACE_GETSIGINFO, tid, 0, &stop.signal))
		stop.kind = STOP_SIGNAL;
	return stop;
}

struct stop tracee_wait(pid_t tid, double deadline)
{
	sigset_t child_signal;

	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	for (;;) {
		double left = deadline - clock_now();
		struct stop stop = look(tid);

		if (stop.kind != STOP_NONE || left <= 0)
			return stop;
		const struct timespec timeout = timespec_from_seconds(left);
		sigtimedwait(&child_signal, NULL, &timeout);
	}
}

void tracee_swallow_signal(pid_t tid)
{
	siginfo_t child;

	waitid(P_PID, tid, &child, WSTOPPED | WNOHANG | __WALL);
}

bool tracee_read_state(pid_t tid, bool at_system_call, struct machine_state *state)
{
	struct user_regs_struct registers;
	_Alignas(64) unsigned char xstate[XSTATE_SIZE];
	struct iovec extent = {xstate, sizeof(xstate)};

	if (ptrace(PTRACE_GETREGS, tid, 0, &registers) || registers.cs != CODE_SEGMENT_64 ||
	    ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &extent))
		return false;
	machine_state_from_ptrace(state, &registers, xstate, extent.iov_len, at_system_call);
	return true;
}

void tracee_resume_until_system_call(pid_t tid)
{
	ptrace(PTRACE_SYSCALL, tid, 0, 0);
}

void tracee_resume(pid_t tid, int signal_number)
{
	ptrace(PTRACE_CONT, tid, 0, (long)signal_number);
}

void tracee_release_into_system_call(pid_t tid)
{
	long number = ptrace(PTRACE_PEEKUSER, tid, offsetof(struct user_regs_struct, orig_rax), 0);
	/* These act differently while traced (a setuid program loses its privilege), and restart by themselves. */
	bool must_be_untraced = number == SYS_execve || number == SYS_execveat || number == SYS_ptrace;

	ptrace(must_be_untraced ? PTRACE_DETACH : PTRACE_CONT, tid, 0, 0);
}
