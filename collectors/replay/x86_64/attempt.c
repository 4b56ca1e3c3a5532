#include "collectors/replay/x86_64/attempt.h"

#include "base/clock.h"
#include "collectors/replay/x86_64/pagemap.h"
#include "collectors/replay/x86_64/report.h"
#include "collectors/replay/x86_64/scouting.h"
#include "collectors/replay/x86_64/timing.h"

#include <errno.h>
#include <math.h>

#define LEAST_LIMIT_PER_CYCLE 3
#define INTERPRETING_LIMIT 3.0
#define FULL_LENGTH 100e-6
#define FULL_LENGTH_AFTER_AN_IMAGE 1e-3
#define COOLING_TIME 1e-3
#define DISTURBED_WEIGHT 0.1
#define DISTURBED_DOUBT 0.25
/* A timer that fires this late shows that the host took the CPU away, which the window's clock does not leave out. */
#define OVERRUN 100e-6
/* Copying fewer does less harm than waiting for the deputy. */
#define PAGES_FOR_THE_DEPUTY 32
#define WRITTEN_PAGES_FOR_THE_DEPUTY 6
#define END_PAGES 16
/* Where a pause can cost less, windows are timed well enough by themselves. */
#define COOLING_FOR_THE_ODOMETER 30e-6
#define IDLE_INSTRUCTIONS 100
#define SUCCESS_WITHOUT_NUMBERS 0.55
#define SUCCESS_WITHOUT_NEIGHBOURS 0.84
#define FEW_MISSED_CHANGES 8
#define REST_AFTER_OBSTACLE 0.1
/* Seconds that a stop takes from a thread beyond what the tracer can see: the interrupt, and waking it again. */
#define UNSEEN_STOP_COST 40e-6

/* Just beyond what was scouted, a window may still need no further page. */
#define BEYOND_SCOUTING 1.6
#define PAGES_TO_COMPARE 64

struct run_state {
	struct worker *worker;
	struct subject *subject;
	struct interpreter *interpreter;
	struct thread_status status;
	struct window_record record;
	struct probe probe;
	bool runs_alone, copied_from_afar;
	double length, copying_seconds, user_seconds, scouted_instructions;
	struct attempt attempt;
};

static void scout_ahead(struct run_state *run)
{
	const struct subject *subject = run->subject;
	double began = clock_now();
	struct scouted scouted = scout(run->interpreter, &run->worker->snapshot, &run->probe.start,
				       (struct scouting){subject->tactics.instruction_rate[TACTIC_SCOUTED],
							 subject_longest_pause(subject, began)});

	run->record.cost += clock_now() - began;
	run->scouted_instructions = scouted.instructions;
	run->length = scouted.window_seconds;
}

static void copy_start(void *context)
{
	struct run_state *run = context;
	double began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);

	snapshot_copy_start(&run->worker->snapshot, run->probe.start.gpr[GPR_RSP]);
	run->copying_seconds = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began;
	if (run->record.tactic == TACTIC_SCOUTED)
		scout_ahead(run);
}

static void copy_image(void *context)
{
	image_copy(context);
}

static void take_image(struct run_state *run)
{
	struct worker *worker = run->worker;
	struct image *image = &worker->snapshot.image;
	const struct subject *subject = run->subject;

	image_plan(image, subject->id.pid, subject->id.tid, subject_longest_pause(subject, clock_now()));
	if (sched_getcpu() != run->probe.cpu && CPU_ISSET(run->probe.cpu, &worker->own_cpus))
		deputy_share(&worker->deputy, run->probe.cpu, copy_image, image);
	else
		image_copy(image);
	image_finish(image);
}

static double at_start(void *context)
{
	struct run_state *run = context;
	struct worker *worker = run->worker;
	const struct likely_pages *likely = &worker->snapshot.likely;
	bool much = run->record.tactic == TACTIC_SCOUTED || likely->count > PAGES_FOR_THE_DEPUTY ||
		    likely->written > WRITTEN_PAGES_FOR_THE_DEPUTY;

	run->attempt.began = clock_now();
	if (run->record.tactic == TACTIC_IMAGED)
		take_image(run);
	run->copied_from_afar = much && sched_getcpu() != run->probe.cpu;
	if (run->copied_from_afar && CPU_ISSET(run->probe.cpu, &worker->own_cpus))
		run->copied_from_afar = !deputy_run(&worker->deputy, run->probe.cpu, copy_start, run);
	else
		copy_start(run);
	return run->length;
}

static void at_end(void *context)
{
	struct run_state *run = context;
	bool for_odometer =
		run->record.tactic != TACTIC_PLAIN || run->subject->tactics.cooling > COOLING_FOR_THE_ODOMETER;

	snapshot_copy_end(&run->worker->snapshot, run->probe.end.gpr[GPR_RSP],
			  for_odometer ? MOST_END_PAGES : END_PAGES);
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

/* A failed or inexact window is interpreted this far, so it is worth learning how fast the thread can be. */
static double instruction_limit(const struct run_state *run)
{
	const double *rates = run->subject->tactics.instruction_rate;
	double seen = fmax(rates[TACTIC_PLAIN], rates[TACTIC_IMAGED]) ?: INFINITY, clock_hz = run->attempt.clock_hz;

	if (run->record.tactic == TACTIC_SCOUTED)
		return BEYOND_SCOUTING * run->scouted_instructions;
	return run->probe.cpu_seconds *
	       fmin(MOST_INSTRUCTIONS_PER_CYCLE * clock_hz, fmax(2 * seen, LEAST_LIMIT_PER_CYCLE * clock_hz));
}

static void interpret(struct run_state *run, struct window_result *result)
{
	struct worker *worker = run->worker;
	const struct window window = {
		.start = &run->probe.start,
		.end = &run->probe.end,
		.ends_at_system_call = run->probe.ending == END_BY_SYSTEM_CALL,
		.may_skip = true,
		.is_dear = run->record.tactic == TACTIC_IMAGED,
		.instruction_limit = instruction_limit(run),
		.pages = snapshot_source(&worker->snapshot),
		.own_changes = run->runs_alone ? snapshot_private_changes(&worker->snapshot) : (struct page_list){0},
		.waypoints = &run->probe.midpoint,
		.waypoint_count = run->probe.has_midpoint,
		.accesses = memory_model_begin_window(run->subject->memory, run->probe.start.rip)};
	double began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);

	watchdog_allow(&worker->watchdog, INTERPRETING_LIMIT);
	interpreter_run(run->interpreter, &window, result);
	watchdog_allow(&worker->watchdog, 0);
	run->record.cost += clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began;
}

/* A window counts for less if other work may have cooled its thread's caches. */
static double faithfulness(const struct run_state *run)
{
	const struct probe *probe = &run->probe;
	/* After a long pause, it is cold whatever else befell it. */
	if (run->record.tactic != TACTIC_PLAIN)
		return 1;
	double coldness = fmax(0, probe->off_cpu - run->copying_seconds) / COOLING_TIME;
	bool disturbed = probe->migrated || probe->had_waited || run->copied_from_afar ||
			 probe->cpu_seconds > run->length + OVERRUN;

	return fmax(DISTURBED_WEIGHT, disturbed ? 0 : 1 / (1 + coldness * coldness));
}

static enum attempt_outcome report_verified(struct run_state *run, const struct window_result *result)
{
	struct worker *worker = run->worker;
	const struct timed_window window = {.tactic = run->record.tactic,
					    .probe = &run->probe,
					    .result = result,
					    .snapshot = &worker->snapshot,
					    .user_seconds = run->user_seconds,
					    .disturbed = faithfulness(run) < 0.5};
	struct duration duration;
	enum attempt_outcome outcome = time_window(&window, &worker->calibration, run->subject, &duration);

	run->record.cooling = cooling_time(&window);
	run->record.blocks = result->block_count;
	if (outcome != ATTEMPT_VERIFIED)
		return outcome;
	run->attempt.faithfulness = faithfulness(run);
	run->attempt.met_a_system_call = run->probe.ending == END_BY_SYSTEM_CALL;
	run->attempt.seconds = duration.seconds;
	run->attempt.seconds_doubt =
		hypot(duration.doubt, DISTURBED_DOUBT * (1 - run->attempt.faithfulness) * duration.seconds);
	/* The stops are a large part of a brief window. */
	if (run->attempt.met_a_system_call)
		run->attempt.faithfulness *=
			fmin(1, duration.seconds /
					(window.tactic == TACTIC_IMAGED ? FULL_LENGTH_AFTER_AN_IMAGE : FULL_LENGTH));
	memory_model_end_window(run->subject->memory, result->pages, result->page_count, run->status.resident_bytes);
	report_pieces(worker->socket, result, run->subject->memory, &worker->subjects.machine);
	return outcome;
}

/* Where some data had to be overlooked, the end may match an earlier turn of a loop. The midpoint shows that. */
static bool may_have_ended_early(const struct probe *probe, const struct window_result *result)
{
	return !result->exact && probe->has_midpoint && !result->waypoints[0].passes;
}

/* A tight loop that changes nothing, or a few scalar instructions between system calls. */
static bool is_idling(enum attempt_outcome outcome, const struct window_result *result)
{
	if (outcome == ATTEMPT_SPINNING)
		return result->interpreted < IDLE_INSTRUCTIONS;
	return outcome == ATTEMPT_TOO_SHORT && result->total.instructions < IDLE_INSTRUCTIONS && !result->total.flops &&
	       !result->total.vector_instructions;
}

static void review_pages(struct run_state *run, const struct window_result *result)
{
	const struct snapshot *snapshot = &run->worker->snapshot;
	struct shortfall shortfall = snapshot_shortfall(snapshot, result->pages, result->page_count);

	run->record.missed_changes = run->record.verified ? 0 : shortfall.changes;
	/* Where threads wait for each other, it is another one that decides whether this one makes a system call. */
	run->record.failed_regardless =
		(run->record.tactic == TACTIC_PLAIN && !shortfall.pages) ||
		(!run->runs_alone && result->outcome == WINDOW_SYSTEM_CALL && shortfall.changes <= FEW_MISSED_CHANGES);
	snapshot_teach_history(snapshot, result->pages, result->page_count, &run->subject->history);
}

static enum attempt_outcome evaluate(struct run_state *run)
{
	struct window_result result;

	run->attempt.time = clock_now();
	run->attempt.clock_hz = calibration_clock_hz(&run->worker->calibration);
	interpret(run, &result);
	run->record.verified = result.outcome == WINDOW_VERIFIED && !may_have_ended_early(&run->probe, &result);
	run->record.ran_further = run->record.tactic == TACTIC_SCOUTED ? result.interpreted >= run->scouted_instructions
								       : result.outcome == WINDOW_LIMIT;

	enum attempt_outcome outcome =
		run->record.verified ? report_verified(run, &result) : failure_of(result.outcome);
	double seconds = run->record.tactic == TACTIC_SCOUTED ? run->probe.cpu_seconds : run->attempt.seconds;
	run->record.instruction_rate = seconds > 0 ? result.total.instructions / seconds : 0;
	run->record.has_no_time = outcome != ATTEMPT_VERIFIED && run->record.tactic != TACTIC_PLAIN;
	run->attempt.idle_address = is_idling(outcome, &result) ? run->probe.start.rip : 0;
	review_pages(run, &result);
	if (outcome != ATTEMPT_SPINNING)
		tactics_learn(&run->subject->tactics, run->record);
	return outcome;
}

/* A thread that started after pftop first named it is another one with the same id. */
static bool is_the_listed_thread(const struct scheduled_thread *thread, double start_time)
{
	double age = clock_seconds(CLOCK_BOOTTIME) - start_time;

	return age + 1e-3 >= clock_now() - thread->first_listed;
}

static void choose_pages(struct run_state *run, int pagemap)
{
	const struct subject *subject = run->subject;
	struct likely_pages *likely = &run->worker->snapshot.likely;
	bool plain = run->record.tactic == TACTIC_PLAIN;
	size_t budget = plain ? subject->tactics.page_budget : PAGES_TO_COMPARE;

	page_history_choose(&subject->history, budget, subject->tactics.success[TACTIC_PLAIN] < SUCCESS_WITHOUT_NUMBERS,
			    likely);
	if (plain && subject->tactics.success[TACTIC_PLAIN] < SUCCESS_WITHOUT_NEIGHBOURS)
		page_history_add_neighbours(&subject->history, pagemap, budget, likely);
}

static enum attempt_outcome probe_and_evaluate(struct run_state *run)
{
	struct worker *worker = run->worker;
	struct subject *subject = run->subject;

	run->length = tactics_length(&subject->tactics, run->record.tactic);
	const struct probe_request request = {.pid = subject->id.pid,
					      .tid = subject->id.tid,
					      .signal_number = subject_choose_stop(subject, &run->status, clock_now()),
					      .longest = run->length,
					      .watchdog = &worker->watchdog,
					      .at_start = at_start,
					      .at_end = at_end,
					      .context = run};

	if (request.signal_number < 0)
		return ATTEMPT_SIGNALS_BLOCKED;
	AUTO_CLOSE int pagemap = pagemap_open(subject->id.pid, subject->id.tid);
	choose_pages(run, pagemap);
	snapshot_prepare(&worker->snapshot, subject->id.pid, pagemap);
	probe_run(&request, &run->probe);
	subject->sleeps += run->probe.stops;
	run->attempt.error_number = run->probe.error_number;
	if (run->probe.outcome != ATTEMPT_VERIFIED)
		return run->probe.outcome;
	run->record.paused = run->probe.paused;
	if (!is_mostly_page_faults(&run->probe, &worker->calibration))
		return evaluate(run);
	/* A long pause that bought nothing is a failure of its tactic. */
	if (run->record.tactic != TACTIC_PLAIN)
		tactics_learn(&subject->tactics, run->record);
	return ATTEMPT_TOO_SHORT;
}

/* A tracer on the thread's own CPU would empty its caches, and send it to another when it resumes. */
static void keep_off_cpu(const struct worker *worker, int cpu)
{
	cpu_set_t cpus = worker->own_cpus;

	if (worker->schedule.spare_core && CPU_COUNT(&cpus) > 1)
		CPU_CLR(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static enum tactic choose_tactic(const struct run_state *run)
{
	const struct thread_status *status = &run->status;
	const struct tactics *tactics = &run->subject->tactics;
	struct image *image = &run->worker->snapshot.image;
	double pause = image_seconds(image, status->private_resident_bytes, status->private_mapped_bytes);
	enum tactic tactic =
		tactics_choose(tactics, pause < subject_longest_pause(run->subject, clock_now()) ? pause : INFINITY);

	if (tactic == TACTIC_IMAGED && !image_reserve(image, status->private_resident_bytes))
		tactic = tactics_choose(tactics, INFINITY);
	/* Scouting reads pages that the thread may not have used for long, and must not wait for a disk. */
	return tactic == TACTIC_SCOUTED && status->swapped_bytes > 0 ? TACTIC_PLAIN : tactic;
}

static enum attempt_outcome try_thread(struct run_state *run, const struct scheduled_thread *thread)
{
	struct subjects *subjects = &run->worker->subjects;

	if (!thread_status_read(&run->status, thread->id.pid, thread->id.tid))
		return ATTEMPT_MISSED;
	if (run->status.tracer)
		return ATTEMPT_DEBUGGED;
	if (!run->status.runnable)
		return ATTEMPT_MISSED;
	if (!run->worker->target_is_own && process_has_leak_sanitizer(thread->id.pid, thread->id.tid, &run->status))
		return ATTEMPT_SANITIZED;
	struct thread_origin origin = thread_origin_read(thread->id.pid, thread->id.tid);
	if (!is_the_listed_thread(thread, origin.start_time))
		return ATTEMPT_MISSED;
	keep_off_cpu(run->worker, origin.last_cpu);
	run->interpreter = subjects_interpreter(subjects, thread->id.pid, run->status.resident_bytes, clock_now());
	if (!run->interpreter) {
		run->attempt.error_number = errno;
		return ATTEMPT_NO_INTERPRETER;
	}
	run->subject = subjects_thread(subjects, thread->id, clock_now());
	subject_note_sleeps(run->subject, run->status.sleeps, origin.major_faults, clock_now());
	run->runs_alone = schedule_runs_alone(&run->worker->schedule, thread->id);
	run->record.tactic = choose_tactic(run);
	return probe_and_evaluate(run);
}

struct probe_cost attempt_window(struct worker *worker, struct scheduled_thread *thread)
{
	struct run_state run = {.worker = worker, .attempt.thread = thread->id};

	run.attempt.outcome = try_thread(&run, thread);
	image_release(&worker->snapshot.image);
	if (run.attempt.outcome == ATTEMPT_VERIFIED)
		run.attempt.span = schedule_note_window(thread, run.attempt.time);
	report_attempt(worker->socket, &run.attempt);
	return (struct probe_cost){.thread_seconds = run.probe.paused + run.probe.stops * UNSEEN_STOP_COST,
				   .steadiness = run.subject ? tactics_steadiness(&run.subject->tactics) : 0,
				   .rest = run.attempt.outcome > ATTEMPT_MISSED ? REST_AFTER_OBSTACLE : 0};
}
