#include "collectors/replay/helper/worker.h"

#include "base/clock.h"
#include "base/segment.h"
#include "collectors/replay/helper/attempt.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

/* Returns false once pftop has closed its end. */
static bool receive_candidates(struct worker *worker)
{
	struct candidates_packet packet;
	ssize_t size;

	while ((size = recv(worker->socket, &packet, sizeof(packet), MSG_DONTWAIT)) > 0)
		schedule_set_candidates(&worker->schedule, &packet, clock_now());
	return size < 0 && errno == EAGAIN;
}

static void wait_for_work(const struct worker *worker)
{
	double now = clock_now(), next = schedule_next_time(&worker->schedule, now);
	const struct timespec timeout = timespec_from_seconds(fmin(next - now, 3600));

	ppoll(&(struct pollfd){worker->socket, POLLIN, 0}, 1, &timeout, NULL);
}

/* Returns the process's CPU time so far. */
static double carry_out(struct worker *worker, struct assignment assignment, double metered)
{
	double began = clock_now();

	calibration_refine(&worker->calibration, worker->architecture, &worker->machine);
	struct attempt_cost cost = (assignment.is_for_samples ? attempt_samples : attempt_probe)(worker, assignment);
	double used = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
	/* The helper works during the pause, so the target does not lose both. */
	double seconds = fmax(used - metered, cost.paused) + cost.interrupted;

	schedule_charge(&worker->schedule, assignment, seconds, began);
	return used;
}

void worker_run(int socket, const struct replay_options *options, struct pause_log *pause_log)
{
	struct worker worker = {.socket = socket,
				.pause_log = pause_log,
				.truce = segment_attach(options->truce),
				.target_is_own = options->target_is_own,
				.has_perf_events = options->has_perf_events,
				.architecture = architecture_here(),
				.machine = machine_from_sysfs()};

	if (!watchdog_init(&worker.watchdog)) {
		report_attempt(socket, &(struct attempt){.outcome = ATTEMPT_NO_INTERPRETER, .error_number = errno});
		return;
	}
	tracer_init(&worker.tracer);
	if (worker.has_perf_events)
		stop_timers_prepare();
	sched_getaffinity(0, sizeof(worker.own_cpus), &worker.own_cpus);
	worker.architecture->measure(&worker.machine);
	calibration_refine(&worker.calibration, worker.architecture, &worker.machine);
	schedule_init(&worker.schedule, options->budget_percent, clock_now() * 1e9);
	page_copies_init(&worker.copies);

	for (double metered = clock_seconds(CLOCK_PROCESS_CPUTIME_ID); receive_candidates(&worker);) {
		struct assignment assignment = schedule_pick(&worker.schedule, clock_now());

		if (assignment.thread)
			metered = carry_out(&worker, assignment, metered);
		else
			wait_for_work(&worker);
	}
	map_clear(&worker.ticks.phases);
	survey_deinit(&worker.survey);
	page_copies_deinit(&worker.copies);
	tracer_deinit(&worker.tracer);
}
