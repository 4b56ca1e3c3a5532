#include "collectors/replay/x86_64/attempt.h"

#include "base/clock.h"
#include "collectors/replay/x86_64/report.h"
#include "collectors/replay/x86_64/timing.h"

#include <errno.h>
#include <math.h>

#define MOST_INSTRUCTIONS_PER_CYCLE 8
#define INTERPRETING_LIMIT 3.0
/* The time of a shorter window is so noisy that only the sum of several is of use. */
#define FULL_LENGTH 100e-6
#define END_PAGES 16
#define REST_AFTER_OBSTACLE 0.1
/* Seconds that a stop takes from a thread beyond what the tracer can see: the interrupt, and waking it again. */
#define UNSEEN_STOP_COST 40e-6

#define SCOUTING_PAUSE_LIMIT 5e-3
#define SCOUTING_MARGIN 1.4
#define SCOUTING_PAGE_BUDGET 64
#define SHORTEST_SCOUTED 60e-6

struct run_state {
	struct worker *worker;
	struct subject *subject;
	struct interpreter *interpreter;
	struct thread_status status;
	struct window_record record;
	struct probe probe;
	double user_seconds, scouted_instructions;
	struct attempt attempt;
};

/* Returns how long the thread may run without leaving what has been scouted. */
static double scout(struct run_state *run, const struct machine_state *start)
{
	static const struct machine_state unreachable;
	const struct tactics *tactics = &run->subject->tactics;
	double began = clock_now(), length = tactics->length[TACTIC_SCOUTED];
	double clock_hz = calibration_clock_hz(&run->worker->calibration);
	double rate = SCOUTING_MARGIN * fmin(tactics->instruction_rate ?: clock_hz, 4 * clock_hz);
	const struct window window = {
		.start = start,
		.end = &unreachable,
		.instruction_limit = rate * length,
		.pages = snapshot_scouting_source(&run->worker->snapshot, began + SCOUTING_PAUSE_LIMIT)};
	struct window_result result;

	interpreter_run(run->interpreter, &window, &result);
	run->record.cost += clock_now() - began;
	run->scouted_instructions = result.interpreted;
	return result.outcome == WINDOW_MISSING_PAGE ? fmax(SHORTEST_SCOUTED, result.interpreted / rate) : length;
}

static double at_start(void *context, const struct machine_state *state)
{
	struct run_state *run = context;

	snapshot_copy_start(&run->worker->snapshot, state->gpr[GPR_RSP]);
	return run->record.tactic == TACTIC_SCOUTED ? scout(run, state) : INFINITY;
}

static void at_end(void *context, const struct machine_state *state)
{
	struct run_state *run = context;
	bool for_odometer = run->subject->odometer_windows_left || run->record.tactic == TACTIC_SCOUTED;

	snapshot_copy_end(&run->worker->snapshot, state->gpr[GPR_RSP], for_odometer ? MOST_END_PAGES : END_PAGES);
	run->user_seconds = for_odometer ? subject_user_seconds(run->subject) - run->probe.cpu_seconds : NAN;
}

static enum attempt_outcome failure_of(enum window_outcome outcome)
{
	switch (outcome) {

	case WINDOW_REPEATS:
		return ATTEMPT_SPINNING;
	case WINDOW_UNSUPPORTED:
		return ATTEMPT_UNSUPPORTED;
	default:
		return ATTEMPT_DIVERGED;
	}
}

static void interpret(struct run_state *run, struct window_result *result)
{
	struct worker *worker = run->worker;
	const struct window window = {.start = &run->probe.start,
				      .end = &run->probe.end,
				      .ends_at_system_call = run->probe.ending == END_BY_SYSTEM_CALL,
				      .instruction_limit = run->probe.cpu_seconds * run->attempt.clock_hz *
							   MOST_INSTRUCTIONS_PER_CYCLE,
				      .pages = snapshot_source(&worker->snapshot),
				      .waypoints = &run->probe.midpoint,
				      .waypoint_count = run->probe.has_midpoint,
				      .accesses = memory_model_begin_window(run->subject->memory)};
	double began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);

	watchdog_allow(&worker->watchdog, INTERPRETING_LIMIT);
	interpreter_run(run->interpreter, &window, result);
	watchdog_allow(&worker->watchdog, 0);
	run->record.cost += clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began;
}

static enum attempt_outcome report_verified(struct run_state *run, const struct window_result *result)
{
	struct worker *worker = run->worker;
	const struct timed_window window = {run->record.tactic, &run->probe, result, &worker->snapshot,
					    run->user_seconds};
	struct duration duration;
	enum attempt_outcome outcome = time_window(&window, &worker->calibration, run->subject, &duration);

	if (outcome != ATTEMPT_VERIFIED)
		return outcome;
	run->attempt.weight *= fmin(1, calibration_user_time(&worker->calibration, &run->probe).seconds / FULL_LENGTH);
	run->attempt.seconds = duration.seconds;
	run->attempt.seconds_doubt = duration.doubt;
	memory_model_end_window(run->subject->memory, result->pages, result->page_count, run->status.resident_bytes);
	report_pieces(worker->socket, result, run->subject->memory, &worker->snapshot);
	return outcome;
}

static enum attempt_outcome evaluate(struct run_state *run)
{
	struct window_result result;

	run->attempt.time = clock_now();
	run->attempt.weight = schedule_weigh_window(&run->worker->schedule, run->attempt.time);
	run->attempt.clock_hz = calibration_clock_hz(&run->worker->calibration);
	interpret(run, &result);
	run->record.verified = result.outcome == WINDOW_VERIFIED;
	run->record.outran_scout =
		run->record.tactic == TACTIC_SCOUTED && result.interpreted >= run->scouted_instructions;
	run->record.instruction_rate = result.total.instructions / run->probe.cpu_seconds;

	enum attempt_outcome outcome =
		run->record.verified ? report_verified(run, &result) : failure_of(result.outcome);
	page_history_learn(&run->subject->history, result.pages, result.page_count);
	if (outcome != ATTEMPT_SPINNING)
		tactics_learn(&run->subject->tactics, run->record);
	return outcome;
}

/* A thread that started after pftop first named it is another one with the same id. */
static bool is_the_listed_thread(const struct scheduled_thread *thread)
{
	double age = clock_seconds(CLOCK_BOOTTIME) - thread_start_time(thread->id.pid, thread->id.tid);

	return age + 1e-3 >= clock_now() - thread->first_listed;
}

static enum attempt_outcome probe_and_evaluate(struct run_state *run)
{
	struct worker *worker = run->worker;
	struct subject *subject = run->subject;
	const struct probe_request request = {.pid = subject->id.pid,
					      .tid = subject->id.tid,
					      .signal_number = subject_choose_stop(subject, &run->status, clock_now()),
					      .longest = subject->tactics.length[run->record.tactic],
					      .watchdog = &worker->watchdog,
					      .at_start = at_start,
					      .at_end = at_end,
					      .context = run};

	if (request.signal_number < 0)
		return ATTEMPT_SIGNALS_BLOCKED;
	snapshot_prepare(&worker->snapshot, subject->id.pid, &subject->history,
			 run->record.tactic == TACTIC_PLAIN ? subject->tactics.page_budget : SCOUTING_PAGE_BUDGET);
	probe_run(&request, &run->probe);
	subject->sleeps += run->probe.stops;
	run->attempt.error_number = run->probe.error_number;
	return run->probe.outcome == ATTEMPT_VERIFIED ? evaluate(run) : run->probe.outcome;
}

static enum attempt_outcome try_thread(struct run_state *run, const struct scheduled_thread *thread)
{
	struct subjects *subjects = &run->worker->subjects;

	if (!thread_status_read(&run->status, thread->id.pid, thread->id.tid))
		return ATTEMPT_MISSED;
	if (run->status.tracer)
		return ATTEMPT_DEBUGGED;
	if (!run->status.runnable || !is_the_listed_thread(thread))
		return ATTEMPT_MISSED;
	run->interpreter = subjects_interpreter(subjects, thread->id.pid, clock_now());
	if (!run->interpreter) {
		run->attempt.error_number = errno;
		return ATTEMPT_NO_INTERPRETER;
	}
	run->subject = subjects_thread(subjects, thread->id, clock_now());
	/* Scouting reads pages that the thread may not have used for long, and must not wait for a disk. */
	run->record.tactic = run->status.swapped_bytes > 0 ? TACTIC_PLAIN : tactics_choose(&run->subject->tactics);
	return probe_and_evaluate(run);
}

struct probe_cost attempt_window(struct worker *worker, const struct scheduled_thread *thread)
{
	struct run_state run = {.worker = worker, .attempt.thread = thread->id};

	run.attempt.outcome = try_thread(&run, thread);
	report_attempt(worker->socket, &run.attempt);
	return (struct probe_cost){.thread_seconds = run.probe.paused + run.probe.stops * UNSEEN_STOP_COST,
				   .rest = run.attempt.outcome > ATTEMPT_MISSED ? REST_AFTER_OBSTACLE : 0};
}
