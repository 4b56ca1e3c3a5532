#include "collectors/replay/helper/admission.h"

#include "base/clock.h"
#include "procfs/process_files.h"
#include "procfs/thread_stat.h"

#define REST_AFTER_OBSTACLE 0.1

/* A thread that started after pftop first named it is another one with the same id. */
static bool is_the_listed_thread(const struct scheduled_thread *thread, double age)
{
	return age + 1e-3 >= clock_now() - thread->first_listed;
}

/*
 * With a CPU to spare, the thread would resume there if the helper were on its own. With none, the helper takes the
 * one that the pause leaves free, or it would drive another thread from its caches as well.
 */
static void choose_cpu(const struct worker *worker, int threads_cpu)
{
	cpu_set_t cpus = worker->own_cpus;

	if (worker->schedule.spare_core && CPU_COUNT(&cpus) > 1) {
		CPU_CLR(threads_cpu, &cpus);
	} else if (CPU_ISSET(threads_cpu, &cpus)) {
		CPU_ZERO(&cpus);
		CPU_SET(threads_cpu, &cpus);
	}
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

enum attempt_outcome admit_thread(struct worker *worker, const struct scheduled_thread *scheduled,
				  struct admission *admission)
{
	struct thread_id id = scheduled->id;
	const struct thread_status *status = &admission->status;
	struct thread_stat stat;

	if (status->tracer)
		return ATTEMPT_DEBUGGED;
	if (!preemption_is_possible(id.tid))
		return ATTEMPT_OUT_OF_REACH;
	if (!worker->target_is_own && process_has_leak_sanitizer(id.pid, id.tid, status))
		return ATTEMPT_SANITIZED;
	if (!thread_read_stat(id.pid, id.tid, &stat) || !is_the_listed_thread(scheduled, thread_age(&stat)))
		return ATTEMPT_MISSED;
	choose_cpu(worker, stat.last_cpu);
	admission->thread = probed_thread_obtain(&worker->threads, id, &worker->machine, clock_now());
	probed_thread_note_times(admission->thread, stat.user, stat.system);
	admission->hold = (struct hold_request){.architecture = worker->architecture,
						.watchdog = &worker->watchdog,
						.tracer = &worker->tracer,
						.ticks = worker->has_perf_events ? NULL : &worker->ticks,
						.pause_log = worker->pause_log,
						.thread = id,
						.cpu = stat.last_cpu,
						.has_spare_cpu = sched_getcpu() != stat.last_cpu,
						.is_filtered = status->seccomp_filtered,
						.longest_pause = SHORT_PAUSE - TIME_TO_RELEASE,
						.known_threads = id.tid == id.pid ? status->threads : 0};
	admission->thread->python =
		(struct python_target){&scheduled->python, id.tid, admission->thread->python.thread};
	admission->thread->python.thread.id = status->innermost_id;
	worker->pause_log->thread = id;
	return ATTEMPT_VERIFIED;
}

enum attempt_outcome admission_confirm(const struct admission *admission)
{
	enum exposure exposure = siblings_look(&admission->thread->siblings, admission->thread->id, &admission->status);

	if (exposure == EXPOSURE_NONE)
		return ATTEMPT_VERIFIED;
	return exposure == EXPOSURE_FOUND ? ATTEMPT_EXPOSED : ATTEMPT_MISSED;
}

void admission_end(struct worker *worker, struct scheduled_thread *scheduled, struct attempt *attempt)
{
	attempt->pauses = worker->pause_log->pauses;
	report_attempt(worker->socket, attempt);
	*worker->pause_log = (struct pause_log){0};
	if (attempt->outcome > ATTEMPT_CRASHED ||
	    (attempt->outcome == ATTEMPT_UNSUPPORTED && !worker->report.pieces.count))
		scheduled->resting_until = clock_now() + REST_AFTER_OBSTACLE;
}
