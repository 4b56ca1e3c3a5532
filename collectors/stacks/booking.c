#include "collectors/stacks/booking.h"

#include "collectors/stacks/own_code.h"
#include "model/python.h"

#include <math.h>
#include <stdlib.h>

/* With this many samples' worth of time, a function is all but sure to have one. */
#define SAMPLES_WHEN_HOT 5
/* Stacks that fall short of the timer's figure by more standard deviations than this did not cover all of it. */
#define CHANCE_SHORTFALL 4
#define NEGLIGIBLE_SECONDS 1e-9

/* Time that is spread over the stacks that end in one hot function, or in any minor one. */
struct stratum {
	double timer_seconds, stack_seconds;
	double shortfall; /* summed over its functions whose stacks stand for less than their time */
};

struct account {
	struct function *function;
	struct stratum own, *stratum;
	double callee_seconds, callee_squares;
	const struct sampled_stack *counted_in; /* so that recursion counts once */
};

struct books {
	const struct sampled_stacks *sampled;
	struct profile *interval;
	struct map accounts;	   /* by function */
	struct account **of_frame; /* as sampled->symbols */
	struct stratum minor;
	double sample_seconds;		    /* the mean */
	double seconds, seconds_unfollowed; /* the latter may have had callers that were not seen */
};

void sampled_stacks_deinit(struct sampled_stacks *sampled)
{
	free(sampled->stacks.items);
	free(sampled->symbols.items);
}

void sampled_stacks_count(struct sampled_stacks *sampled, double seconds)
{
	sampled->seconds += seconds;
}

/* Of the thread's stacks in this interval; or else the last. */
static struct sampled_stack *last_but_one(struct sampled_stacks *sampled, pid_t tid)
{
	for (size_t i = sampled->stacks.count - 1; i--;)
		if (sampled->stacks.items[i].tid == tid)
			return &sampled->stacks.items[i];
	return &sampled->stacks.items[sampled->stacks.count - 1];
}

void sampled_stacks_add(struct sampled_stacks *sampled, const struct unwound *unwound, double weight)
{
	if (unwound->is_put_off)
		return;
	if (sampled->from_earlier)
		sampled->stacks.count = sampled->symbols.count = 0;
	sampled->from_earlier = false;
	*ARRAY_PUSH(sampled->stacks) = (struct sampled_stack){
		sampled->symbols.count,	     unwound->depth,
		unwound->complete,	     .weight = weight * (1 + unwound->owed),
		.tid = unwound->tid,	     .hides_innermost = unwound->hides_innermost,
		.context = unwound->context, .calling_loop = unwound->running.calling ? unwound->running.loop : NULL};
	for (size_t i = 0; i < unwound->depth; i++)
		*ARRAY_PUSH(sampled->symbols) = unwound->symbols[i];
	if (unwound->owed_to_last)
		last_but_one(sampled, unwound->tid)->weight += weight * unwound->owed_to_last;
}

void sampled_stacks_replace(struct sampled_stacks *sampled, size_t index, const struct unwound *unwound)
{
	struct sampled_stack *stack = &sampled->stacks.items[index];

	stack->first = sampled->symbols.count;
	stack->depth = unwound->depth;
	stack->complete = unwound->complete;
	for (size_t i = 0; i < unwound->depth; i++)
		*ARRAY_PUSH(sampled->symbols) = unwound->symbols[i];
}

static struct account *account_of(struct books *books, struct function *function)
{
	struct account *account = map_obtain(&books->accounts, &function, sizeof(function), sizeof(*account));

	account->function = function;
	return account;
}

static bool has_own_time(const struct profile *interval, const struct symbol *symbol)
{
	const struct function *function = profile_find_function(interval, symbol->name, symbol->module);

	return function && tally_sum(&function->tally, Q_CPU_TIME) > 0;
}

/* Returns how many stacks got a share. An earlier one gets none unless its function is still running. */
static size_t share_out_seconds(struct sampled_stacks *sampled, const struct profile *interval)
{
	double weights = 0;
	size_t count = 0;

	ARRAY_FOR_EACH (stack, sampled->stacks) {
		bool counts = sampled->seconds > 0 &&
			      (!sampled->from_earlier || has_own_time(interval, sampled->symbols.items[stack->first]));

		stack->seconds = counts ? stack->weight : 0;
		stack->booked = 0;
		weights += stack->seconds;
		count += counts;
	}
	ARRAY_FOR_EACH (stack, sampled->stacks)
		stack->seconds *= count ? sampled->seconds / weights : 0;
	return count;
}

static void open_accounts(struct books *books)
{
	const struct sampled_stacks *sampled = books->sampled;
	struct map by_symbol = {0};

	ARRAY_FOR_EACH (stack, sampled->stacks) {
		if (!stack->seconds)
			continue;
		for (size_t i = stack->first; i < stack->first + stack->depth; i++) {
			const struct symbol *symbol = sampled->symbols.items[i];
			struct account **known = map_obtain(&by_symbol, &symbol, sizeof(symbol), sizeof(*known));

			if (!*known)
				*known = account_of(books,
						    profile_function(books->interval, symbol->name, symbol->module));
			books->of_frame[i] = *known;
		}
		books->of_frame[stack->first]->own.stack_seconds += stack->seconds;
	}
	map_clear(&by_symbol);
	MAP_FOR_EACH (struct function, function, &books->interval->functions)
		account_of(books, function)->own.timer_seconds =
			*function->module && !own_code_is_libftrace(function->module)
				? tally_sum(&function->tally, Q_CPU_TIME)
				: 0;
}

static void form_strata(struct books *books)
{
	MAP_FOR_EACH (struct account, account, &books->accounts) {
		struct stratum *own = &account->own;

		own->shortfall = fmax(0, own->timer_seconds - own->stack_seconds);
		books->seconds += own->timer_seconds;
		/* All Python code runs the interpreter's functions, so their times tell nothing of who called. */
		bool is_hot = own->timer_seconds >= SAMPLES_WHEN_HOT * books->sample_seconds &&
			      !module_is_cpython(account->function->module);
		account->stratum = is_hot ? own : &books->minor;
		if (account->stratum == own)
			continue;
		books->minor.timer_seconds += own->timer_seconds;
		books->minor.stack_seconds += own->stack_seconds;
		books->minor.shortfall += own->shortfall;
	}
}

static double covered_seconds(const struct books *books, const struct stratum *stratum)
{
	double deviation = sqrt(stratum->timer_seconds * books->sample_seconds);
	bool by_chance = stratum->stack_seconds > 0 &&
			 stratum->timer_seconds - stratum->stack_seconds <= CHANCE_SHORTFALL * deviation;

	return by_chance ? stratum->timer_seconds : stratum->stack_seconds;
}

static void book_calling_loop(const struct books *books, const struct sampled_stack *stack, double seconds)
{
	struct tally *row = &machine_loop_row(stack->calling_loop, books->interval)->tally;
	struct amount time = {
		.sum = seconds, .variance = seconds * (seconds + 2 * stack->earlier), .source = SOURCE_SAMPLED};

	tally_add(row, Q_CPU_TIME, (struct amount){.source = SOURCE_SAMPLED});
	tally_add(row, Q_CALLEE_TIME, time);
	if (symbol_is_mathematical(books->sampled->symbols.items[stack->first]))
		tally_add(row, Q_MATH_TIME, time);
}

static void book_stack(struct books *books, struct sampled_stack *stack)
{
	struct stacks *tree = &books->interval->stacks;
	struct account *const *frames = books->of_frame + stack->first;
	const struct stratum *stratum = frames[0]->stratum;
	double seconds = stack->seconds * covered_seconds(books, stratum) / stratum->stack_seconds;

	if (stack->depth <= stack->hides_innermost || !(seconds > NEGLIGIBLE_SECONDS))
		return;
	struct stack_frame *frame = stack->complete ? NULL : stacks_frame(tree, NULL, stack_mark(MARK_CUT_OFF));
	frames[0]->counted_in = stack;
	for (size_t i = stack->depth; i-- > stack->hides_innermost;) {
		frame = stacks_frame(tree, frame, frames[i]->function);
		if (frames[i]->counted_in == stack)
			continue;
		frames[i]->counted_in = stack;
		frames[i]->callee_seconds += seconds;
		frames[i]->callee_squares += seconds * (seconds + 2 * stack->earlier);
	}
	if (stack->calling_loop)
		book_calling_loop(books, stack, seconds);
	frame->seconds += seconds;
	frame->samples += !stack->earlier;
	stack->earlier += seconds;
	stack->booked = seconds;
	books->seconds_unfollowed += stack->complete ? 0 : seconds;
}

static void book_uncovered_time(struct books *books, const struct account *account)
{
	struct stacks *tree = &books->interval->stacks;
	const struct stratum *stratum = account->stratum;
	double uncovered = stratum->timer_seconds - covered_seconds(books, stratum);
	double seconds = uncovered > 0 ? uncovered * account->own.shortfall / stratum->shortfall : 0;

	if (seconds <= NEGLIGIBLE_SECONDS)
		return;
	stacks_frame(tree, stacks_frame(tree, NULL, stack_mark(MARK_NO_STACK)), account->function)->seconds += seconds;
	books->seconds_unfollowed += seconds;
}

/* The variance is binomial. The bias bound is what the function would gain from its share of the unfollowed stacks. */
static void book_callee_time(const struct books *books, const struct account *account)
{
	struct tally *row = &account->function->tally;
	double share = books->seconds > 0 ? fmin(1, account->callee_seconds / books->seconds) : 0;
	double outside = fmax(0, books->seconds - account->callee_seconds - account->own.timer_seconds);
	double followed = books->seconds - books->seconds_unfollowed;
	double unseen = followed > 0 ? books->seconds_unfollowed * fmin(1, account->callee_seconds / followed) : 0;

	if (!tally_find(row, Q_CPU_TIME))
		tally_add(row, Q_CPU_TIME, (struct amount){.source = SOURCE_SAMPLED});
	tally_add(row, Q_CALLEE_TIME,
		  (struct amount){.sum = account->callee_seconds,
				  .variance = account->callee_squares * (1 - share),
				  .bias_bound = fmin(unseen, outside),
				  .source = SOURCE_SAMPLED});
}

void sampled_stacks_book(struct sampled_stacks *sampled, struct profile *interval)
{
	AUTO_FREE struct account **of_frame = allocate(sampled->symbols.count * sizeof(*of_frame));
	struct books books = {sampled, interval, .of_frame = of_frame};
	size_t count = share_out_seconds(sampled, interval);

	books.sample_seconds = count ? sampled->seconds / (double)count : 0;
	open_accounts(&books);
	form_strata(&books);
	ARRAY_FOR_EACH (stack, sampled->stacks)
		if (stack->seconds)
			book_stack(&books, stack);
	MAP_FOR_EACH (const struct account, account, &books.accounts)
		book_uncovered_time(&books, account);
	MAP_FOR_EACH (const struct account, account, &books.accounts)
		book_callee_time(&books, account);
	MAP_FOR_EACH (struct loop, loop, &interval->loops)
		tally_add(&loop->tally, Q_CALLEE_TIME, (struct amount){.source = SOURCE_SAMPLED});
	tally_add(&interval->total, Q_CALLEE_TIME, (struct amount){.source = SOURCE_SAMPLED});
	map_clear(&books.accounts);
	sampled->seconds = 0;
	sampled->from_earlier = true;
}
