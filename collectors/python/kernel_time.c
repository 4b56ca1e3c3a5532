#include "collectors/python/kernel_time.h"

#include "model/python.h"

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

void python_add_kernel_time(const struct python_symbols *symbols, struct profile *interval)
{
	if (!map_count(&symbols->known))
		return;
	MAP_FOR_EACH (const struct stack_time, time, &interval->kernel.rows)
		for (size_t i = 0; i < time->place.depth; i++) {
			const struct function *frame = time->place.frames[i];
			const struct python_symbol *symbol = python_symbol_named(symbols, frame->name, frame->module);

			if (symbol && is_outermost_call(&time->place, i))
				charge(python_symbol_row(symbol, interval), time->amount);
		}
}
