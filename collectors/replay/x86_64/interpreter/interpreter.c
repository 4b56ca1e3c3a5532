#include "collectors/replay/x86_64/interpreter/assist.h"
#include "collectors/replay/x86_64/interpreter/counts.h"
#include "collectors/replay/x86_64/interpreter/match.h"
#include "collectors/replay/x86_64/interpreter/skipping.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_ATTEMPTS 4
/* More than a TLB holds. Each costs microseconds to read, which skipping can spare once the stream has ended. */
#define STREAMED_PAGES 2048
#define STRING_BYTES_PER_INSTRUCTION 32
/* Leaving the sandbox takes as long as hundreds of instructions, so exits have a limit of their own. */
#define INSTRUCTIONS_PER_EXIT 32
#define FREE_EXITS 16384
/* A slowly repeating state shows only far beyond a match. Some windows are checked that far, and all after a find. */
#define AUDIT_EVERY 64
#define FIRST_AUDIT_GAP 4
/* Auditing a dear window takes seconds of the budget, so the audit waits for a suspiciously early match. */
#define EARLY_SHARE_OF_LIMIT 0.125
#define CAREFUL_WINDOWS 32
#define LONGEST_BACKOFF 63 /* windows */
#define KEEP_GOING WINDOW_OUTCOME_COUNT

/* Something that keeps being in vain is left out for twice as long each time. */
struct backoff {
	unsigned length, left;
};

struct interpreter {
	struct sandbox *sandbox;
	struct pages pages;
	struct code_cache cache;
	struct stream stream;
	struct counts counts;
	uint64_t windows_matched, next_audit, careful_until[CARE_FOR_ALL + 1];
	struct backoff from_skipping, from_retrying;
	unsigned time_registers; /* those in which the code seems to keep readings of a clock */
};

struct attempt {
	struct interpreter *interpreter;
	const struct window *window;
	struct window_result *result;
	struct match match;
	struct assist assist; /* the latest, which is often the next too */
	struct waypoint_passage waypoints[MAX_WAYPOINTS];
	uint64_t exits, string_bytes;
};

struct interpreter *interpreter_create(void)
{
	struct interpreter *interpreter = allocate(sizeof(*interpreter));

	interpreter->sandbox = sandbox_obtain();
	pages_init(&interpreter->pages, interpreter->sandbox);
	if (interpreter->sandbox && code_cache_init(&interpreter->cache, interpreter->sandbox, &interpreter->pages))
		return interpreter;
	free(interpreter);
	return NULL;
}

void interpreter_destroy(struct interpreter *interpreter)
{
	if (!interpreter)
		return;
	counts_deinit(&interpreter->counts);
	code_cache_deinit(&interpreter->cache);
	pages_deinit(&interpreter->pages);
	free(interpreter);
}

size_t interpreter_block_count(const struct interpreter *interpreter)
{
	return interpreter->cache.blocks.count;
}

static uint64_t progress(const struct attempt *attempt)
{
	return attempt->interpreter->sandbox->instructions + attempt->string_bytes / STRING_BYTES_PER_INSTRUCTION;
}

static bool may_go_on(const struct attempt *attempt)
{
	if (attempt->window->is_out_of_time && attempt->window->is_out_of_time(attempt->window->context))
		return false;
	return progress(attempt) < attempt->match.horizon &&
	       attempt->interpreter->pages.count < attempt->match.page_horizon &&
	       attempt->exits + attempt->match.comparison.pages_compared <
		       FREE_EXITS + attempt->window->instruction_limit / INSTRUCTIONS_PER_EXIT;
}

static struct block *block_of(const struct attempt *attempt, const struct exit_record *exit)
{
	return attempt->interpreter->cache.blocks.items[exit->block];
}

static void consider_end(struct attempt *attempt, const struct exit_record *exit)
{
	struct interpreter *interpreter = attempt->interpreter;

	if (!match_consider(&attempt->match, progress(attempt)))
		return;
	if (!attempt->match.best.wrong)
		stream_close(&interpreter->stream);
	counts_take(&interpreter->counts, &interpreter->cache, block_of(attempt, exit), exit->address, attempt->result);
	memcpy(attempt->result->waypoints, attempt->waypoints, sizeof(attempt->waypoints));
}

static void pass_waypoint(struct attempt *attempt, const struct exit_record *exit)
{
	struct sandbox *sandbox = attempt->interpreter->sandbox;
	struct waypoint_passage *passage = &attempt->waypoints[exit->detail - 1];
	const struct block *block = block_of(attempt, exit);

	if (passage->passes == 0)
		passage->instructions =
			sandbox->instructions - block->instruction_count + block_position(block, exit->address);
	else
		sandbox->watched[exit->detail][GPR_RSP] ^= UINT64_C(1) << 63; /* so that it fires no more */
	passage->passes = MIN(passage->passes + 1, 2);
}

static void note_clock(struct attempt *attempt)
{
	struct interpreter *interpreter = attempt->interpreter;

	if (!attempt->match.tolerance)
		watch_waypoints(&interpreter->cache, attempt->window, interpreter->time_registers);
	match_tolerate(&attempt->match);
}

static enum window_outcome run_assist(struct attempt *attempt, const struct exit_record *exit)
{
	struct interpreter *interpreter = attempt->interpreter;
	const struct machine_state *end = attempt->window->end;
	struct assist *assist = &attempt->assist;
	enum assist_result result;

	if (assist->block != block_of(attempt, exit)) {
		assist->block = block_of(attempt, exit);
		instruction_decode(&assist->instruction, assist->block->bytes, assist->block->size);
	}
	assist->pause_at_count = end->rip == exit->address ? end->gpr[GPR_RCX] : 0;
	stream_flush(&interpreter->stream);
	/* No watch sees a moment in the middle of a repeated instruction. */
	for (size_t i = 0; i < MIN(attempt->window->waypoint_count, MAX_WAYPOINTS); i++)
		if (attempt->window->waypoints[i].rip == exit->address && !attempt->waypoints[i].passes)
			attempt->waypoints[i].passes = 2;
	do {
		assist->bytes_moved = 0;
		result = assist_step(assist);
		attempt->string_bytes += MAX(assist->bytes_moved, STRING_BYTES_PER_INSTRUCTION);
		/* The window may have ended in the middle of a repeated instruction. */
		if (result == ASSIST_UNFINISHED && interpreter->sandbox->gpr[GPR_RCX] == assist->pause_at_count)
			consider_end(attempt, exit);
	} while (result == ASSIST_UNFINISHED && may_go_on(attempt));
	if (result == ASSIST_UNPREDICTABLE)
		note_clock(attempt);
	return result == ASSIST_MISSING_PAGE ? WINDOW_MISSING_PAGE : KEEP_GOING;
}

static enum window_outcome open_pages(struct attempt *attempt, const struct exit_record *exit)
{
	struct interpreter *interpreter = attempt->interpreter;
	uint64_t first = *interpreter->sandbox->trace_top, last = first + exit->size - 1;
	bool opened =
		pages_open(&interpreter->pages, first, exit->detail, exit->address) &&
		(PAGE_OF(last) == PAGE_OF(first) || pages_open(&interpreter->pages, last, exit->detail, exit->address));

	if (interpreter->pages.has_clock_data)
		note_clock(attempt);
	return opened ? KEEP_GOING : WINDOW_MISSING_PAGE;
}

static enum window_outcome continue_in(struct sandbox *sandbox, const struct block *block)
{
	if (!block)
		return WINDOW_MISSING_PAGE;
	sandbox->resume = block->head->entry;
	return KEEP_GOING;
}

static enum window_outcome handle_exit(struct attempt *attempt, const struct exit_record *exit)
{
	struct interpreter *interpreter = attempt->interpreter;
	struct sandbox *sandbox = interpreter->sandbox;

	sandbox->resume = exit->resume;
	attempt->result->address = exit->address;
	attempt->exits += exit->reason != EXIT_LINK && exit->reason != EXIT_TRACE_FULL;
	switch ((enum exit_reason)exit->reason) {
	case EXIT_PAGE:
		return open_pages(attempt, exit);
	case EXIT_TRACE_FULL:
		(interpreter->pages.count > STREAMED_PAGES ? stream_close : stream_flush)(&interpreter->stream);
		return KEEP_GOING;
	case EXIT_LOOP:
		find_loop(&interpreter->cache, block_of(attempt, exit));
		return KEEP_GOING;
	case EXIT_LINK:
		return continue_in(sandbox, code_cache_link(&interpreter->cache, exit));
	case EXIT_INDIRECT:
		return code_cache_add_indirect(&interpreter->cache, sandbox->address_register) ? KEEP_GOING
											       : WINDOW_MISSING_PAGE;
	case EXIT_WATCH:
		(exit->detail ? pass_waypoint : consider_end)(attempt, exit);
		return KEEP_GOING;
	case EXIT_ASSIST:
		return run_assist(attempt, exit);
	case EXIT_STOP:
		return exit->detail;
	case EXIT_FAULT:
		break;
	}
	attempt->result->address = code_cache_origin(&interpreter->cache, sandbox->fault_address);
	return WINDOW_FAULT;
}

/* Makes the sandbox come back at about the horizon. An item of the trace stands for a few instructions. */
static void set_limits(const struct attempt *attempt)
{
	struct sandbox *sandbox = attempt->interpreter->sandbox;
	uint64_t remaining = attempt->match.horizon - MIN(attempt->match.horizon, progress(attempt));

	sandbox->trace_floor = sandbox->trace + COUNT_OF(sandbox->trace) - MIN(TRACE_ITEMS, remaining / 4 + 64);
	bool skipping =
		attempt->window->may_skip && !attempt->interpreter->stream.sink.consume && !attempt->match.tolerance;
	sandbox->skip_limit = skipping ? sandbox->instructions + remaining : 0;
}

static enum window_outcome replay(struct attempt *attempt)
{
	struct interpreter *interpreter = attempt->interpreter;
	struct code_cache *cache = &interpreter->cache;
	enum window_outcome outcome =
		continue_in(interpreter->sandbox, code_cache_obtain(cache, attempt->window->start->rip));

	while (outcome == KEEP_GOING) {
		if (!may_go_on(attempt) || cache->overflowed)
			return WINDOW_LIMIT;
		set_limits(attempt);
		outcome = handle_exit(attempt, sandbox_run(interpreter->sandbox, &cache->gates));
	}
	return outcome;
}

/* The progress below which a match is audited. */
static uint64_t choose_audit(const struct interpreter *interpreter, const struct window *window)
{
	if (interpreter->windows_matched < interpreter->next_audit)
		return 0;
	return window->is_dear ? EARLY_SHARE_OF_LIMIT * window->instruction_limit : window->instruction_limit;
}

static enum care choose_care(const struct interpreter *interpreter)
{
	uint64_t number = interpreter->windows_matched;

	if (number < interpreter->careful_until[CARE_FOR_ALL])
		return CARE_FOR_ALL;
	return number < interpreter->careful_until[CARE_FOR_INEXACT] ? CARE_FOR_INEXACT : CARE_FOR_DOUBTFUL;
}

static void learn_from(struct interpreter *interpreter, const struct match *match)
{
	uint64_t number = interpreter->windows_matched;

	if (match->was_audited)
		interpreter->next_audit = number + MIN(AUDIT_EVERY, MAX(FIRST_AUDIT_GAP, 3 * number));
	interpreter->windows_matched += match->has_best;
	interpreter->careful_until[match->needed_care] = interpreter->windows_matched + CAREFUL_WINDOWS;
}

/* A register that was ahead at the end may have hidden a waypoint. Those left must still single out one moment. */
static void learn_time_registers(struct interpreter *interpreter, const struct attempt *attempt)
{
	const struct difference *best = &attempt->match.best;
	unsigned ignored = interpreter->time_registers;
	bool ignored_a_counter = ignored & best->wrong_registers & ~best->registers_ahead;

	for (size_t i = 0; i < MIN(attempt->window->waypoint_count, MAX_WAYPOINTS); i++) {
		struct waypoint_passage *passage = &attempt->result->waypoints[i];

		if (!passage->passes) {
			interpreter->time_registers |= best->registers_ahead;
		} else if (ignored_a_counter || (ignored && passage->passes > 1)) {
			passage->passes = 0;
			interpreter->time_registers = 0;
		}
	}
}

static void back_off(struct backoff *backoff)
{
	backoff->left = backoff->length;
	backoff->length = MIN(2 * backoff->length + 1, LONGEST_BACKOFF);
}

static bool is_backing_off(struct backoff *backoff)
{
	bool waiting = backoff->left;

	backoff->left -= waiting;
	return waiting;
}

static bool passed_its_waypoints(const struct window *window, const struct window_result *result)
{
	for (size_t i = 0; i < MIN(window->waypoint_count, MAX_WAYPOINTS); i++)
		if (!result->waypoints[i].passes)
			return false;
	return true;
}

/* False if the outcome means nothing, because the cache held old code or was full. */
static bool attempt_window(struct interpreter *interpreter, const struct window *window, struct window_result *result)
{
	struct attempt attempt = {.interpreter = interpreter,
				  .window = window,
				  .result = result,
				  .assist = {&interpreter->pages, &interpreter->stream}};
	struct code_cache *cache = &interpreter->cache;

	*result = (struct window_result){.address = window->start->rip, .interpreted = result->interpreted};
	sandbox_load(interpreter->sandbox, window->start);
	stream_open(&interpreter->stream, cache, window->accesses);
	code_cache_begin_attempt(cache);
	match_begin(&attempt.match, cache, window, choose_care(interpreter), choose_audit(interpreter, window));
	watch_waypoints(cache, window, 0);

	result->outcome = match_outcome(&attempt.match, replay(&attempt));
	result->exact = match_is_exact(&attempt.match);
	result->interpreted += progress(&attempt) - interpreter->sandbox->skipped;
	stream_close(&interpreter->stream);
	code_cache_end_attempt(cache);
	bool valid = !(window->end->rip && code_cache_drop_stale(cache)) && !cache->overflowed;
	if (valid)
		learn_from(interpreter, &attempt.match);
	if (valid && result->outcome == WINDOW_VERIFIED && attempt.match.tolerance)
		learn_time_registers(interpreter, &attempt);
	pages_list_touched(&interpreter->pages);
	pages_clear(&interpreter->pages);
	return valid;
}

/* Only the first attempt feeds the access stream. */
static void run_on_current_code(struct interpreter *interpreter, struct window *window, struct window_result *result)
{
	bool valid = false;

	for (unsigned i = 0; !valid && i < (window->pages.lend ? 1 : MAX_ATTEMPTS); i++) {
		/* Old code keeps turning up after an exec, so the last attempt starts afresh. */
		if (interpreter->cache.overflowed || i == MAX_ATTEMPTS - 1)
			code_cache_flush(&interpreter->cache);
		valid = attempt_window(interpreter, window, result);
		window->accesses = (struct access_sink){0};
	}
	if (!valid)
		result->outcome = WINDOW_UNSUPPORTED;
}

/* Where what skipping left stale may have mattered, the window is run again in full. */
static void run_with_skipping(struct interpreter *interpreter, struct window *window, struct window_result *result)
{
	run_on_current_code(interpreter, window, result);
	if (!interpreter->sandbox->skipped)
		return;
	bool verified = result->outcome == WINDOW_VERIFIED;
	if (verified && passed_its_waypoints(window, result) && !numbers_may_have_steered(result)) {
		interpreter->from_skipping.length = 0;
		return;
	}
	/* At a barrier, another thread decides which system call this one makes. */
	bool met_a_barrier = result->outcome == WINDOW_SYSTEM_CALL && window->ends_at_system_call &&
			     !numbers_may_have_misled(&interpreter->cache);
	if (met_a_barrier || (!verified && is_backing_off(&interpreter->from_retrying)))
		return;
	window->may_skip = false;
	run_on_current_code(interpreter, window, result);
	if (result->outcome == WINDOW_VERIFIED)
		interpreter->from_retrying.length = 0;
	back_off(result->outcome == WINDOW_VERIFIED ? &interpreter->from_skipping : &interpreter->from_retrying);
}

void interpreter_run(struct interpreter *interpreter, const struct window *window, struct window_result *result)
{
	struct window own = *window;

	interpreter->pages.source = &window->pages;
	result->interpreted = 0;
	own.may_skip = window->may_skip && !window->pages.lend && !is_backing_off(&interpreter->from_skipping);
	sandbox_catch_faults(&interpreter->cache.gates);
	run_with_skipping(interpreter, &own, result);
	sandbox_release_faults();
	if (result->outcome == WINDOW_VERIFIED)
		result->address = window->end->rip;
	else
		*result = (struct window_result){
			.outcome = result->outcome, .address = result->address, .interpreted = result->interpreted};
	result->pages = interpreter->pages.touched.items;
	result->page_count = interpreter->pages.touched.count;
}
