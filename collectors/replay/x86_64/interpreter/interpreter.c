#include "collectors/replay/x86_64/interpreter/interpreter.h"

#include "base/clock.h"
#include "collectors/replay/x86_64/interpreter/assist.h"
#include "collectors/replay/x86_64/interpreter/counts.h"
#include "collectors/replay/x86_64/interpreter/growth.h"
#include "collectors/replay/x86_64/interpreter/match.h"
#include "collectors/replay/x86_64/interpreter/sightings.h"
#include "collectors/replay/x86_64/interpreter/translator/skipping.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <x86intrin.h>

#define MAX_ATTEMPTS 4
/* Any solver tests for convergence now and then, and compilers park numbers in integer registers. */
#define HARMLESS_STEERING 0.002
#define STEERING_AT_ONCE 8
#define LOOKS_BEFORE_FINDING_WORDS 4
#define FEWEST_TRACE_ITEMS 8 /* between two exits */
#define KEEP_GOING WINDOW_OUTCOME_COUNT

struct moment {
	double time;
	uint64_t ticks;
};

struct interpreter {
	struct moment created;
	struct sandbox *sandbox;
	struct pages pages;
	struct code_cache cache;
	struct stream stream;
	struct counts counts;
};

struct attempt {
	struct interpreter *interpreter;
	const struct window *window;
	struct window_result *result;
	struct match match;
	struct sightings sightings;
	struct assist assist; /* the latest, which is often the next too */
	uint64_t string_bytes;
	uint64_t next_look; /* the progress at which to look at the followed words */
};

static struct moment this_moment(void)
{
	return (struct moment){clock_now(), __rdtsc()};
}

struct interpreter *interpreter_create(void)
{
	struct interpreter *interpreter = allocate(sizeof(*interpreter));

	interpreter->created = this_moment();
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
	return attempt->interpreter->sandbox->instructions + attempt->string_bytes / LINE_SIZE;
}

static bool is_out_of_time(const struct attempt *attempt)
{
	const struct window *window = attempt->window;

	return window->is_out_of_time &&
	       window->is_out_of_time(window->context, attempt->interpreter->sandbox->instructions);
}

static bool guesses_have_steered(const struct sandbox *sandbox, unsigned allowance)
{
	return sandbox->has_guessed && sandbox->steered > allowance + HARMLESS_STEERING * sandbox->instructions;
}

static bool may_go_on(const struct attempt *attempt)
{
	return progress(attempt) < match_horizon(&attempt->match) && !is_out_of_time(attempt) &&
	       !guesses_have_steered(attempt->interpreter->sandbox, STEERING_AT_ONCE) &&
	       !attempt->interpreter->stream.red_zone.holds_a_counter;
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
	counts_take(&interpreter->counts, &interpreter->cache, block_of(attempt, exit), exit->address, attempt->result);
	attempt->result->passed_waypoint = attempt->match.has_passed_waypoint;
	attempt->result->before_waypoint = attempt->match.before_waypoint;
}

static void handle_watch(struct attempt *attempt, const struct exit_record *exit)
{
	const struct block *block = block_of(attempt, exit);
	uint64_t before = attempt->interpreter->sandbox->instructions - block->instruction_count +
			  block_position(block, exit->address);

	if (!attempt->window->end)
		sightings_report(&attempt->sightings, exit->detail, before);
	else if (exit->detail == WATCH_WAYPOINT)
		match_pass_waypoint(&attempt->match, before);
	else
		consider_end(attempt, exit);
}

/* With the real clock, code would find its deadlines passed and its timers due. */
static uint64_t ticks_at(const struct interpreter *interpreter, double time)
{
	struct moment then = interpreter->created, now = this_moment();

	return now.ticks + (int64_t)((time - now.time) * (now.ticks - then.ticks) / (now.time - then.time));
}

/* The real thread read another value. That spoils a window, but a trace has nothing to match. */
static enum window_outcome after_unpredictable_read(const struct attempt *attempt)
{
	return attempt->window->end ? WINDOW_UNPREDICTABLE : KEEP_GOING;
}

static enum window_outcome run_assist(struct attempt *attempt, const struct exit_record *exit)
{
	struct interpreter *interpreter = attempt->interpreter;
	const struct machine_state *end = attempt->window->end;
	const struct waypoint *waypoint = attempt->window->waypoint;
	struct assist *assist = &attempt->assist;
	enum assist_result result;

	if (assist->block != block_of(attempt, exit)) {
		assist->block = block_of(attempt, exit);
		instruction_decode(&assist->instruction, assist->block->bytes, assist->block->size);
	}
	assist->pause_at_count = end && end->rip == exit->address ? end->gpr[GPR_RCX] : 0;
	stream_flush(&interpreter->stream);
	/* No watch sees a moment in the middle of a repeated instruction. */
	if (waypoint && waypoint->rip == exit->address)
		match_pass_waypoint(&attempt->match, interpreter->sandbox->instructions);
	do {
		assist->bytes_moved = 0;
		result = assist_step(assist);
		attempt->string_bytes += MAX(assist->bytes_moved, LINE_SIZE);
		/* The window may have ended in the middle of a repeated instruction. */
		if (result == ASSIST_UNFINISHED && interpreter->sandbox->gpr[GPR_RCX] == assist->pause_at_count)
			consider_end(attempt, exit);
	} while (result == ASSIST_UNFINISHED && may_go_on(attempt));
	if (result == ASSIST_UNPREDICTABLE)
		return after_unpredictable_read(attempt);
	if (result == ASSIST_UNFINISHED)
		return WINDOW_LIMIT;
	return result == ASSIST_MISSING_PAGE ? WINDOW_MISSING_PAGE : KEEP_GOING;
}

static enum window_outcome open_pages(struct attempt *attempt, const struct exit_record *exit)
{
	struct interpreter *interpreter = attempt->interpreter;
	uint64_t first = *interpreter->sandbox->trace_top, last = first + exit->size - 1;
	bool opened =
		pages_open(&interpreter->pages, first, exit->detail, exit->address) &&
		(PAGE_OF(last) == PAGE_OF(first) || pages_open(&interpreter->pages, last, exit->detail, exit->address));

	if (!opened)
		return WINDOW_MISSING_PAGE;
	return interpreter->pages.has_clock_data ? after_unpredictable_read(attempt) : KEEP_GOING;
}

/* With no exit, it is to the start. */
static enum window_outcome translate(struct attempt *attempt, const struct exit_record *exit)
{
	struct code_cache *cache = &attempt->interpreter->cache;
	const struct block *block = NULL;
	double began = clock_now();
	bool is_missing = false;

	if (!exit || exit->reason == EXIT_LINK) {
		block = exit ? code_cache_link(cache, exit) : code_cache_obtain(cache, attempt->window->start->rip);
		is_missing = !block;
	} else if (exit->reason == EXIT_INDIRECT) {
		is_missing = !code_cache_add_indirect(cache, cache->sandbox->address_register);
	} else {
		find_loop(cache, block_of(attempt, exit));
	}
	if (block)
		cache->sandbox->resume = block->head->entry;
	if (attempt->window->translating)
		*attempt->window->translating += clock_now() - began;
	return is_missing ? WINDOW_MISSING_PAGE : KEEP_GOING;
}

static enum window_outcome handle_exit(struct attempt *attempt, const struct exit_record *exit)
{
	struct interpreter *interpreter = attempt->interpreter;
	struct sandbox *sandbox = interpreter->sandbox;

	sandbox->resume = exit->resume;
	switch ((enum exit_reason)exit->reason) {
	case EXIT_PAGE:
		return open_pages(attempt, exit);
	case EXIT_TRACE_FULL:
		(interpreter->pages.pool_used > STREAMED_PAGES ? stream_close : stream_flush)(&interpreter->stream);
		return KEEP_GOING;
	case EXIT_LOOP:
	case EXIT_LINK:
	case EXIT_INDIRECT:
		return translate(attempt, exit);
	case EXIT_WATCH:
		handle_watch(attempt, exit);
		return KEEP_GOING;
	case EXIT_ASSIST:
		return run_assist(attempt, exit);
	case EXIT_STOP:
		return exit->detail;
	case EXIT_FAULT:
		break;
	}
	return WINDOW_FAULT;
}

static uint64_t distance_to(const struct attempt *attempt, uint64_t goal)
{
	return goal - MIN(goal, progress(attempt));
}

/* Makes the sandbox come back at about the horizon, or when a sighting or a look at the words is due. */
static void set_limits(struct attempt *attempt)
{
	struct sandbox *sandbox = attempt->interpreter->sandbox;
	const struct stream *stream = &attempt->interpreter->stream;
	bool is_streaming = stream->sink.consume;
	uint64_t to_sighting = sightings_watch(&attempt->sightings);
	uint64_t to_skip = MIN(distance_to(attempt, match_horizon(&attempt->match)), to_sighting);
	/* Translated code counts only items of the trace, and one may stand for a whole block. */
	double items_per_instruction =
		(stream_item_count(stream) + 1.0) / (sandbox->instructions - sandbox->skipped + 1);
	double items =
		MIN(to_skip, distance_to(attempt, attempt->next_look)) * items_per_instruction + FEWEST_TRACE_ITEMS;

	sandbox->trace_floor = sandbox->trace + COUNT_OF(sandbox->trace) -
			       (size_t)MIN(items, is_streaming ? STREAM_BATCH : TRACE_ITEMS);
	sandbox->skip_limit = sandbox->may_guess && !is_streaming ? sandbox->instructions + to_skip : 0;
}

static void follow_words(struct attempt *attempt)
{
	struct followed_words *words = attempt->window->words;
	struct pages *pages = &attempt->interpreter->pages;

	if (progress(attempt) < attempt->next_look)
		return;
	growth_look(words, pages);
	if (words->looks == 1 + LOOKS_BEFORE_FINDING_WORDS)
		growth_find_words(words, pages);
	pages->keeps_originals = words->looks <= LOOKS_BEFORE_FINDING_WORDS;
	attempt->next_look = progress(attempt) + MAX(words->spacing, progress(attempt) / 8);
}

static enum window_outcome replay(struct attempt *attempt)
{
	struct interpreter *interpreter = attempt->interpreter;
	struct code_cache *cache = &interpreter->cache;
	enum window_outcome outcome = translate(attempt, NULL);

	while (outcome == KEEP_GOING) {
		if (!may_go_on(attempt) || cache->overflowed)
			return WINDOW_LIMIT;
		follow_words(attempt);
		set_limits(attempt);
		outcome = handle_exit(attempt, sandbox_run(interpreter->sandbox, &cache->gates));
	}
	return outcome;
}

static bool has_calls(const struct window_result *result)
{
	for (size_t i = 0; i < result->target_count; i++)
		if (result->targets[i].calls)
			return true;
	return false;
}

/*
 * Time ran out on a look for a rival. One that went to reading pages is let off, unless it is of whole calls, which may
 * come round again. So is a match that floating-point values have singled out from its rivals.
 */
static bool was_inconclusive(const struct attempt *attempt)
{
	const struct match *match = &attempt->match;

	return match->horizon == attempt->window->instruction_limit &&
	       progress(attempt) < match_horizon(&attempt->match) &&
	       (attempt->interpreter->pages.pool_used <= STREAMED_PAGES || has_calls(attempt->result)) &&
	       !(match->comparison.data_must_match && match_is_exact(match));
}

/* False if the outcome means nothing, because the cache held old code or was full. */
static bool attempt_window(struct interpreter *interpreter, const struct window *window, struct window_result *result)
{
	struct attempt attempt = {.interpreter = interpreter,
				  .window = window,
				  .result = result,
				  .next_look = window->words ? 0 : UINT64_MAX,
				  .assist = {&interpreter->pages, &interpreter->stream,
					     .ticks = ticks_at(interpreter, window->start_time)}};
	struct code_cache *cache = &interpreter->cache;

	*result = (struct window_result){.interpreted = result->interpreted};
	interpreter->pages.keeps_originals = false;
	sandbox_load(interpreter->sandbox, window->start);
	interpreter->sandbox->may_guess = window->may_skip;
	stream_open(&interpreter->stream, cache, window);
	code_cache_begin_attempt(cache);
	match_begin(&attempt.match, cache, window);
	sightings_begin(&attempt.sightings, cache, window);

	enum window_outcome stop = replay(&attempt);
	result->outcome =
		stop == WINDOW_LIMIT && was_inconclusive(&attempt) ? stop : match_outcome(&attempt.match, stop);
	if (window->words)
		growth_look(window->words, &interpreter->pages);
	if (!window->end)
		counts_take(&interpreter->counts, cache, NULL, 0, result);
	result->followed_words = window->words;
	result->exact = match_is_exact(&attempt.match);
	result->interpreted += progress(&attempt) - interpreter->sandbox->skipped;
	stream_close(&interpreter->stream);
	if (interpreter->stream.red_zone.holds_a_counter)
		result->outcome = WINDOW_RED_ZONE;
	code_cache_end_attempt(cache);
	bool valid = !(window->end && code_cache_drop_stale(cache)) && !cache->overflowed;
	pages_list_touched(&interpreter->pages);
	pages_clear(&interpreter->pages);
	return valid;
}

static void prepare_retry(const struct window *window)
{
	if (window->start_over)
		window->start_over(window->context);
}

static void run_on_current_code(struct interpreter *interpreter, const struct window *window,
				struct window_result *result)
{
	for (unsigned i = 0; i < MAX_ATTEMPTS; i++) {
		/* Old code keeps turning up after an exec, so the last attempt starts afresh. */
		if (interpreter->cache.overflowed || i == MAX_ATTEMPTS - 1)
			code_cache_flush(&interpreter->cache);
		if (attempt_window(interpreter, window, result))
			return;
		prepare_retry(window);
	}
	*result = (struct window_result){.outcome = WINDOW_UNSUPPORTED, .interpreted = result->interpreted};
}

/* It leaves floating-point values wrong, which may have changed the path or hidden the only progress. */
static bool guessing_may_have_mattered(const struct interpreter *interpreter, const struct window *window,
				       const struct window_result *result)
{
	if (guesses_have_steered(interpreter->sandbox, 0))
		return true;
	if (!interpreter->sandbox->has_guessed || !window->end || window->is_from_a_sample ||
	    result->outcome == WINDOW_VERIFIED)
		return false;
	return result->outcome == WINDOW_REPEATS || interpreter->sandbox->steered;
}

void interpreter_run(struct interpreter *interpreter, const struct window *window, struct window_result *result)
{
	interpreter->pages.source = &window->pages;
	result->interpreted = 0;
	sandbox_catch_faults(&interpreter->cache.gates);
	run_on_current_code(interpreter, window, result);
	if (guessing_may_have_mattered(interpreter, window, result)) {
		struct window in_full = *window;

		in_full.may_skip = false;
		prepare_retry(window);
		run_on_current_code(interpreter, &in_full, result);
	}
	sandbox_release_faults();
	if (window->end && result->outcome != WINDOW_VERIFIED)
		*result = (struct window_result){.outcome = result->outcome, .interpreted = result->interpreted};
	result->pages = interpreter->pages.touched.items;
	result->page_count = interpreter->pages.touched.count;
}

bool interpreter_check_trace(struct interpreter *interpreter, struct page_source pages)
{
	interpreter->pages.source = &pages;
	bool is_current = !code_cache_drop_stale(&interpreter->cache);
	pages_clear(&interpreter->pages);
	interpreter->pages.source = NULL;
	return is_current;
}
