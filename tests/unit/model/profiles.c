#include "tests/unit/model/profiles.h"

#include "base/text.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

void add_counted(struct tally *row, enum quantity quantity, double sum)
{
	tally_add(row, quantity,
		  (struct amount){.sum = sum, .covered = tally_sum(row, Q_USER_TIME), .source = SOURCE_COUNTED});
}

struct loop *add_loop(struct profile *profile, const char *function, uint64_t address, const char *line, double seconds)
{
	struct loop *loop =
		profile_loop(profile, &(struct loop){(char *)function, "app", &(struct module){"/gone/app", ""},
						     address, address, .depth = 1, .innermost = true});

	text_replace(&loop->line, line);
	tally_add(&loop->tally, Q_CPU_TIME, (struct amount){.sum = seconds, .source = SOURCE_SAMPLED});
	return loop;
}

struct value total_of(const struct profile *profile, enum metric_id metric)
{
	return metric_value(metric, profile, &profile->total);
}

/* The guide prints 2002000063 FMA elements for the first, which contradicts its own ratio and MOPS lines. */
const struct published_sample published_samples[2] = {
	{33.060014, 109.886525, 77145324923, 16268966755, 4164804790539, 1281280040326, 320000000000, 42021.575083,
	 137499.248243, 11844.518710, 38756.577193, 255.996884, 98.660787, 3.323850},
	{41.899895, 167.316072, 175930159073, 16278237491, 564896066618, 432838957109, 105937492420, 4956.779900,
	 19821.081454, 2583.413548, 10330.507186, 34.702533, 80.776073, 3.993234},
};

struct profile *published_profile(const struct published_sample *sample)
{
	struct profile *profile = profile_create();
	struct tally *total = &profile->total;

	tally_add(total, Q_REAL_TIME, amount_from_os(sample->real_time));
	tally_add(total, Q_USER_TIME, amount_from_os(sample->user_time));
	tally_add(total, Q_ACTIVE_THREADS, amount_from_os(4));
	add_counted(total, Q_INSTRUCTIONS, sample->instructions);
	add_counted(total, Q_VECTOR_INSTRUCTIONS, sample->vector_instructions);
	add_counted(total, Q_VECTOR_ELEMENTS, sample->vector_elements);
	add_counted(total, Q_FLOPS, sample->flops);
	add_counted(total, Q_FMA_ELEMENTS, sample->fma_elements);
	return profile;
}

static unsigned below(unsigned *seed, unsigned limit)
{
	return (unsigned)rand_r(seed) % limit;
}

static double random_number(unsigned *seed)
{
	return below(seed, 4) ? below(seed, 1 << 20) / 64.0 : 0;
}

static const char *random_name(unsigned *seed)
{
	static const char *const names[] = {
		"main",
		"",
		"CPI",
		"a) \"b\"\\ <c>=",
		"line\nbreak\033[2J",
		"計算する関数の名前がとても長くて列に収まらない場合の例",
		"broken\xff\xc3",
		"std::vector<double, std::allocator<double> >::_M_realloc_insert(iterator, double const&)",
		FUNCTION_KERNEL,
	};

	return names[below(seed, COUNT_OF(names))];
}

static void fill_tally(unsigned *seed, struct tally *tally)
{
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		struct amount amount = {.sum = random_number(seed)};

		/* Of two equal peaks either may be kept, so they must be alike in all else. */
		if (quantity_info(quantity)->accumulation != ACCUMULATE_PEAK && quantity != Q_REAL_TIME) {
			amount.covered = random_number(seed);
			amount.variance = random_number(seed);
			amount.covariance = random_number(seed) - random_number(seed);
			amount.bias_bound = random_number(seed);
			amount.source = below(seed, SOURCE_COUNT);
		}
		if (below(seed, 3))
			tally_add(tally, quantity, amount);
	}
}

static void add_random_thread(unsigned *seed, struct profile *profile)
{
	struct thread_id id = {.pid = 100, .tid = (pid_t)(100 + below(seed, 12))};

	id.generation = below(seed, 2) ? 0 : UINT32_MAX;
	struct thread *thread = profile_thread(profile, id);
	text_replace(&thread->name, random_name(seed));
	thread->last_cpu = (int)below(seed, 3) - 1;
	thread->ended = below(seed, 2);
	fill_tally(seed, &thread->tally);
	for (unsigned left = below(seed, 4); left; left--) {
		const char *name = random_name(seed), *module_name = random_name(seed);
		struct function *function = profile_function(profile, name, module_name);
		const struct module *module = profile_module(profile, module_name, below(seed, 2) ? "" : "c0ffee");
		struct site *site = function_site(function, module, UINT64_MAX - below(seed, 3));

		site->samples += random_number(seed);
		site->seconds += random_number(seed);
		fill_tally(seed, &function->tally);
		fill_tally(seed, &thread_cell(thread, function)->tally);
	}
}

/* A loop's place decides its line, as it does in a build. */
static void add_random_loop(unsigned *seed, struct profile *profile)
{
	unsigned place = below(seed, 6), line_seed = place / 2;
	struct loop *loop =
		add_loop(profile, random_name(seed), UINT64_MAX - place, place ? random_name(&line_seed) : NULL, 0);

	fill_tally(seed, &loop->tally);
	loop_add_stride(loop->strides, (struct stride){below(seed, 2) ? STRIDE_NONE : -8, random_number(seed)});
}

struct profile *random_profile(unsigned seed)
{
	struct profile *profile = profile_create();
	struct run *run = &profile->run;
	char **texts[] = {&run->command,
			  &run->host,
			  &run->cpu_model,
			  &run->kernel,
			  &run->counts_from,
			  &run->samples_from,
			  &profile->gaps[below(&seed, QUANTITY_COUNT)]};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		text_replace(texts[i], below(&seed, 4) ? random_name(&seed) : NULL);
	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++)
		run->events[slot] = string_format(
			"%.*s%d", 10 * slot,
			"FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE:512B_PACKED_DOUBLE:SCALAR_DOUBLE", slot);
	run->pid = (pid_t)below(&seed, 1000);
	run->launched = below(&seed, 2);
	run->ending = below(&seed, ENDING_COUNT);
	run->ending_code = (int)below(&seed, 256);
	run->start_time = 1e9 + random_number(&seed);
	run->end_time = run->start_time + random_number(&seed);
	run->frequency = random_number(&seed);
	run->quota_cpus = random_number(&seed);
	fill_tally(&seed, &profile->total);
	for (unsigned left = below(&seed, 14); left; left--)
		add_random_thread(&seed, profile);
	for (unsigned left = below(&seed, 4); left; left--) {
		profile_note(profile, random_name(&seed), left % 2, "A note. CPI is a word in it.");
		fill_tally(&seed, ARRAY_PUSH(profile->timeline));
	}
	for (unsigned left = below(&seed, 8); left; left--)
		add_random_loop(&seed, profile);
	return profile;
}

void assert_tallies_equal(const struct tally *a, const struct tally *b)
{
	assert_true(a->present == b->present);
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		const struct amount *first = tally_find(a, quantity), *second = tally_find(b, quantity);

		if (!first || !second)
			continue;
		assert_near(first->sum, second->sum, 0);
		assert_near(first->covered, second->covered, 0);
		assert_near(first->variance, second->variance, 0);
		assert_near(first->covariance, second->covariance, 0);
		assert_near(first->bias_bound, second->bias_bound, 0);
		assert_int_equal(first->source, second->source);
	}
}

static bool same_function(const struct function *a, const struct function *b)
{
	return !strcmp(a->name, b->name) && !strcmp(a->module, b->module);
}

static bool same_site(const struct site *a, const struct site *b)
{
	return !strcmp(a->module->path, b->module->path) && !strcmp(a->module->build_id, b->module->build_id) &&
	       a->offset == b->offset && a->samples == b->samples && a->seconds == b->seconds;
}

static void assert_functions_equal(const struct function *a, const struct function *b)
{
	size_t matches = 0;

	assert_tallies_equal(&a->tally, &b->tally);
	MAP_FOR_EACH (const struct site, first, &a->sites)
		MAP_FOR_EACH (const struct site, second, &b->sites)
			matches += same_site(first, second);
	assert_int_equal(matches, map_count(&a->sites));
	assert_int_equal(matches, map_count(&b->sites));
}

static void assert_threads_equal(const struct thread *a, const struct thread *b)
{
	size_t matches = 0;

	assert_string_equal(a->name, b->name);
	assert_int_equal(a->last_cpu, b->last_cpu);
	assert_int_equal(a->ended, b->ended);
	assert_tallies_equal(&a->tally, &b->tally);
	MAP_FOR_EACH (const struct cell, first, &a->cells)
		MAP_FOR_EACH (const struct cell, second, &b->cells)
			if (same_function(first->function, second->function)) {
				assert_tallies_equal(&first->tally, &second->tally);
				matches++;
			}
	assert_int_equal(matches, map_count(&a->cells));
	assert_int_equal(matches, map_count(&b->cells));
}

static double weight_of_stride(const struct loop *loop, int64_t bytes)
{
	for (int i = 0; i < STRIDE_LIMIT; i++)
		if (loop->strides[i].bytes == bytes)
			return loop->strides[i].weight;
	return 0;
}

static void assert_loops_equal(const struct profile *a, const struct profile *b)
{
	assert_int_equal(map_count(&a->loops), map_count(&b->loops));
	MAP_FOR_EACH (const struct loop, first, &a->loops) {
		const struct loop *second = profile_find_loop(b, first);

		assert_non_null(second);
		assert_tallies_equal(&first->tally, &second->tally);
		assert_string_equal(first->line ?: "none", second->line ?: "none");
		assert_true(first->address == second->address && first->outer == second->outer &&
			    first->depth == second->depth && first->innermost == second->innermost);
		for (int i = 0; i < STRIDE_LIMIT; i++)
			assert_near(weight_of_stride(second, first->strides[i].bytes), first->strides[i].weight, 0);
	}
}

void assert_rows_equal(const struct profile *a, const struct profile *b)
{
	size_t matches = 0;

	assert_tallies_equal(&a->total, &b->total);
	assert_loops_equal(a, b);
	assert_int_equal(map_count(&a->threads), map_count(&b->threads));
	MAP_FOR_EACH (const struct thread, thread, &a->threads) {
		assert_non_null(profile_find_thread(b, thread->id));
		assert_threads_equal(thread, profile_find_thread(b, thread->id));
	}
	MAP_FOR_EACH (const struct function, first, &a->functions)
		MAP_FOR_EACH (const struct function, second, &b->functions)
			if (same_function(first, second)) {
				assert_functions_equal(first, second);
				matches++;
			}
	assert_int_equal(matches, map_count(&a->functions));
	assert_int_equal(matches, map_count(&b->functions));
}
