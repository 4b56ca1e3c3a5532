#include "collectors/replay/helper/report.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static void a_repeated_store_takes_a_cycle_for_each_line(UNUSED_STATE)
{
	const struct machine machine = machine_from_sysfs();
	float cycles_of_a_run = 1;
	const struct executed_block copy = {
		0x1000, 1, {.instructions = 1, .store_bytes = 64000}, .size = 2, .note = &cycles_of_a_run};
	struct memory_model *memory = memory_model_create(&machine);
	struct report report = {0};

	report_describe(&report, &(struct window_result){.total = copy.work, .blocks = &copy, .block_count = 1}, memory,
			NULL, &machine, 1);
	assert_near(report.totals[M_BUSY_CYCLES], 1000, 1e-9);
	free(report.pieces.items);
	memory_model_destroy(memory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_repeated_store_takes_a_cycle_for_each_line)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
