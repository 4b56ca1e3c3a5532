#include "collectors/python/kernel_time.h"

#include "model/python.h"

#include <math.h>
#include <string.h>

/* Less is the noise of the timer's samples. */
#define LEAST_SECONDS 0.005

void python_note_glimpse(struct stack_times *in_gaps, const struct unwound *stack, double seconds)
{
	const struct function *frames[STACK_DEPTH_LIMIT];

	if (!stack->complete || !stack->depth)
		return;
	for (size_t i = 0; i < stack->depth; i++)
		frames[stack->depth - 1 - i] =
			stack_times_function(in_gaps, stack->symbols[i]->name, stack->symbols[i]->module);
	stack_times_add(in_gaps, (struct time_place){KERNEL_OTHER, "", "", frames, stack->depth},
			(struct time_amount){seconds, seconds * seconds, 1});
}

static bool is_outermost_call(const struct time_place *place, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (place->frames[i] == place->frames[index])
			return false;
	return true;
}

static void charge(struct function *row, struct time_amount time)
{
	const struct amount seconds = {time.seconds, .variance = time.variance, .source = SOURCE_SAMPLED};

	tally_add(&row->tally, Q_CPU_TIME, (struct amount){.source = SOURCE_SAMPLED});
	tally_add(&row->tally, Q_CALLEE_TIME, seconds);
	tally_add(&row->python->tally, Q_CPU_TIME, seconds);
	tally_add(&row->python->tally, Q_SYSTEM_TIME, seconds);
}

/* A glimpse lacks the native frames between Python's. */
static bool begins_with(const struct time_place *place, const struct time_place *start)
{
	size_t matched = 0;

	for (size_t i = 0; i < place->depth && matched < start->depth; i++)
		matched += !strcmp(place->frames[i]->name, start->frames[matched]->name);
	return matched == start->depth;
}

static double seconds_below(const struct stack_times *times, const struct time_place *start)
{
	double seconds = 0;

	MAP_FOR_EACH (const struct stack_time, time, &times->rows)
		seconds += begins_with(&time->place, start) ? time->amount.seconds : 0;
	return seconds;
}

static void charge_owner(struct profile *interval, const struct time_place *place, struct amount amount)
{
	const struct function *owner = time_place_owner(place);

	if (!*owner->module)
		return;
	tally_add(&profile_function(interval, owner->name, owner->module)->tally, Q_KERNEL_TIME, amount);
	tally_add(&interval->total, Q_KERNEL_TIME, (struct amount){amount.sum, .source = SOURCE_SAMPLED});
}

static void add_inferred(struct profile *interval, const struct time_place *place, double seconds)
{
	const struct function *frames[STACK_DEPTH_LIMIT + 1];
	struct time_place inferred = {KERNEL_OTHER, "", "", frames, place->depth + 1};
	struct amount amount = {seconds, .variance = pow(seconds / Z_95, 2), .source = SOURCE_SAMPLED};

	for (size_t i = 0; i < place->depth; i++)
		frames[i] = stack_times_function(&interval->kernel, place->frames[i]->name, place->frames[i]->module);
	frames[place->depth] = stack_times_function(&interval->kernel, FUNCTION_INFERRED, "");
	stack_times_add(&interval->kernel, inferred, (struct time_amount){seconds, amount.variance});
	charge_owner(interval, &inferred, amount);
}

/* A few looks may have been given all of a thread's kernel time. Of a Python row's, this is what no gap bears out. */
static double doubtful_seconds(const struct python_symbols *symbols, const struct stack_times *in_gaps,
			       const struct stack_time *row)
{
	double seconds = row->amount.seconds;
	bool is_pythons = false;

	for (size_t i = 0; i < row->place.depth && !is_pythons; i++)
		is_pythons = !strcmp(row->place.frames[i]->name, FUNCTION_PYTHON) ||
			     python_symbol_named(symbols, row->place.frames[i]->name, row->place.frames[i]->module);
	if (!is_pythons || row->place.kind == KERNEL_OTHER)
		return 0;
	MAP_FOR_EACH (const struct stack_time, gap, &in_gaps->rows)
		seconds -= begins_with(&row->place, &gap->place) ? fmax(0, gap->amount.seconds) : 0;
	return fmax(0, seconds);
}

/* The deepest places first, each with what the table lacks below it, while the kernel's own figure has any left. */
static void complete_table(const struct python_symbols *symbols, const struct stack_times *in_gaps,
			   struct profile *interval)
{
	double doubtful = 0;

	MAP_FOR_EACH (const struct stack_time, row, &interval->kernel.rows)
		doubtful += doubtful_seconds(symbols, in_gaps, row);
	double left =
		doubtful + fmax(0, tally_sum(&interval->total, Q_SYSTEM_TIME) - stack_times_seconds(&interval->kernel));

	for (size_t depth = STACK_DEPTH_LIMIT; depth; depth--)
		MAP_FOR_EACH (const struct stack_time, time, &in_gaps->rows) {
			if (time->place.depth != depth || time->amount.seconds < LEAST_SECONDS || left < LEAST_SECONDS)
				continue;
			double lacking =
				seconds_below(in_gaps, &time->place) - seconds_below(&interval->kernel, &time->place);
			double seconds = fmin(left, fmin(lacking, time->amount.seconds));

			if (seconds < LEAST_SECONDS)
				continue;
			add_inferred(interval, &time->place, seconds);
			left -= seconds;
		}
	if (left >= doubtful)
		return;
	MAP_FOR_EACH (struct stack_time, row, &interval->kernel.rows) {
		double taken = doubtful_seconds(symbols, in_gaps, row) * (1 - left / doubtful);

		if (!(taken > 0))
			continue;
		charge_owner(interval, &row->place, (struct amount){-taken, .source = SOURCE_SAMPLED});
		row->amount.counted_seconds *= 1 - taken / row->amount.seconds;
		row->amount.seconds -= taken;
	}
}

void python_add_kernel_time(const struct python_symbols *symbols, const struct stack_times *in_gaps,
			    struct profile *interval)
{
	if (!map_count(&symbols->known))
		return;
	complete_table(symbols, in_gaps, interval);
	MAP_FOR_EACH (const struct stack_time, time, &interval->kernel.rows)
		for (size_t i = 0; i < time->place.depth; i++) {
			const struct function *frame = time->place.frames[i];
			const struct python_symbol *symbol = python_symbol_named(symbols, frame->name, frame->module);

			if (symbol && is_outermost_call(&time->place, i))
				charge(python_symbol_row(symbol, interval), time->amount);
		}
}
