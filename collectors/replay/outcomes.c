#include "collectors/replay/outcomes.h"

#include "collectors/replay/helper/helper.h"
#include "collectors/replay/replay.h"
#include "procfs/maps.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define NOTE_TOPIC "replay"
/* One refusal among verified windows is a passing thing, such as a thread in the middle of an exec. */
#define OBSTRUCTIONS_TO_WARN 3
#define OBSTRUCTIONS_REMEMBERED 8

static const char *const failure_causes[ATTEMPT_MISSED] = {
	[ATTEMPT_DIVERGED] = "read data that changed before it could be copied",
	[ATTEMPT_SPINNING] = "were spinning in a loop that shows no progress",
	[ATTEMPT_UNSUPPORTED] = "ran an instruction that replay does not model",
	[ATTEMPT_UNTIMED] = "gave only the instruction mix",
};

void outcomes_add(struct outcomes *outcomes, const struct attempt *attempt)
{
	outcomes->counts[attempt->outcome]++;
	if (attempt->outcome > ATTEMPT_CRASHED) {
		outcomes->obstacle = *attempt;
		outcomes->obstructed++;
	} else if (attempt->outcome < ATTEMPT_MISSED) {
		outcomes->windows_run++;
	}
}

static char *describe_ptrace_refusal(pid_t pid, struct restrictions here)
{
	AUTO_FREE char *capability = string_format("%s run --cap-add SYS_PTRACE", here.in_podman ? "podman" : "docker");

	if (here.ptrace_scope >= 3)
		return string_copy("replay needs ptrace, which kernel.yama.ptrace_scope=3 forbids until a reboot");
	if (here.ptrace_scope >= 1)
		return string_format("replay needs ptrace, which kernel.yama.ptrace_scope=%.0f %s run: sudo sysctl "
				     "kernel.yama.ptrace_scope=0%s%s",
				     here.ptrace_scope,
				     here.ptrace_scope == 1 && !here.filtered
					     ? "allows only on what pftop launches; use `pftop -- COMMAND`, or"
					     : "restricts;",
				     here.filtered ? "; in a container, use: " : "", here.filtered ? capability : "");
	if (here.filtered)
		return string_format("replay needs ptrace, which a seccomp filter restricts; start the "
				     "container with: %s",
				     capability);
	return string_format("replay needs ptrace, which process %d does not allow to this user; run: sudo pftop -p %d",
			     pid, pid);
}

char *obstacle_describe(const struct attempt *obstacle, struct restrictions here)
{
	const struct thread_id *thread = &obstacle->stretch.thread;
	const char *error = strerrordesc_np(obstacle->error_number);

	switch (obstacle->outcome) {
	case ATTEMPT_OUT_OF_REACH:
		if (obstacle->error_number)
			return string_format("replay needs /proc/thread-self/schedstat (%s); use a kernel with "
					     "CONFIG_SCHED_INFO",
					     error);
		return string_format(
			"replay leaves thread %d alone, as it cannot take that thread's CPU for a stop; run "
			"pftop in the same cpuset, or with a higher real-time priority (chrt)",
			thread->tid);
	case ATTEMPT_DEBUGGED:
		return string_format(
			"replay cannot trace thread %d while a debugger or another tracer does; detach that "
			"(in gdb: detach)",
			thread->tid);
	case ATTEMPT_SANITIZED:
		return string_format("replay leaves process %d alone, as a probe would make its LeakSanitizer fail; "
				     "build it without -fsanitize=address or leak",
				     thread->pid);
	case ATTEMPT_EXPOSED:
		return string_format("replay leaves thread %d alone, as a signal during a stop would go to another "
				     "thread and interrupt its wait; block signals in the threads that wait "
				     "(pthread_sigmask)",
				     thread->tid);
	case ATTEMPT_PTRACE_REFUSED:
		return describe_ptrace_refusal(thread->pid, here);
	case ATTEMPT_TIMER_REFUSED:
		if (obstacle->error_number == EPERM)
			return string_copy("replay has no lockable memory left for its timers; run: sudo sysctl "
					   "kernel.perf_event_mlock_kb=4096");
		return string_format("replay could not set a timer on thread %d (%s); run: sudo pftop -p %d",
				     thread->tid, error, thread->pid);
	case ATTEMPT_NO_TICKS:
		return string_copy(
			"with perf events refused, replay needs /proc/PID/sched and the scheduler's tick; use a "
			"kernel with CONFIG_SCHED_DEBUG, and CPUs that are not nohz_full");
	default:
		return helper_explain_failure(obstacle->error_number);
	}
}

char *obstacle_describe_here(const struct attempt *obstacle)
{
	const struct thread_id *thread = &obstacle->stretch.thread;
	/* Neither Yama nor a filter keeps anyone from the maps. */
	bool is_protected = maps_try(thread->pid, thread->tid) == MAPS_FORBIDDEN;

	return obstacle_describe(obstacle, is_protected ? (struct restrictions){0} : machine_restrictions());
}

static char *describe_windows(const struct outcomes *outcomes)
{
	uint64_t run = 0, verified = outcomes->counts[ATTEMPT_VERIFIED], paced = outcomes->counts[ATTEMPT_PACED];
	enum attempt_outcome commonest = ATTEMPT_DIVERGED;
	struct text_buffer text;

	for (enum attempt_outcome outcome = 0; outcome < ATTEMPT_MISSED; outcome++) {
		run += outcomes->counts[outcome];
		if (outcome > ATTEMPT_PACED && outcomes->counts[outcome] > outcomes->counts[commonest])
			commonest = outcome;
	}
	if (!run)
		return string_copy("replay has caught no thread in user mode for long enough");
	FILE *stream = text_buffer_open(&text);
	fprintf(stream, "replay verified %" PRIu64 " of %" PRIu64 " stretches", verified, run);
	if (paced)
		fprintf(stream, ", and timed %" PRIu64 " by the program's own counters", paced);
	if (outcomes->counts[commonest])
		fprintf(stream, "; %" PRIu64 " %s", outcomes->counts[commonest], failure_causes[commonest]);
	return text_buffer_close(&text);
}

bool outcomes_explain(struct outcomes *outcomes, struct profile *interval)
{
	bool ever_verified = outcomes->counts[ATTEMPT_VERIFIED] || outcomes->counts[ATTEMPT_PACED];
	/* A launcher such as mpirun is often exposed, in the moment before its job starts. */
	bool barred = ever_verified || outcomes->windows_run || outcomes->obstacle.outcome == ATTEMPT_EXPOSED
			      ? outcomes->obstructed >= OBSTRUCTIONS_TO_WARN + outcomes->windows_run
			      : outcomes->obstacle.outcome != ATTEMPT_VERIFIED;
	AUTO_FREE char *state = barred ? obstacle_describe_here(&outcomes->obstacle) : describe_windows(outcomes);
	AUTO_FREE char *note =
		barred || !ever_verified
			? string_copy(state)
			: string_format("Counts are estimated by interpreting short stretches of the run, and "
					"misses by a cache model; %s",
					state);

	profile_note(interval, NOTE_TOPIC, barred, note);
	if (outcomes->counts[ATTEMPT_CRASHED])
		profile_note(interval, "replay crash", false,
			     "replay's helper crashed or stalled, and was started again; that cost some evidence");
	replay_explain_absence(interval, ever_verified ? "too little evidence" : state);
	/* An obstacle stands until windows outweigh it, or a brief interval with a stray one would hide it. */
	outcomes->obstructed -= MIN(outcomes->obstructed, outcomes->windows_run);
	outcomes->obstructed = MIN(outcomes->obstructed, OBSTRUCTIONS_REMEMBERED);
	outcomes->windows_run = 0;
	return ever_verified || !barred;
}
