/* Interpreting ahead from a stop. Nothing has to match, but memory must be as the thread would find it. */
#include "base/clock.h"
#include "collectors/replay/helper/gathering.h"

#define LONGEST_TRACE 1e6 /* instructions */
#define LOOKS_IN_A_TRACE 20
/* Iterations change as a loop goes on, so a trace should cover this much of the distance that it measures. */
#define SHARE_OF_DISTANCE 0.25
/* Output goes to new pages. More than these mean tables or a heap, which have moved on by the time they are read. */
#define MOST_LATE_WRITES 24

static void on_sighting(void *context, const struct sighting *sighting)
{
	struct gathering *gathering = context;
	struct look_back *back = &gathering->worker->back;

	induction_note(&back->inductions[sighting->checkpoint], sighting);
	struct speed speed = look_back_speed(back, sighting->instructions, gathering->stretch.clock_hz);

	gathering->is_contradicted = speed.is_contradicted;
	if (speed_is_credible(&speed, tries_mostly_fail(&gathering->place->consistency))) {
		gathering->speed = speed;
		gathering->speed_at = sighting->instructions;
	} else if (speed.is_contradicted || gathering->speed.agreeing & 1U << sighting->checkpoint) {
		gathering->speed = (struct speed){0};
	}
}

static bool has_left_the_loop(const struct gathering *gathering, uint64_t instructions)
{
	return gathering->speed.agreeing && gathering->speed_at < LEAST_SHARE_IN_SIGHT * instructions;
}

static bool wants_to_go_far(const struct gathering *gathering)
{
	return gathering->reach == TRACE_FAR ||
	       (gathering->reach == TRACE_WHILE_PROMISING && look_back_is_promising(&gathering->worker->back));
}

static bool has_gone_far_enough(void *context, uint64_t instructions)
{
	struct gathering *gathering = context;
	const struct speed *speed = &gathering->speed;
	bool has_speed =
		speed->agreeing && (speed->error < NARROW_DISTANCE || has_left_the_loop(gathering, instructions));

	gathering_watch_written_lines(gathering);
	if (has_speed && instructions > SHARE_OF_DISTANCE * speed->instructions &&
	    !memory_model_wants_more(gathering->thread->memory))
		return true;
	bool goes_far = speed->agreeing ? !has_speed : wants_to_go_far(gathering);

	return gathering->worker->copies.late_writes > MOST_LATE_WRITES ||
	       gathering_has_worked(gathering, goes_far ? LONGEST_WORK : BRIEF_WORK);
}

static struct recent *lengths_of_its_like(const struct gathering *gathering)
{
	return gathering->reach == TRACE_FAR ? &gathering->thread->far_lengths : &gathering->thread->brief_lengths;
}

static void start_over(void *context)
{
	struct gathering *gathering = context;
	struct probed_thread *thread = gathering->thread;
	struct worker *worker = gathering->worker;

	gathering->speed = (struct speed){0};
	gathering->is_contradicted = false;
	worker->copies.late_writes = 0;
	for (unsigned i = 0; i < worker->back.count; i++)
		worker->back.inductions[i].sightings = 0;
	memory_model_begin_window(thread->memory);
	progress_follow(&thread->progress, &gathering->at_stop, &worker->words);
	/* Traces grow as their code is translated, and a slow counter must have moved by the first few looks. */
	worker->words.spacing = recent_quantile(lengths_of_its_like(gathering), 0.75) / LOOKS_IN_A_TRACE;
	gathering_begin_work(gathering);
}

/* Its clock stands still, or a word that holds a time would pass for a counter. */
static struct window window_ahead(struct gathering *gathering, uint64_t length)
{
	return (struct window){.start = gathering->state,
			       .instruction_limit = length,
			       .start_time = gathering->stopped_at,
			       .pages = gathering->pages};
}

static void learn(struct gathering *gathering)
{
	struct probed_thread *thread = gathering->thread;

	if (gathering->is_contradicted || __builtin_popcount(gathering->speed.agreeing) > 1)
		tries_note(&gathering->place->consistency, !gathering->is_contradicted);
	if (gathering->speed.agreeing)
		gathering->place->needs_two_stops = false;
	if (gathering->reach != TRACE_BRIEFLY && (gathering->speed.agreeing || wants_to_go_far(gathering)))
		tries_note(&gathering->place->long_traces, gathering->speed.agreeing);
	code_place_note_trace(gathering->place, gathering->trace.total.instructions,
			      gathering->trace.outcome == WINDOW_SYSTEM_CALL);
	used_pages_note(&thread->used, &gathering->trace);
	if (!gathering->speed.agreeing)
		recent_add(lengths_of_its_like(gathering), gathering->trace.interpreted);
}

/* The program's counters need long traces, both to be found and to be followed, in code that nothing else has timed. */
static void choose_reach(struct gathering *gathering)
{
	struct code_place *place = gathering->place;
	bool has_a_counter = gathering->is_pacing && progress_has_a_counter(&gathering->thread->progress);

	if (gathering->aim.address)
		gathering->reach = gathering->worker->back.count ? TRACE_WHILE_PROMISING : TRACE_BRIEFLY;
	else if (!place->rate && (has_a_counter || !gathering->may_replay_window))
		gathering->reach = TRACE_FAR;
	else
		gathering->reach =
			tries_is_due(&place->long_traces, FINDS_A_SPEED) ? TRACE_WHILE_PROMISING : TRACE_BRIEFLY;
}

/* Two stops show what the samples cannot: a count of polls that is kept in memory. */
static void time_a_wait(struct gathering *gathering)
{
	struct worker *worker = gathering->worker;
	double traced = gathering->trace.total.instructions;

	if (!gathering->aim.is_a_wait || gathering->speed.agreeing || !worker->back.count ||
	    !induction_stayed_in_sight(worker->back.inductions, traced))
		return;
	struct distance distance = progress_distance(&gathering->thread->progress, &gathering->earlier,
						     &gathering->at_stop, &worker->words, traced);

	if (distance.error < WIDEST_ERROR / 2 &&
	    distance.instructions < gathering_most_instructions(gathering, worker->back.ages[0].seconds)) {
		gathering->speed = speed_from_distances(&distance, worker->back.ages, 1);
		gathering->speed_at = gathering->trace.total.instructions;
	}
}

void trace_gather(struct gathering *gathering)
{
	struct worker *worker = gathering->worker;
	struct window window = window_ahead(gathering, LONGEST_TRACE);

	choose_reach(gathering);
	window.accesses = memory_model_begin_window(gathering->thread->memory);
	window.words = &worker->words;
	window.checkpoints = worker->back.checkpoints;
	window.checkpoint_count = worker->back.count;
	window.on_sighting = on_sighting;
	window.is_out_of_time = has_gone_far_enough;
	window.start_over = start_over;
	start_over(gathering);
	gathering_interpret(gathering, window, &gathering->trace);
	time_a_wait(gathering);
	learn(gathering);
	/* The speed is only that of the loop, so the trace must end with it. */
	if (has_left_the_loop(gathering, gathering->trace.total.instructions))
		gathering_interpret(gathering, window_ahead(gathering, gathering->speed_at), &gathering->trace);
}

static bool is_sound(const struct gathering *gathering)
{
	struct worker *worker = gathering->worker;
	enum window_outcome outcome = gathering->trace.outcome;
	bool went_astray = worker->copies.late_reads && outcome != WINDOW_LIMIT && outcome != WINDOW_SYSTEM_CALL;

	return worker->architecture->check_trace(gathering->program->interpreter, gathering->pages) && !went_astray &&
	       gathering->trace.total.instructions;
}

static void compare_counters(struct gathering *gathering)
{
	if (!is_well_timed(gathering->between_readings) || !gathering->trace.followed_words)
		return;
	progress_compare(&gathering->thread->progress, &gathering->earlier, &gathering->at_stop,
			 gathering->between_readings.seconds, &gathering->worker->words,
			 gathering->trace.total.instructions, &gathering->stretch);
	gathering->stretch.kind = STRETCH_PACED;
	if (gathering->stretch.move_count)
		gathering->outcome = ATTEMPT_PACED;
}

void trace_describe(struct gathering *gathering)
{
	gathering->is_described = true;
	gathering->is_sound = is_sound(gathering);
	if (gathering->is_sound) {
		gathering->outcome =
			gathering->trace.outcome == WINDOW_UNSUPPORTED ? ATTEMPT_UNSUPPORTED : ATTEMPT_UNTIMED;
		compare_counters(gathering);
		memory_model_end_window(gathering->thread->memory, gathering->resident_bytes);
		gathering_describe(gathering, &gathering->trace);
		if (gathering->speed.agreeing)
			trace_time_by_induction(gathering);
	}
	if (!gathering->speed.agreeing)
		progress_learn(&gathering->thread->progress, &gathering->worker->words);
}
