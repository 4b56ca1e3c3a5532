/*
 * The window from a function's entry to its return. A breakpoint's sample costs a fraction of a timer's, and comes
 * where it is wanted, so this times calls that are over before any timer could fire.
 */
#include "collectors/replay/helper/gathering.h"

static bool has_worked_enough(void *context, uint64_t instructions)
{
	(void)instructions;
	gathering_watch_written_lines(context);
	return gathering_has_worked(context, LONG_PAUSE);
}

static void start_over(void *context)
{
	struct gathering *gathering = context;

	memory_model_begin_window(gathering->thread->memory);
}

static bool go_to_next_return(struct gathering *gathering, struct probe *probe)
{
	struct thread_id id = gathering->thread->id;
	uint64_t caller = gathering->worker->architecture->return_address(id.pid, &probe->state);

	gathering->at_entry = probe->state;
	return caller &&
	       probe_go_on(probe, (struct timer_request){id.tid, WAKE_READER, .address = caller, .hits_to_pass = 1,
							 .early_address = gathering->aim.entry}) &&
	       probe->state.rip == caller;
}

/* No sample holds the vector registers. The call before, mostly from the same place, had the likeliest. */
static bool replay(struct gathering *gathering, const struct machine_state *end)
{
	struct worker *worker = gathering->worker;
	const struct look_back *back = &worker->back;

	gathering->at_entry = look_back_state(back, 0, &gathering->at_entry);
	gathering->state = &gathering->at_entry;
	gathering->pages = page_copies_looking_back(&worker->copies, back->stacks[0], (struct stack_copy){0});
	gathering->place = code_places_obtain(&gathering->thread->places, gathering->aim.address);
	gathering->is_traced = gathering->is_described = true;
	gathering_begin_work(gathering);
	gathering_interpret(
		gathering,
		(struct window){.start = gathering->state,
				.end = end,
				.is_from_a_sample = true,
				.instruction_limit = gathering_most_instructions(gathering, back->ages[0].seconds),
				.cannot_repeat = true,
				.pages = gathering->pages,
				.accesses = memory_model_begin_window(gathering->thread->memory),
				.is_out_of_time = has_worked_enough,
				.start_over = start_over},
		&gathering->trace);
	return gathering->trace.outcome == WINDOW_VERIFIED && gathering->trace.total.instructions;
}

/* In a recursion, an outer call returns to the same address. */
static bool is_its_own_return(const struct look_back *back, const struct machine_state *end)
{
	return end->gpr[GPR_RSP] == back->points[0].gpr[GPR_RSP] + sizeof(uint64_t);
}

/* Whose samples need only a part of it to be interpreted. */
static bool is_long_enough_for_a_timer(struct duration call)
{
	return call.seconds > (1 + EARLY_SAMPLES) * SHORTEST_TIMER_PERIOD;
}

static bool was_slowed(const struct window_result *call, uint64_t entry, uint64_t caller)
{
	for (const struct executed_block *block = call->blocks; block < call->blocks + call->block_count; block++)
		if (block->work.instructions >= LEAST_PART * call->total.instructions &&
		    (breakpoint_slows(entry, block->address, block->size) ||
		     breakpoint_slows(caller, block->address, block->size)))
			return true;
	return false;
}

void whole_call_gather(struct gathering *gathering, struct probe *probe)
{
	struct worker *worker = gathering->worker;
	struct look_back *back = &worker->back;

	if (!go_to_next_return(gathering, probe))
		return;
	gathering_begin_stop(gathering, probe);
	gathering->stretch.context = python_frames_key(&gathering->thread->python);
	look_back_to_entry(back, &probe->samples, worker->architecture, &worker->calibration);
	if (!back->count || !is_its_own_return(back, &probe->state) || worker->copies.late_reads ||
	    is_long_enough_for_a_timer(back->ages[0]) || !replay(gathering, &probe->state))
		return;
	gathering->is_sound = true;
	gathering->outcome = ATTEMPT_UNTIMED;
	gathering->stretch.time = back->times[0];
	memory_model_end_window(gathering->thread->memory, gathering->resident_bytes);
	gathering_describe(gathering, &gathering->trace);
	/* On memory that it has changed, a call may find less to do, and still return with the same registers. */
	if (gathering_fits_the_models(gathering, back->ages[0].seconds) &&
	    !was_slowed(&gathering->trace, gathering->aim.entry, probe->state.rip))
		gathering_set_time(gathering, STRETCH_WINDOW, gathering->trace.total.instructions, back->ages[0]);
}
