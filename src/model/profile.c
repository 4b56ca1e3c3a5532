#include "model/profile.h"

#include "base/text.h"
#include "model/loops.h"
#include "model/parallel.h"
#include "model/python.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Shares of a row's user time over which a scaled quantity must have been measured. */
#define COVERAGE_TO_SHOW 0.2
#define COVERAGE_TO_TRUST 0.9
/* A guess has its whole size for a bound, and revisions round the two differently. */
#define ROUNDING 1e-6
#define NOTABLE_VECTOR_SHARE 0.05
#define NOTABLE_FLOAT_SHARE 0.01
/* How far the unmeasured part is allowed to differ from the measured one, in the stated error. */
#define EXTRAPOLATION_BIAS_BOUND 0.5

struct profile *profile_create(void)
{
	return allocate(sizeof(struct profile));
}

static void clear_cells(struct map *cells)
{
	MAP_FOR_EACH (struct cell, cell, cells)
		tally_deinit(&cell->tally);
	map_clear(cells);
}

static void remove_function(struct map *functions, struct function *function)
{
	free(function->name);
	free(function->module);
	free(function->hot_line);
	python_code_destroy(function->python);
	free(function->flags.text);
	tally_deinit(&function->tally);
	map_clear(&function->sites);
	map_remove(functions, function);
}

void profile_remove_function(struct profile *profile, struct function *function)
{
	remove_function(&profile->functions, function);
}

static void clear_functions(struct map *functions)
{
	MAP_FOR_EACH (struct function, function, functions)
		remove_function(functions, function);
}

void profile_remove_thread(struct profile *profile, struct thread *thread)
{
	clear_cells(&thread->cells);
	clear_cells(&thread->region_cells);
	tally_deinit(&thread->tally);
	free(thread->name);
	map_remove(&profile->threads, thread);
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	MAP_FOR_EACH (struct thread, thread, &profile->threads)
		profile_remove_thread(profile, thread);
	clear_functions(&profile->functions);
	clear_functions(&profile->regions);
	loops_clear(profile);
	parallel_rows_clear(profile);
	MAP_FOR_EACH (struct rank, rank, &profile->ranks) {
		free(rank->host);
		tally_deinit(&rank->tally);
	}
	MAP_FOR_EACH (struct module, module, &profile->modules) {
		free(module->path);
		free(module->build_id);
	}
	MAP_FOR_EACH (struct note, note, &profile->notes) {
		free(note->topic);
		free(note->text);
	}
	map_clear(&profile->ranks);
	stacks_deinit(&profile->stacks);
	stack_times_deinit(&profile->waits);
	stack_times_deinit(&profile->kernel);
	stack_times_deinit(&profile->queued);
	map_clear(&profile->modules);
	map_clear(&profile->notes);
	for (size_t i = 0; i < QUANTITY_COUNT; i++)
		free(profile->gaps[i]);
	ARRAY_FOR_EACH (stretch, profile->timeline)
		tally_deinit(stretch);
	profile_destroy(profile->revision);
	free(profile->timeline.items);
	free(profile->spreads.items);
	tally_deinit(&profile->total);
	free(profile->run.command);
	free(profile->run.host);
	free(profile->run.cpu_model);
	free(profile->run.kernel);
	free(profile->run.counts_from);
	free(profile->run.samples_from);
	for (size_t i = 0; i < EXTRA_EVENT_LIMIT; i++)
		free(profile->run.events[i]);
	free(profile);
}

/* A generation is the clock tick in which the thread began, and may have wrapped. */
int thread_id_compare_ages(struct thread_id a, struct thread_id b)
{
	return (int32_t)(a.generation - b.generation) ?: (a.tid > b.tid) - (a.tid < b.tid);
}

struct thread *profile_thread(struct profile *profile, struct thread_id id)
{
	struct thread *thread = map_obtain(&profile->threads, &id, sizeof(id), sizeof(*thread));

	if (!thread->name)
		*thread = (struct thread){
			.id = id, .name = string_copy(id.tid ? "" : OTHER_THREADS_NAME), .last_cpu = -1};
	return thread;
}

const struct thread *profile_find_thread(const struct profile *profile, struct thread_id id)
{
	return map_find(&profile->threads, &id, sizeof(id));
}

struct rank *profile_rank(struct profile *profile, struct rank_id id)
{
	struct rank *rank = map_obtain(&profile->ranks, &id, sizeof(id), sizeof(*rank));

	rank->id = id;
	return rank;
}

const struct rank *profile_find_rank(const struct profile *profile, struct rank_id id)
{
	return map_find(&profile->ranks, &id, sizeof(id));
}

/* Keyed by the clean text, so that a row is the same one after it has been saved and loaded. */
static char *key_of_names(const char *first, const char *second)
{
	AUTO_FREE char *clean_first = text_clean(first);
	AUTO_FREE char *clean_second = text_clean(second);

	char *key = allocate(strlen(clean_first) + strlen(clean_second) + 2);

	stpcpy(stpcpy(stpcpy(key, clean_first), "\n"), clean_second);
	return key;
}

static void *obtain_by_names(struct map *map, const char *first, const char *second, size_t size)
{
	AUTO_FREE char *key = key_of_names(first, second);

	return map_obtain(map, key, strlen(key), size);
}

static struct function *obtain_function(struct map *functions, const char *name, const char *module)
{
	struct function *function = obtain_by_names(functions, name, module, sizeof(*function));

	if (!function->name) {
		function->name = text_clean(name);
		function->module = text_clean(module);
	}
	return function;
}

struct function *profile_function(struct profile *profile, const char *name, const char *module)
{
	return obtain_function(&profile->functions, name, module);
}

const struct function *profile_find_function(const struct profile *profile, const char *name, const char *module)
{
	AUTO_FREE char *key = key_of_names(name, module);

	return map_find(&profile->functions, key, strlen(key));
}

struct function *profile_region(struct profile *profile, const char *name)
{
	return obtain_function(&profile->regions, name, "");
}

const struct module *profile_module(struct profile *profile, const char *path, const char *build_id)
{
	struct module *module = obtain_by_names(&profile->modules, path, build_id, sizeof(*module));

	if (!module->path) {
		module->path = text_clean(path);
		module->build_id = text_clean(build_id);
	}
	return module;
}

static struct cell *obtain_cell(struct map *cells, struct function *function)
{
	struct cell *cell = map_obtain(cells, &function, sizeof(function), sizeof(*cell));

	cell->function = function;
	return cell;
}

struct cell *thread_cell(struct thread *thread, struct function *function)
{
	return obtain_cell(&thread->cells, function);
}

struct cell *thread_region_cell(struct thread *thread, struct function *region)
{
	return obtain_cell(&thread->region_cells, region);
}

struct site *function_site(struct function *function, const struct module *module, uint64_t offset)
{
	const uint64_t key[] = {(uintptr_t)module, offset};
	struct site *site = map_obtain(&function->sites, key, sizeof(key), sizeof(*site));

	site->module = module;
	site->offset = offset;
	return site;
}

void profile_add_to_thread(struct profile *profile, struct thread *thread, enum quantity quantity, struct amount amount)
{
	tally_add(&thread->tally, quantity, amount);
	tally_add(&profile->total, quantity, amount);
}

void cell_add(struct cell *cell, enum quantity quantity, struct amount amount)
{
	tally_add(&cell->tally, quantity, amount);
	tally_add(&cell->function->tally, quantity, amount);
}

void site_add(struct site *into, const struct site *from)
{
	into->samples += from->samples;
	into->seconds += from->seconds;
	into->miss_seconds += from->miss_seconds;
}

void profile_visit_tallies(struct profile *profile, void (*visit)(struct tally *tally, const void *context),
			   const void *context)
{
	visit(&profile->total, context);
	MAP_FOR_EACH (struct function, function, &profile->functions) {
		visit(&function->tally, context);
		if (function->python)
			visit(&function->python->tally, context);
	}
	MAP_FOR_EACH (struct function, region, &profile->regions)
		visit(&region->tally, context);
	MAP_FOR_EACH (struct parallel_row, row, &profile->parallel_rows)
		visit(&row->tally, context);
	MAP_FOR_EACH (struct loop, loop, &profile->loops)
		visit(&loop->tally, context);
	MAP_FOR_EACH (struct rank, rank, &profile->ranks)
		visit(&rank->tally, context);
	MAP_FOR_EACH (struct thread, thread, &profile->threads) {
		visit(&thread->tally, context);
		MAP_FOR_EACH (struct cell, cell, &thread->cells)
			visit(&cell->tally, context);
		MAP_FOR_EACH (struct cell, cell, &thread->region_cells)
			visit(&cell->tally, context);
	}
	ARRAY_FOR_EACH (stretch, profile->timeline)
		visit(stretch, context);
}

static void remove_quantities(struct tally *tally, const void *quantities)
{
	tally_remove(tally, *(const quantity_set *)quantities);
}

void profile_remove(struct profile *profile, quantity_set quantities)
{
	profile_visit_tallies(profile, remove_quantities, &quantities);
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		if (quantities & QUANTITY_BIT(quantity))
			profile_gap(profile, quantity, NULL);
}

void profile_note(struct profile *profile, const char *topic, bool warning, const char *text)
{
	struct note *note = obtain_by_names(&profile->notes, topic, "", sizeof(*note));

	text_replace(&note->topic, topic);
	text_replace(&note->text, text);
	note->warning = warning;
}

const struct note *profile_find_note(const struct profile *profile, const char *topic)
{
	AUTO_FREE char *key = key_of_names(topic, "");

	return map_find(&profile->notes, key, strlen(key));
}

void profile_gap(struct profile *profile, enum quantity quantity, const char *reason)
{
	text_replace(&profile->gaps[quantity], reason);
}

static const char *reason_for_absence(const struct profile *profile, const struct tally *row, enum quantity quantity)
{
	const struct quantity_info *info = quantity_info(quantity);

	if (row != &profile->total && info->whole_run_only)
		return "known only for the whole program";
	if (profile->gaps[quantity] && !tally_find(&profile->total, quantity))
		return profile->gaps[quantity];
	if (row != &profile->total && info->not_per_function)
		return "known only for threads that were read while they lived";
	if (quantity >= Q_MPI_TIME && quantity <= Q_MPI_BYTES)
		return "no MPI calls were recorded";
	if (quantity >= Q_OPENMP_TIME && quantity <= Q_OPENMP_LOCK_TIME)
		return tally_find(&profile->total, Q_OPENMP_TIME) ? "does not apply to this row" : "no OpenMP was seen";
	if (quantity == Q_COUNTED_CALLS || quantity == Q_WALL_TIME)
		return "not instrumented with libftrace";
	const struct amount *in_total = tally_find(&profile->total, quantity);
	if (in_total && in_total->source == SOURCE_EXACT)
		return "the exact run has no count for this row";
	if (info->accumulation == ACCUMULATE_SCALED && tally_sum(row, Q_USER_TIME) <= 0)
		return "no user time";
	return "too little evidence";
}

/*
 * A counter's zeros are kept, since they are true if it advances later. Until it does, it may be dead. The kernel's
 * count of thermal throttling likewise stands still until an episode ends.
 */
static bool never_advanced(const struct profile *profile, enum quantity quantity)
{
	const struct amount *total = profile->gaps[quantity] ? tally_find(&profile->total, quantity) : NULL;

	return total && total->sum == 0 && (total->source == SOURCE_COUNTED || quantity == Q_THERMAL_THROTTLE_TIME);
}

/* A zero from the measured part of a row must not be scaled up over samples that show vector code. */
static bool missed_vector_code(const struct tally *row, enum quantity quantity)
{
	bool of_vectors = quantity == Q_VECTOR_INSTRUCTIONS || quantity == Q_VECTOR_ELEMENTS ||
			  quantity == Q_VECTOR_LOAD_ELEMENTS || quantity == Q_FMA_ELEMENTS || quantity == Q_FLOPS;

	return of_vectors && tally_sum(row, quantity) == 0 && tally_sum(row, Q_VECTOR_INSTRUCTIONS) == 0 &&
	       tally_sum(row, Q_VECTOR_TIME) > NOTABLE_VECTOR_SHARE * tally_sum(row, Q_USER_TIME);
}

static bool missed_scalar_arithmetic(const struct tally *row, enum quantity quantity)
{
	return quantity == Q_FLOPS && tally_sum(row, quantity) == 0 &&
	       tally_sum(row, Q_SCALAR_FLOAT_TIME) > NOTABLE_FLOAT_SHARE * tally_sum(row, Q_USER_TIME);
}

static const char *reason_to_withhold(const struct tally *row, enum quantity quantity, double coverage)
{
	if (coverage < COVERAGE_TO_SHOW)
		return "too little evidence: measured over less than a fifth of the user time";
	if (coverage < COVERAGE_TO_TRUST && missed_vector_code(row, quantity))
		return "too little evidence: its vector code was not measured";
	if (coverage < COVERAGE_TO_TRUST && missed_scalar_arithmetic(row, quantity))
		return "too little evidence: its floating-point code was not measured";
	return NULL;
}

struct quantity_reading profile_reading(const struct profile *profile, const struct tally *row, enum quantity quantity)
{
	const struct quantity_info *info = quantity_info(quantity);
	const struct amount *amount = tally_find(row, quantity);

	if (!amount)
		return (struct quantity_reading){value_missing(reason_for_absence(profile, row, quantity))};
	if (never_advanced(profile, quantity))
		return (struct quantity_reading){value_missing(profile->gaps[quantity])};
	double user_time = tally_sum(row, Q_USER_TIME);
	double coverage = info->accumulation == ACCUMULATE_SCALED && user_time > 0 ? amount->covered / user_time : 1;
	const char *reason = reason_to_withhold(row, quantity, coverage);
	if (reason)
		return (struct quantity_reading){value_missing(reason)};

	/* One interval's sum can be below zero, where it corrects an earlier one. */
	double number = fmax(amount->sum, 0) / coverage;
	/* Counters that take turns miss a bit of everything, but replay misses whole functions. */
	bool may_be_all_stall = info->can_fill_time && amount->source == SOURCE_ESTIMATED;
	double leeway = fmax(number * EXTRAPOLATION_BIAS_BOUND, may_be_all_stall ? user_time - number : 0);
	struct quantity_reading reading = {
		.value = {.number = number, .source = coverage < COVERAGE_TO_TRUST ? SOURCE_ESTIMATED : amount->source},
		.deviation = sqrt(fmax(amount->variance, 0)) / coverage,
		.bias_bound = fabs(amount->bias_bound) / coverage,
		.extrapolation = leeway * fmax(0, 1 - coverage),
		.from_speed = info->follows_speed && amount->source == SOURCE_ESTIMATED};

	reading.value.error = hypot(hypot(Z_95 * reading.deviation, reading.bias_bound), reading.extrapolation);
	reading.untimed = reading.from_speed && amount->sum > 0 && amount->bias_bound >= (1 - ROUNDING) * amount->sum;
	return reading;
}

struct value reading_alone(struct quantity_reading reading)
{
	return reading.untimed ? value_missing("too little evidence: its speed was not measured") : reading.value;
}

struct value profile_value(const struct profile *profile, const struct tally *row, enum quantity quantity)
{
	return reading_alone(profile_reading(profile, row, quantity));
}
