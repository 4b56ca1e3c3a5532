/* Which of counters and replay gives each figure. */
#include "tests/unit/counters/scripted_pmu.h"

static const struct rate no_flops[] = {{0x76, 3 * G}, {0xc0, 2 * G}, {0x803, 100}, {0}};

static void a_counter_is_not_counted_until_it_advances(void **state)
{
	(void)state;
	begin(AMD(25, 1), no_flops);
	pass_second(MODE_OP);
	assert_string_equal(total(METRIC_FLOP_COUNT).reason, "not counted: the counter never advanced");
	script.rates[0] = amd;
	pass_second(MODE_OP);
	assert_total(METRIC_FLOP_COUNT, 129, SOURCE_COUNTED);
	end();
}

static void counters_beat_replay_which_beats_proxies_and_dead_counters(void **state)
{
	(void)state;
	begin(AMD(25, 1), no_flops);
	script.from_replay = REPLAY_QUANTITIES;
	pass_second(MODE_OP);
	assert_total(METRIC_INSTRUCTIONS, 2 * G, SOURCE_COUNTED);
	/* Replay saw one of each for every instruction. */
	assert_total(METRIC_FMA_ELEMENTS, 2 * G, SOURCE_ESTIMATED);
	assert_total(METRIC_FLOP_COUNT, 2 * G, SOURCE_ESTIMATED);
	assert_total(METRIC_VECTOR_ELEMENTS, 2 * G, SOURCE_ESTIMATED);
	assert_total(METRIC_BRANCH_MISS_TIME, 123, SOURCE_ESTIMATED);
	end();

	begin(AMD(25, 1), amd);
	script.from_replay = REPLAY_QUANTITIES;
	script.settings.source = COUNTS_REPLAY;
	pass_second(MODE_OP);
	assert_total(METRIC_INSTRUCTIONS, 123, SOURCE_ESTIMATED);
	end();
}

/* Half are vector instructions of four elements. The speed is nominal, and wrong by chance too. */
static void replay_vector_loop(struct profile *interval, struct thread *thread, const char *name, double instructions,
			       double seconds)
{
	static const double mix[QUANTITY_COUNT] = {
		[Q_INSTRUCTIONS] = 1, [Q_VECTOR_INSTRUCTIONS] = 0.5, [Q_VECTOR_ELEMENTS] = 2, [Q_FMA_ELEMENTS] = 1};
	struct cell *cell = thread_cell(thread, profile_function(interval, name, SYMBOL_UNKNOWN));
	double variance = 0.01 * instructions * instructions;

	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		if (!mix[quantity])
			continue;
		struct amount amount = {.sum = mix[quantity] * instructions,
					.covered = seconds,
					.variance = mix[quantity] * mix[quantity] * variance,
					.covariance = mix[quantity] * mix[quantity_partner(quantity)] * variance,
					.bias_bound = mix[quantity] * instructions,
					.source = SOURCE_ESTIMATED};

		cell_add(cell, quantity, amount);
		profile_add_to_thread(interval, thread, quantity, amount);
	}
}

static void replay_too_slow_over_half_the_time(struct profile *interval, struct thread *thread)
{
	replay_vector_loop(interval, thread, SYMBOL_UNKNOWN, 0.25 * G, 0.5);
}

static void replays_mix_is_scaled_to_the_counted_instructions(void **state)
{
	(void)state;
	begin(AMD(25, 1), amd);
	script.from_replay = REPLAY_QUANTITIES;
	script.replay = replay_too_slow_over_half_the_time;
	pass_second(MODE_OP);
	const struct tally *rows[] = {&script.whole->total,
				      &profile_thread(script.whole, (struct thread_id){TID, TID, 0})->tally,
				      &profile_function(script.whole, SYMBOL_UNKNOWN, SYMBOL_UNKNOWN)->tally};
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		struct value elements = metric_value(METRIC_VECTOR_ELEMENTS, script.whole, rows[i]);

		assert_near(elements.number, 2 * 2 * G, 1);
		/* No error of replay's speed is left, only that of scaling up from half the time. */
		assert_near(elements.error, elements.number * 0.5 * 0.5, 1e-6 * G);
		assert_near(metric_value(METRIC_VECTOR_OP_RATIO, script.whole, rows[i]).number, 100 * 3 / 3.5, 1e-9);
	}
	assert_total(METRIC_FLOP_COUNT, 129, SOURCE_COUNTED);
	end();
}

/* The scripted overflows all fall in the first function. */
static void replay_invents_a_busy_function(struct profile *interval, struct thread *thread)
{
	struct cell *idle = thread_cell(thread, profile_function(interval, "idle", SYMBOL_UNKNOWN));
	const struct amount stores = {.sum = 8 * G, .covered = 1, .source = SOURCE_ESTIMATED};

	cell_add(idle, Q_USER_TIME, amount_from_os(1));
	profile_add_to_thread(interval, thread, Q_USER_TIME, amount_from_os(1));
	replay_vector_loop(interval, thread, SYMBOL_UNKNOWN, G, 1);
	replay_vector_loop(interval, thread, "idle", G, 1);
	cell_add(idle, Q_STORE_BYTES, stores);
	profile_add_to_thread(interval, thread, Q_STORE_BYTES, stores);
}

static void the_totals_mix_weighs_each_function_by_its_counted_instructions(void **state)
{
	(void)state;
	begin(AMD(25, 1), amd);
	script.from_replay = REPLAY_QUANTITIES;
	script.replay = replay_invents_a_busy_function;
	pass_second(MODE_OP);
	assert_total(METRIC_VECTOR_ELEMENTS, 2 * 2 * G, SOURCE_ESTIMATED);
	assert_non_null(tally_find(&script.whole->total, Q_STORE_BYTES));
	assert_near(tally_sum(&script.whole->total, Q_STORE_BYTES), 0, 0);
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_counter_is_not_counted_until_it_advances),
		scratch_test(counters_beat_replay_which_beats_proxies_and_dead_counters),
		scratch_test(replays_mix_is_scaled_to_the_counted_instructions),
		scratch_test(the_totals_mix_weighs_each_function_by_its_counted_instructions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
