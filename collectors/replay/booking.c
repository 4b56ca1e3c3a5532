#include "collectors/replay/booking.h"

#include <math.h>

#define CLOCK_DOUBT 0.03
#define CACHE_MODEL_DOUBT 0.3
/* A miss time is doubted by this share of the row's time, or by about its own size if that is less. */
#define MISS_TIME_DOUBT 0.15
#define MISS_TIME_LEAST_DOUBT 0.01
/* A function with no sample gets a row only if the windows give it this much of one. */
#define SAMPLES_FOR_A_ROW 0.2

enum basis { COUNTED, MODELLED, STALL_CYCLES, STALL_SECONDS };

static const struct entry {
	enum quantity quantity;
	enum measure measure;
	enum basis basis;
} entries[] = {
	{Q_INSTRUCTIONS, M_INSTRUCTIONS, COUNTED},
	{Q_VECTOR_INSTRUCTIONS, M_VECTOR_INSTRUCTIONS, COUNTED},
	{Q_VECTOR_ELEMENTS, M_VECTOR_ELEMENTS, COUNTED},
	{Q_VECTOR_LOAD_ELEMENTS, M_VECTOR_LOAD_ELEMENTS, COUNTED},
	{Q_FMA_ELEMENTS, M_FMA_ELEMENTS, COUNTED},
	{Q_FLOPS, M_FLOPS, COUNTED},
	{Q_LOAD_BYTES, M_LOAD_BYTES, COUNTED},
	{Q_STORE_BYTES, M_STORE_BYTES, COUNTED},
	{Q_CALLS, M_CALLS, COUNTED},
	{Q_L1D_ACCESS, M_ACCESSES, COUNTED},
	{Q_DTLB_ACCESS, M_ACCESSES, COUNTED},
	{Q_ITLB_ACCESS, M_FETCHES, MODELLED},
	{Q_L1I_MISS, M_L1I_MISSES, MODELLED},
	{Q_L1D_MISS, M_L1D_MISSES, MODELLED},
	{Q_L1D_WRITEBACK, M_WRITEBACKS, MODELLED},
	{Q_DTLB_MISS, M_DTLB_MISSES, MODELLED},
	{Q_ITLB_MISS, M_ITLB_MISSES, MODELLED},
	{Q_VECTOR_LOAD_MEMORY_ELEMENTS, M_VECTOR_MEMORY_ELEMENTS, MODELLED},
	{Q_VECTOR_LOAD_MEMORY_BYTES, M_VECTOR_MEMORY_BYTES, MODELLED},
	{Q_L1I_MISS_STALL, M_L1I_STALL, STALL_CYCLES},
	{Q_L1I_MISS_TIME, M_L1I_STALL, STALL_SECONDS},
	{Q_L1D_MISS_TIME, M_L1D_STALL, STALL_SECONDS},
	{Q_L2_MISS_TIME, M_L2_STALL, STALL_SECONDS},
};

static struct function *row_of(const struct booking *booking, const struct symbol *symbol)
{
	return profile_function(booking->interval, symbol->name, symbol->module);
}

void book_cycles(const struct booking *booking, const struct sampled_time *time)
{
	struct thread *thread = profile_thread(booking->interval, time->thread);
	struct amount cycles = {.sum = time->seconds * booking->clock_hz,
				.covered = time->seconds,
				.doubt = time->seconds * booking->clock_hz * CLOCK_DOUBT,
				.source = SOURCE_ESTIMATED};

	profile_add_to_thread(booking->interval, thread, Q_CYCLES, cycles);
	cycles.variance = cycles.sum * booking->sample_period * booking->clock_hz;
	cell_add(thread_cell(thread, row_of(booking, time->symbol)), Q_CYCLES, cycles);
}

void book_idle(const struct booking *booking, const struct sampled_time *time)
{
	static const enum quantity zeros[] = {Q_VECTOR_INSTRUCTIONS,
					      Q_VECTOR_ELEMENTS,
					      Q_VECTOR_LOAD_ELEMENTS,
					      Q_FMA_ELEMENTS,
					      Q_FLOPS,
					      Q_VECTOR_LOAD_MEMORY_ELEMENTS,
					      Q_VECTOR_LOAD_MEMORY_BYTES,
					      Q_L1I_MISS_TIME,
					      Q_L1D_MISS_TIME,
					      Q_L2_MISS_TIME};
	const struct amount nothing = {.covered = time->seconds, .source = SOURCE_ESTIMATED};
	struct thread *thread = profile_thread(booking->interval, time->thread);
	struct cell *cell = thread_cell(thread, row_of(booking, time->symbol));

	for (size_t i = 0; i < COUNT_OF(zeros); i++) {
		profile_add_to_thread(booking->interval, thread, zeros[i], nothing);
		cell_add(cell, zeros[i], nothing);
	}
}

static double unit_of(const struct booking *booking, const struct entry *entry)
{
	return entry->basis == STALL_SECONDS ? 1 / booking->clock_hz : 1;
}

static bool deserves_a_row(const struct booking *booking, const struct blended_function *function)
{
	return function->covered > 0 || function->row.seconds >= SAMPLES_FOR_A_ROW * booking->sample_period;
}

/* A function cannot have waited for data for longer than it was sampled just after accesses that miss. */
static double sampled_stall_factor(const struct booking *booking, const struct blended_function *function)
{
	double stalled = function->row.sums[M_L1D_STALL] / booking->clock_hz;

	if (function->sampled <= 0 || stalled <= 0)
		return 1;
	double limit = function->row.seconds * (function->stalled + booking->sample_period) / function->sampled;
	return fmin(1, limit / stalled);
}

/* With no variance. */
static struct amount amount_of(const struct booking *booking, const struct entry *entry,
			       const struct blended_function *function)
{
	const struct blended_row *row = &function->row;
	bool waits_for_data = entry->measure == M_L1D_STALL || entry->measure == M_L2_STALL;
	double sum = row->sums[entry->measure] * unit_of(booking, entry) *
		     (waits_for_data ? sampled_stall_factor(booking, function) : 1);
	double doubt = sum * hypot(row->doubt, entry->basis == COUNTED ? 0 : CACHE_MODEL_DOUBT);

	if (entry->basis == STALL_SECONDS)
		doubt = fmin(MISS_TIME_DOUBT * row->seconds, sum + MISS_TIME_LEAST_DOUBT * row->seconds);
	return (struct amount){.sum = sum, .covered = function->covered, .doubt = doubt, .source = SOURCE_ESTIMATED};
}

static struct amount only_variance(double variance)
{
	return (struct amount){.variance = variance, .source = SOURCE_ESTIMATED};
}

static struct amount scatter_of(const struct booking *booking, const struct entry *entry, const struct blended_row *row)
{
	return only_variance(row->variances[entry->measure] * unit_of(booking, entry) * unit_of(booking, entry));
}

/* The samples may have given a function too much time, and so the others too little. */
static void add_to_sums(const struct booking *booking, const struct blend *blend,
			const struct blended_function *function, struct cell *cell, struct amount *sums)
{
	double seconds = function->row.seconds, others = fmax(0, 1 - seconds / blend->all.seconds);

	for (size_t i = 0; i < COUNT_OF(entries); i++) {
		const struct entry *entry = &entries[i];
		struct amount amount = amount_of(booking, entry, function);
		double rate = seconds > 0 ? amount.sum / seconds : 0;
		double unusual = rate - blend->all.sums[entry->measure] * unit_of(booking, entry) / blend->all.seconds;

		sums[i].sum += amount.sum;
		sums[i].covered += amount.covered;
		sums[i].doubt += amount.doubt;
		sums[i].variance += unusual * unusual * seconds * booking->sample_period;
		if (!cell)
			continue;
		/* What one function is given too much of, others lack, so the sums have none of this doubt. */
		amount.doubt = hypot(amount.doubt, amount.sum * function->function->share_doubt);
		amount.variance = rate * rate * seconds * booking->sample_period * others;
		cell_add(cell, entry->quantity, amount);
		tally_add(&cell->tally, entry->quantity, scatter_of(booking, entry, &function->row));
	}
}

void book_thread(const struct booking *booking, struct thread *thread, const struct blend *blend)
{
	struct amount sums[COUNT_OF(entries)] = {0};

	if (blend->all.seconds <= 0)
		return;
	ARRAY_FOR_EACH (function, blend->functions) {
		struct cell *cell = deserves_a_row(booking, function)
					    ? thread_cell(thread, row_of(booking, function->function->symbol))
					    : NULL;

		add_to_sums(booking, blend, function, cell, sums);
		if (cell)
			cell_add(cell, Q_REPLAYED_TIME,
				 (struct amount){.sum = function->covered, .source = SOURCE_SAMPLED});
	}
	for (size_t i = 0; i < COUNT_OF(entries); i++) {

		sums[i].source = SOURCE_ESTIMATED;
		profile_add_to_thread(booking->interval, thread, entries[i].quantity, sums[i]);
		tally_add(&thread->tally, entries[i].quantity, scatter_of(booking, &entries[i], &blend->all));
	}
	profile_add_to_thread(booking->interval, thread, Q_REPLAYED_TIME,
			      (struct amount){.sum = sums[0].covered, .source = SOURCE_SAMPLED});
}

static void add_scatter(const struct booking *booking, struct tally *tally, const struct blended_row *row)
{
	for (size_t i = 0; i < COUNT_OF(entries); i++)
		if (tally_find(tally, entries[i].quantity))
			tally_add(tally, entries[i].quantity, scatter_of(booking, &entries[i], row));
}

void book_shared_scatter(const struct booking *booking, const struct blend *blend)
{
	add_scatter(booking, &booking->interval->total, &blend->all);
	ARRAY_FOR_EACH (function, blend->functions)
		if (function->covered > 0)
			add_scatter(booking, &row_of(booking, function->function->symbol)->tally, &function->row);
}

static double *stalled_seconds(struct map *by_function, const struct function *function)
{
	return map_obtain(by_function, &function, sizeof(function), sizeof(double));
}

void book_miss_sites(const struct booking *booking, const struct evidence *evidence, const struct sampled_time *times,
		     size_t count)
{
	struct map stalled = {0};

	if (!count)
		return;
	for (const struct sampled_time *time = times; time < times + count; time++)
		if (evidence_is_stall_site(evidence, time->thread.pid, time->address))
			*stalled_seconds(&stalled, row_of(booking, time->symbol)) += time->seconds;
	for (const struct sampled_time *time = times; time < times + count; time++) {
		if (!evidence_is_stall_site(evidence, time->thread.pid, time->address))
			continue;
		const struct function *function = row_of(booking, time->symbol);
		struct value missing = profile_value(booking->interval, &function->tally, Q_L1D_MISS_TIME);

		if (value_known(missing) && missing.number > 0)
			time->site->miss_seconds +=
				time->seconds * fmin(1, missing.number / *stalled_seconds(&stalled, function));
	}
	map_clear(&stalled);
}
