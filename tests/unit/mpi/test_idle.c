#include "runtime/mpi/idle.h"
#include "tests/unit/unit.h"

#define MILLISECOND UINT64_C(1000000)
#define MEGABYTE UINT64_C(1000000)
#define FOR_THE_CALL 2000

static uint64_t first_allowance(struct outcome outcome, uint64_t duration, uint64_t polling)
{
	return transfer_allowance(&(struct pace){0}, outcome, duration, polling);
}

static void a_barrier_is_all_idle_and_a_local_call_never(UNUSED_STATE)
{
	assert_int_equal(first_allowance((struct outcome){ACTIVITY_WAITING, 0, 0}, MILLISECOND, 0), 0);
	assert_true(first_allowance((struct outcome){ACTIVITY_LOCAL, MEGABYTE, 0}, MILLISECOND, 500) == NEVER_IDLE);
}

static void data_gets_a_nanosecond_a_byte(UNUSED_STATE)
{
	assert_int_equal(first_allowance((struct outcome){ACTIVITY_TRANSFER, MEGABYTE, 0}, 50 * MILLISECOND, 0),
			 MILLISECOND + FOR_THE_CALL);
}

static void a_quick_call_lowers_the_allowance_until_the_size_changes(UNUSED_STATE)
{
	struct outcome large = {ACTIVITY_TRANSFER, 10 * MEGABYTE, 0}, larger = {ACTIVITY_TRANSFER, 20 * MEGABYTE, 0};
	struct pace pace = {0};

	transfer_allowance(&pace, large, MILLISECOND, 0);
	assert_int_equal(transfer_allowance(&pace, large, 50 * MILLISECOND, 0), 2 * MILLISECOND + FOR_THE_CALL);
	assert_int_equal(transfer_allowance(&pace, larger, 50 * MILLISECOND, 0), 20 * MILLISECOND + FOR_THE_CALL);
}

static void polling_is_idle_for_a_receiver_but_not_for_a_sender(UNUSED_STATE)
{
	struct outcome receive = {ACTIVITY_COMPLETION, 10 * MEGABYTE, 10 * MEGABYTE};
	struct outcome send = {ACTIVITY_COMPLETION, 10 * MEGABYTE, 0};

	assert_int_equal(first_allowance(receive, 7 * MILLISECOND, 5 * MILLISECOND), 2 * MILLISECOND + FOR_THE_CALL);
	assert_true(first_allowance(send, 7 * MILLISECOND, 5 * MILLISECOND) >= 7 * MILLISECOND);
}

static void file_io_is_idle_only_while_it_polls(UNUSED_STATE)
{
	struct outcome file = {ACTIVITY_FILE, 0, 0};

	assert_int_equal(first_allowance(file, 7 * MILLISECOND, 0), 7 * MILLISECOND);
	assert_int_equal(first_allowance(file, 7 * MILLISECOND, 5 * MILLISECOND), 2 * MILLISECOND + FOR_THE_CALL);
}

static uint64_t time_now, clock_reads;

static uint64_t read_clock(void)
{
	clock_reads++;
	return time_now;
}

static void iterate(struct timing *timing, int iterations, uint64_t nanoseconds_each)
{
	for (int i = 0; i < iterations; i++) {
		time_now += nanoseconds_each;
		timing_note_poll(timing, read_clock);
	}
}

static void only_short_iterations_count_as_polling(UNUSED_STATE)
{
	struct timing timing = {0};

	iterate(&timing, 100, 10000);
	iterate(&timing, 100000, 20);
	iterate(&timing, 100, 10000);
	assert_near(timing.polling, 100000 * 20, FOR_THE_CALL);
	assert_true(clock_reads < 5000);
}

static void a_quick_test_that_fails_is_idle(UNUSED_STATE)
{
	struct outcome test = {ACTIVITY_VAIN_POLL, MEGABYTE, 0};

	assert_int_equal(first_allowance(test, 100, 0), 0);
	assert_true(first_allowance(test, 100000, 0) >= 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_barrier_is_all_idle_and_a_local_call_never),
		cmocka_unit_test(data_gets_a_nanosecond_a_byte),
		cmocka_unit_test(a_quick_call_lowers_the_allowance_until_the_size_changes),
		cmocka_unit_test(polling_is_idle_for_a_receiver_but_not_for_a_sender),
		cmocka_unit_test(file_io_is_idle_only_while_it_polls),
		cmocka_unit_test(only_short_iterations_count_as_polling),
		cmocka_unit_test(a_quick_test_that_fails_is_idle),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
