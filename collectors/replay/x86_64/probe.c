#include "collectors/replay/x86_64/probe.h"

#include "base/clock.h"
#include "collectors/replay/x86_64/stop_timer.h"
#include "collectors/replay/x86_64/thread_status.h"
#include "collectors/replay/x86_64/tracee.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <unistd.h>

/* The CPU time before the first stop. It is short, because a traced thread is woken even by signals that it ignores. */
#define LEAD_IN 80e-6
#define LEAD_IN_LIMIT (8 * LEAD_IN)
/* Puts the midpoint timer's second firing after the window's end. */
#define MIDPOINT_DELAY 5e-6
#define CHECK_INTERVAL 400e-6
/* How long to wait for a thread that is runnable but has no CPU. */
#define PATIENCE 0.15
#define STALL_LIMIT 0.5

struct tracer {
	const struct probe_request *request;
	struct probe *probe;
	struct stop_timer lead_in, midpoint, window;
	struct stop stop; /* the one that the thread is in */
	double lead_in_began, stopped_at;
	pid_t own_tid;
};

static bool is_runnable(const struct tracer *tracer)
{
	struct thread_status status;

	return thread_status_read(&status, tracer->request->pid, tracer->request->tid) && status.runnable;
}

static bool is_own_signal(const struct tracer *tracer)
{
	return tracer->stop.kind == STOP_SIGNAL &&
	       (stop_timer_sent(&tracer->lead_in, &tracer->stop.signal) ||
		(tracer->window.ring && stop_timer_sent(&tracer->window, &tracer->stop.signal)));
}

static bool await_stop(struct tracer *tracer, double deadline)
{
	tracer->stop = tracee_wait(tracer->request->tid, deadline);
	if (tracer->stop.kind == STOP_NONE)
		return false;
	tracer->stopped_at = clock_now();
	tracer->probe->stops++;
	if (is_own_signal(tracer))
		tracee_swallow_signal(tracer->request->tid);
	watchdog_allow(tracer->request->watchdog, STALL_LIMIT);
	return true;
}

static void note_resumed(struct tracer *tracer)
{
	tracer->probe->paused += clock_now() - tracer->stopped_at;
	tracer->stop.kind = STOP_NONE;
}

/* Whether this stop is the one that the timer was set for. The pause then began when it fired. */
static bool stopped_by(struct tracer *tracer, const struct stop_timer *timer)
{
	bool by_timer = tracer->request->signal_number
				? tracer->stop.kind == STOP_SIGNAL && stop_timer_sent(timer, &tracer->stop.signal)
				: tracer->stop.kind == STOP_INTERRUPT && stop_timer_has_fired(timer);

	if (by_timer)
		tracer->stopped_at = stop_timer_at_firing(timer).time;
	return by_timer;
}

/* With no signal to send, the stop is asked for just after the timer has seen the thread in user mode. */
static bool await_timer(struct tracer *tracer, const struct stop_timer *timer)
{
	if (tracer->request->signal_number)
		return await_stop(tracer, clock_now() + (timer == &tracer->lead_in ? CHECK_INTERVAL : PATIENCE));

	const struct timespec timeout = timespec_from_seconds(CHECK_INTERVAL);
	ppoll(&(struct pollfd){timer->descriptor, POLLIN, 0}, 1, &timeout, NULL);
	if (await_stop(tracer, 0))
		return true;
	if (!stop_timer_has_fired(timer) || !is_runnable(tracer))
		return false;
	ptrace(PTRACE_INTERRUPT, tracer->request->tid, 0, 0);
	return await_stop(tracer, clock_now() + PATIENCE);
}

static bool reach_start(struct tracer *tracer)
{
	double deadline = clock_now() + PATIENCE;

	stop_timer_enable(&tracer->lead_in, true);
	tracer->lead_in_began = clock_now();
	while (!await_timer(tracer, &tracer->lead_in))
		if (clock_now() > deadline || stop_timer_now(&tracer->lead_in).cpu_seconds > LEAD_IN_LIMIT ||
		    !is_runnable(tracer))
			return await_stop(tracer, 0) && stopped_by(tracer, &tracer->lead_in);
	return stopped_by(tracer, &tracer->lead_in);
}

static bool reach_end(struct tracer *tracer)
{
	double deadline = clock_now() + PATIENCE;

	stop_timer_enable(&tracer->midpoint, true);
	stop_timer_enable(&tracer->window, true);
	tracee_resume_until_system_call(tracer->request->tid);
	note_resumed(tracer);
	while (!await_timer(tracer, &tracer->window))
		if (clock_now() > deadline)
			return false;
	return tracer->stop.kind == STOP_SYSTEM_CALL || stopped_by(tracer, &tracer->window);
}

static enum attempt_outcome refusal(struct tracer *tracer, enum attempt_outcome outcome)
{
	struct thread_status status;

	tracer->probe->error_number = errno;
	if (errno == ESRCH || !thread_status_read(&status, tracer->request->pid, tracer->request->tid) ||
	    !(status.resident_bytes > 0))
		return ATTEMPT_MISSED;
	return status.tracer ? ATTEMPT_DEBUGGED : outcome;
}

static bool open_window_timers(struct tracer *tracer, double length)
{
	stop_timer_close(&tracer->midpoint);
	stop_timer_close(&tracer->window);
	return stop_timer_open(&tracer->midpoint, tracer->request->tid, length / 2 + MIDPOINT_DELAY, ONLY_RECORD) &&
	       stop_timer_open(&tracer->window, tracer->request->tid, length, tracer->request->signal_number);
}

static void read_timers(struct tracer *tracer)
{
	struct probe *probe = tracer->probe;
	struct timer_reading start = stop_timer_at_firing(&tracer->lead_in);
	struct timer_reading reading =
		probe->ending == END_BY_TIMER ? stop_timer_at_firing(&tracer->window) : stop_timer_now(&tracer->window);

	probe->cpu_seconds = reading.cpu_seconds;
	probe->page_faults = reading.page_faults;
	probe->had_waited = start.time - tracer->lead_in_began - start.cpu_seconds > CHECK_INTERVAL;
	probe->off_cpu = reading.time - start.time - reading.cpu_seconds;
	if (!stop_timer_has_fired(&tracer->midpoint))
		return;
	reading = stop_timer_at_firing(&tracer->midpoint);
	probe->has_midpoint = reading.cpu_seconds < probe->cpu_seconds;
	probe->midpoint = stop_timer_registers(&tracer->midpoint);
	probe->midpoint_seconds = reading.cpu_seconds;
	probe->midpoint_faults = reading.page_faults;
	probe->migrated = reading.cpu != start.cpu;
}

/* A clock that starts while the thread is stopped, and is read in its own interrupt, sees little of either stop. */
static enum attempt_outcome take_window(struct tracer *tracer)
{
	const struct probe_request *request = tracer->request;
	struct probe *probe = tracer->probe;

	if (!reach_start(tracer))
		return ATTEMPT_MISSED;
	stop_timer_enable(&tracer->lead_in, false);
	if (!tracee_read_state(request->tid, false, &probe->start))
		return errno == ESRCH ? ATTEMPT_MISSED : ATTEMPT_UNSUPPORTED;
	probe->cpu = stop_timer_at_firing(&tracer->lead_in).cpu;
	double length = request->at_start ? request->at_start(request->context) : request->longest;
	if (length < request->longest && !open_window_timers(tracer, length))
		return refusal(tracer, ATTEMPT_TIMER_REFUSED);
	if (!reach_end(tracer))
		return ATTEMPT_MISSED;

	probe->ending = tracer->stop.kind == STOP_SIGNAL	? END_BY_TIMER
			: tracer->stop.kind == STOP_SYSTEM_CALL ? END_BY_SYSTEM_CALL
								: END_BY_INTERRUPT;
	read_timers(tracer);
	if (!tracee_read_state(request->tid, probe->ending == END_BY_SYSTEM_CALL, &probe->end))
		return ATTEMPT_MISSED;
	if (request->at_end)
		request->at_end(request->context);
	return ATTEMPT_VERIFIED;
}

static bool own_signal_is_pending(const struct tracer *tracer)
{
	struct thread_status status;
	int number = tracer->request->signal_number;

	return number && stop_timer_has_fired(&tracer->lead_in) &&
	       thread_status_read(&status, tracer->request->pid, tracer->request->tid) &&
	       status.pending & SIGNAL_BIT(number);
}

/* Passes on the thread's own signals, and stays until none of the timers' is left to reach it. */
static void let_go(struct tracer *tracer)
{
	pid_t tid = tracer->request->tid;
	double deadline = clock_now() + PATIENCE;

	stop_timer_enable(&tracer->lead_in, false);
	stop_timer_enable(&tracer->midpoint, false);
	stop_timer_enable(&tracer->window, false);
	watchdog_allow(tracer->request->watchdog, STALL_LIMIT);
	while (tracer->stop.kind != STOP_FINAL) {
		if (tracer->stop.kind == STOP_SYSTEM_CALL) {
			tracee_release_into_system_call(tid);
			note_resumed(tracer);
			return;
		}
		if (tracer->stop.kind != STOP_NONE) {
			bool pass_on = tracer->stop.kind == STOP_SIGNAL && !is_own_signal(tracer);

			tracee_resume(tid, pass_on ? tracer->stop.signal.si_signo : 0);
			note_resumed(tracer);
		}
		bool pending = own_signal_is_pending(tracer);
		if (!await_stop(tracer, pending ? deadline : 0) ||
		    (clock_now() > deadline && !is_own_signal(tracer) && tracer->stop.kind == STOP_SIGNAL))
			return;
	}
}

static void *trace(void *argument)
{
	struct tracer *tracer = argument;

	tracer->own_tid = gettid();
	if (!tracee_seize(tracer->request->tid)) {
		tracer->probe->outcome = refusal(tracer, ATTEMPT_PTRACE_REFUSED);
		return NULL;
	}
	tracer->probe->outcome = take_window(tracer);
	let_go(tracer);
	return NULL;
}

/* pthread_join() returns a moment before the kernel has let go of what the thread traced. */
static void await_release(const struct tracer *tracer)
{
	const struct timespec moment = timespec_from_seconds(20e-6);

	while (!tgkill(getpid(), tracer->own_tid, 0))
		nanosleep(&moment, NULL);
}

void probe_run(const struct probe_request *request, struct probe *probe)
{
	struct tracer tracer = {
		request, probe, STOP_TIMER_CLOSED, STOP_TIMER_CLOSED, STOP_TIMER_CLOSED, .stop.kind = STOP_NONE};
	pthread_t thread;

	*probe = (struct probe){.outcome = ATTEMPT_MISSED};
	watchdog_allow(request->watchdog, STALL_LIMIT);
	if (!stop_timer_open(&tracer.lead_in, request->tid, LEAD_IN, request->signal_number) ||
	    !open_window_timers(&tracer, request->longest)) {
		probe->outcome = refusal(&tracer, ATTEMPT_TIMER_REFUSED);
	} else if (is_runnable(&tracer) && !pthread_create(&thread, NULL, trace, &tracer)) {
		pthread_join(thread, NULL);
		await_release(&tracer);
	}
	watchdog_allow(request->watchdog, 0);
	stop_timer_close(&tracer.lead_in);
	stop_timer_close(&tracer.midpoint);
	stop_timer_close(&tracer.window);
}
