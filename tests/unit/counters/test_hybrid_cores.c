/* Counting on a CPU with two kinds of core. */
#include "tests/unit/counters/scripted_pmu.h"

static void begin_hybrid(double efficient_seconds)
{
	static const struct rate atom[] = {{0x3c, 2 * G}, {0xc0, G}, {0x734, G}, {0x83d0, G}, {0xe08, 4e6}, {0}};

	begin(INTEL(151), intel);
	scratch_write("sys/bus/event_source/devices/cpu_core/cpus", "0-3\n");
	scratch_write("sys/bus/event_source/devices/cpu_core/type", "4\n");
	scratch_write("sys/bus/event_source/devices/cpu_atom/cpus", "4-5,7\n");
	scratch_write("sys/bus/event_source/devices/cpu_atom/type", "10\n");
	script.rates[1] = atom;
	script.seconds_on[0] = 1 - efficient_seconds;
	script.seconds_on[1] = efficient_seconds;
}

static void hybrid_cores_add_up(void **state)
{
	(void)state;
	begin_hybrid(0.25);
	pass_second(MODE_MEM);
	assert_total(METRIC_CYCLES, 0.75 * 3 * G + 0.25 * 2 * G, SOURCE_COUNTED);
	assert_total(METRIC_INSTRUCTIONS, 0.75 * 2 * G + 0.25 * G, SOURCE_COUNTED);
	assert_total(METRIC_L1D_MISS_TIME, 0.75 * 0.25 + 0.25 * 0.5, SOURCE_COUNTED);
	assert_reason(METRIC_FLOP_COUNT, "every kind of core");
	end();
}

static void flops_are_counted_only_while_no_efficiency_core_is_used(UNUSED_STATE)
{
	begin_hybrid(0);
	pass_second(MODE_OP);
	/* The performance cores have no 512-bit instructions. */
	assert_total(METRIC_FLOP_COUNT, 1 + 2 * 2 + 3 * 4, SOURCE_COUNTED);
	end();

	begin_hybrid(0.001);
	script.from_replay = REPLAY_QUANTITIES;
	pass_second(MODE_OP);
	assert_total(METRIC_FLOP_COUNT, 0.999 * 2 * G + 0.001 * G, SOURCE_ESTIMATED);
	end();
}

static void both_kinds_of_core_count_a_quantity_in_the_same_run(UNUSED_STATE)
{
	for (int runs = 2; runs <= 5; runs++) {
		int with_misses = 0;

		for (int run = 0; run < runs; run++) {
			begin_hybrid(0.5);
			script.counters = 6;
			script.settings.repeat = runs;
			script.under_test = counters_create((struct counters_options){
				.settings = &script.settings, .run_number = run, .root = "."});
			pass_second(MODE_PIPELINE);
			if (value_known(total(METRIC_DTLB_MISS)))
				assert_total(METRIC_DTLB_MISS, 4e6, SOURCE_COUNTED);
			with_misses += value_known(total(METRIC_DTLB_MISS));
			end();
		}
		assert_true(with_misses > 0);
	}
}

static void counts_that_lack_a_cpu_are_not_shown(UNUSED_STATE)
{
	begin(INTEL(85), intel);
	script.cpu_added = true;
	pass_second(MODE_OP);
	assert_reason(METRIC_INSTRUCTIONS, "come online");
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(hybrid_cores_add_up),
		scratch_test(flops_are_counted_only_while_no_efficiency_core_is_used),
		scratch_test(both_kinds_of_core_count_a_quantity_in_the_same_run),
		scratch_test(counts_that_lack_a_cpu_are_not_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
