#include "collectors/replay/x86_64/worker.h"

#include "base/clock.h"
#include "collectors/replay/x86_64/attempt.h"
#include "collectors/replay/x86_64/report.h"
#include "collectors/replay/x86_64/stop_timer.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALIBRATION_SHARE 0.06 /* of the worker's CPU time */
#define FIRST_CALIBRATION_ROUNDS 16
#define SHORTEST_SLICE_NS 100000
/* Even a look at a sleeping thread is charged this much, so that it cannot be looked at without rest. */
#define LEAST_CHARGE 100e-6

struct spending {
	double metered; /* this process's CPU time that has been charged */
	double total, on_calibration;
};

/* From Linux 6.12, a task that asks for short slices preempts others when it wakes, which shortens the pauses. */
static void ask_for_short_slices(void)
{
	const struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes = {.size = sizeof(attributes), .nice = getpriority(PRIO_PROCESS, 0), .runtime = SHORTEST_SLICE_NS};

	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* Returns false once pftop has closed its end. */
static bool receive_candidates(struct worker *worker)
{
	struct candidates_packet packet;
	ssize_t size;

	while ((size = recv(worker->socket, &packet, sizeof(packet), MSG_DONTWAIT)) > 0)
		schedule_set_candidates(&worker->schedule, packet.candidates, packet.count, packet.spare_core,
					clock_now());
	return size < 0 && errno == EAGAIN;
}

static void wait_for_work(const struct worker *worker)
{
	double now = clock_now(), next = schedule_next_time(&worker->schedule, now);
	const struct timespec timeout = timespec_from_seconds(fmin(next - now, 3600));

	ppoll(&(struct pollfd){worker->socket, POLLIN, 0}, 1, &timeout, NULL);
}

static double charge(struct worker *worker, struct spending *spending, struct scheduled_thread *thread,
		     struct probe_cost cost, double began)
{
	double used = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);

	cost.helper_seconds = fmax(LEAST_CHARGE, cost.helper_seconds + used - spending->metered);
	spending->metered = used;
	spending->total += cost.helper_seconds;
	schedule_charge(&worker->schedule, thread, cost, began);
	return cost.helper_seconds;
}

/* Calibration takes its turn like a probe, so that it finds the CPU and the kernel just as cold. */
static void work_once(struct worker *worker, struct spending *spending, struct scheduled_thread *thread)
{
	struct calibration *calibration = &worker->calibration;
	double began = clock_now();

	if (spending->on_calibration < CALIBRATION_SHARE * spending->total) {
		struct probe_cost cost = {.helper_seconds = calibration_refine(calibration, &worker->watchdog)};

		spending->on_calibration += charge(worker, spending, NULL, cost, began);
	} else {
		charge(worker, spending, thread, attempt_window(worker, thread), began);
	}
}

static bool start(struct worker *worker)
{
	if (!calibration_init(&worker->calibration, worker->socket) || !watchdog_init(&worker->watchdog))
		return false;
	ask_for_short_slices();
	stop_timers_prepare();
	return deputy_init(&worker->deputy);
}

void worker_run(int socket, const struct replay_options *options, bool burst)
{
	struct worker worker = {.socket = socket, .target_is_own = options->target_is_own};

	if (!start(&worker)) {
		report_attempt(socket, &(struct attempt){.outcome = ATTEMPT_NO_INTERPRETER, .error_number = errno});
		return;
	}
	sched_getaffinity(0, sizeof(worker.own_cpus), &worker.own_cpus);
	schedule_init(&worker.schedule, options->budget_percent, burst, clock_now() * 1e9);
	subjects_init(&worker.subjects);
	snapshot_init(&worker.snapshot);

	/* The first list of threads is some milliseconds away, and a short run has no time to spare after it. */
	while (!calibration_is_ready(&worker.calibration) && worker.calibration.rounds < FIRST_CALIBRATION_ROUNDS &&
	       receive_candidates(&worker))
		calibration_refine(&worker.calibration, &worker.watchdog);

	struct spending spending = {.metered = clock_seconds(CLOCK_PROCESS_CPUTIME_ID)};
	while (receive_candidates(&worker)) {
		struct scheduled_thread *thread = schedule_pick(&worker.schedule, clock_now());

		if (thread)
			work_once(&worker, &spending, thread);
		else
			wait_for_work(&worker);
	}
	calibration_deinit(&worker.calibration);
}
