#include "tests/unit/unit.h"

#include "collectors/waits/wait_books.h"
#include "model/python.h"
#include "model/time_groups.h"

#include <stdlib.h>

static const struct symbol serve = {"serve", "app"}, save = {"save", "app"};

static struct sighting *wait_in(struct blocked_thread *thread, const struct symbol *function, enum time_kind kind)
{
	return sightings_obtain(&thread->sightings, (struct sighted_place){kind, "futex", "", &function, 1, true});
}

static void book(struct blocked_thread *thread, struct stack_times *times, struct blocked_figures figures)
{
	struct wait_books books = {{times}};

	wait_books_add(&books, thread, figures);
	wait_books_close(&books, figures.elapsed);
}

static struct time_amount amount_of(const struct stack_times *times, enum time_kind kind)
{
	struct time_amount sum = {0};

	MAP_FOR_EACH (const struct stack_time, row, &times->rows)
		if (row->place.kind == kind)
			time_amount_add(&sum, row->amount);
	return sum;
}

static void a_thread_that_has_not_run_is_timed_exactly_and_the_rest_is_scaled(UNUSED_STATE)
{
	struct blocked_thread thread = {0};
	struct stack_times times = {0};

	/* The lock is nearest for 0.1 s, the disk for 0.2 s, and then surely for 0.5 s more. */
	blocked_note(&thread, wait_in(&thread, &serve, WAIT_LOCK), 1, 0.1);
	blocked_note(&thread, wait_in(&thread, &save, WAIT_DISK), 2, 0.2);
	assert_true(blocked_confirm(&thread, 2, 0.7));
	assert_false(blocked_confirm(&thread, 3, 0.8));
	blocked_note(&thread, NULL, 3, 1.0);
	book(&thread, &times, (struct blocked_figures){.blocked = 0.65, .elapsed = 1, .switches = 3, .watched = true});
	assert_near(amount_of(&times, WAIT_LOCK).seconds, 0.05, 1e-9);
	assert_near(amount_of(&times, WAIT_DISK).seconds, 0.6, 1e-9);
	assert_true(amount_of(&times, WAIT_LOCK).variance > 0);
	sightings_deinit(&thread.sightings);
	stack_times_deinit(&times);
}

static void a_wait_for_a_cpu_that_is_counted_late_is_taken_back(UNUSED_STATE)
{
	struct blocked_thread thread = {0};
	struct stack_times times = {0};
	const double figures[] = {0.3, -0.1, 0.4};

	for (int i = 0; i < 3; i++) {
		blocked_note(&thread, wait_in(&thread, &serve, WAIT_LOCK), i, i + 1);
		book(&thread, &times, (struct blocked_figures){figures[i], 1, 50, true});
	}
	assert_near(stack_times_seconds(&times), 0.6, 1e-9);
	sightings_deinit(&thread.sightings);
	stack_times_deinit(&times);
}

static void an_earlier_wait_stands_in_only_while_looks_are_too_few(UNUSED_STATE)
{
	struct blocked_thread thread = {0};
	struct stack_times times = {0};

	blocked_note(&thread, wait_in(&thread, &serve, WAIT_LOCK), 1, 0.5);
	blocked_note(&thread, NULL, 2, 1);
	book(&thread, &times, (struct blocked_figures){0.5, 1, 50, true});
	book(&thread, &times, (struct blocked_figures){0.25, 1, 50, true});
	assert_near(stack_times_seconds(&times), 0.75, 1e-9);
	for (int look = 1; look <= 100; look++)
		blocked_note(&thread, NULL, 2 + look, 2 + look * 0.01);
	book(&thread, &times, (struct blocked_figures){0.25, 1, 50, true});
	assert_near(stack_times_seconds(&times), 0.75, 1e-9);
	sightings_deinit(&thread.sightings);
	stack_times_deinit(&times);
}

/* Like threads, which wait in one place for part of a second, and run for the rest. */
struct crowd {
	int threads;
	enum time_kind kind;
	double blocked, switches;
	enum holder holder;
	bool has_no_work;
};

/* Returns the amount of the first crowd. */
static struct time_amount book_crowds(struct crowd first, struct crowd second)
{
	struct stack_times times = {0};
	struct wait_books books = {{&times}};

	for (int i = 0; i < first.threads + second.threads; i++) {
		struct crowd crowd = i < first.threads ? first : second;
		struct blocked_thread thread = {0};
		struct sighting *sighting = wait_in(&thread, &serve, crowd.kind);

		sighting->for_work = crowd.kind != WAIT_SLEEP && crowd.kind != WAIT_DISK;
		sighting->holder = crowd.holder;
		sighting->has_no_work = crowd.has_no_work;
		blocked_note(&thread, sighting, 1, 1);
		wait_books_add(&books, &thread, (struct blocked_figures){crowd.blocked, 1, crowd.switches, true});
		sightings_deinit(&thread.sightings);
	}
	wait_books_close(&books, 1);
	struct time_amount amount = amount_of(&times, first.kind);

	stack_times_deinit(&times);
	return amount;
}

static void a_crowd_is_an_idle_pool_unless_one_of_it_is_always_at_work(UNUSED_STATE)
{
	const struct crowd none = {0}, two_at_work = {8, WAIT_CONDITION, 0.75, 50};

	assert_near(book_crowds((struct crowd){8, WAIT_CONDITION, 0.95, 50}, none).idle_seconds, 7.6, 1e-9);
	assert_near(book_crowds(two_at_work, none).idle_seconds, 0, 0);
	assert_near(book_crowds((struct crowd){100, WAIT_CONDITION, 0.98, 2}, none).idle_seconds, 0, 0);
	assert_near(book_crowds(two_at_work, (struct crowd){20, WAIT_CONDITION, 1, 0}).idle_seconds, 20, 1e-9);
	assert_near(book_crowds((struct crowd){8, WAIT_NETWORK, 0.75, 50}, none).idle_seconds, 6, 1e-9);
}

static void a_crowd_that_is_never_woken_may_be_a_stuck_queue(UNUSED_STATE)
{
	const struct crowd none = {0};

	assert_near(book_crowds((struct crowd){4, WAIT_CONDITION, 1, 0}, none).surely_idle_seconds, 0, 0);
	assert_near(book_crowds((struct crowd){4, WAIT_NETWORK, 1, 0}, none).surely_idle_seconds, 0, 0);
	assert_near(book_crowds((struct crowd){4, WAIT_LOCK, 1, 0, HOLDER_WAITS_FOR_WORK}, none).surely_idle_seconds, 0,
		    0);
	assert_near(book_crowds((struct crowd){4, WAIT_CONDITION, 1, 0, .has_no_work = true}, none).surely_idle_seconds,
		    4, 1e-9);
}

static void a_lock_is_contended_only_while_its_holder_works(UNUSED_STATE)
{
	const struct crowd leader = {1, WAIT_NETWORK, 0.9, 50}, writer = {1, WAIT_DISK, 0.9, 50};
	const struct {
		enum holder holder;
		double switches;
		struct crowd other;
		double idle, holder_waiting;
	} cases[] = {{HOLDER_WORKS, 50, leader, 0, 0},		{HOLDER_WAITS_FOR_WORK, 0, leader, 4, 4},
		     {HOLDER_WAITS_FOR_WORK, 50, writer, 0, 4}, {HOLDER_WAITS_FOR_PEER, 0, writer, 0, 4},
		     {HOLDER_UNKNOWN, 50, leader, 0, 4},	{HOLDER_UNKNOWN, 0, writer, 0, 4},
		     {HOLDER_UNKNOWN, 50, writer, 0, 0}};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct time_amount amount = book_crowds(
			(struct crowd){4, WAIT_LOCK, 1, cases[i].switches, cases[i].holder}, cases[i].other);

		assert_near(amount.idle_seconds, cases[i].idle, 1e-9);
		assert_near(amount.holder_waiting_seconds, cases[i].holder_waiting, 1e-9);
	}
	/* A thread does not wait behind its own work. */
	assert_near(book_crowds((struct crowd){1, WAIT_LOCK, 0.2, 50}, (struct crowd){0}).holder_waiting_seconds, 0.2,
		    1e-9);
	assert_near(book_crowds((struct crowd){2, WAIT_LOCK, 0.5, 50}, (struct crowd){0}).holder_waiting_seconds, 0, 0);
}

/* It fills one second with a wait, after another with some other wait if it has had work. */
static double idle_seconds_of(enum time_kind kind, bool has_had_work, struct blocked_figures figures)
{
	struct blocked_thread thread = {0};
	struct stack_times times = {0};

	for (int second = !has_had_work; second < 2; second++) {
		blocked_note(&thread, NULL, 0, second);
		blocked_note(&thread, wait_in(&thread, &serve, second ? kind : WAIT_DISK), 1, second);
		blocked_confirm(&thread, 1, second + 1);
		book(&thread, &times, figures);
	}
	double seconds = amount_of(&times, kind).idle_seconds;

	sightings_deinit(&thread.sightings);
	stack_times_deinit(&times);
	return seconds;
}

static void a_thread_that_sleeps_while_others_work_is_idle(UNUSED_STATE)
{
	assert_near(idle_seconds_of(WAIT_SLEEP, true, (struct blocked_figures){0.99, 1, 50, true, 0.001, 0.3}), 0.99,
		    1e-9);
	assert_near(idle_seconds_of(WAIT_SLEEP, true, (struct blocked_figures){0.99, 1, 50, true, 0.001, 0.002}), 0, 0);
	assert_near(idle_seconds_of(WAIT_SLEEP, true, (struct blocked_figures){0.95, 1, 50, true, 0.05, 0.3}), 0, 0);
}

static void the_sleep_of_a_process_with_one_thread_is_not_idle(UNUSED_STATE)
{
	assert_near(idle_seconds_of(WAIT_SLEEP, false, (struct blocked_figures){1, 1, 0, true}), 1, 1e-9);
	assert_near(idle_seconds_of(WAIT_SLEEP, false, (struct blocked_figures){1, 1, 0, true, .is_only_thread = true}),
		    0, 0);
}

static void a_wait_for_a_child_is_idle_only_in_a_wrapper(UNUSED_STATE)
{
	const struct blocked_figures one_wait = {1, 1, 0, true};

	assert_near(idle_seconds_of(WAIT_CHILD, false, one_wait), 1, 1e-9);
	assert_near(idle_seconds_of(WAIT_CHILD, true, one_wait), 0, 0);
}

static void idle_threads_do_not_hide_a_wait_in_the_same_function(UNUSED_STATE)
{
	struct stack_times times = {0};

	for (int idle = 0; idle < 2; idle++) {
		const struct function *frames[] = {stack_times_function(&times, idle ? "janitor" : "main", "app"),
						   stack_times_function(&times, "nap", "app")};

		stack_times_add(&times, (struct time_place){WAIT_SLEEP, "nanosleep", "", frames, 2},
				(struct time_amount){idle ? 6 : 3, .idle_seconds = idle * 6});
	}
	struct time_groups groups = time_groups_of(&times, BY_REMEDY);
	assert_false(time_group_is_idle(&groups.items[0]));
	assert_near(groups.items[0].amount.seconds, 3, 0);
	free(groups.items);
	stack_times_deinit(&times);
}

static void calls_that_were_counted_part_of_the_time_are_scaled_up(UNUSED_STATE)
{
	assert_near(time_amount_calls((struct time_amount){4, .calls = 600, .counted_seconds = 3}), 800, 1e-9);
	assert_near(time_amount_calls((struct time_amount){4, .calls = 600, .counted_seconds = 1}), 0, 0);
}

static void many_objects_are_folded_and_keep_their_function_and_total(UNUSED_STATE)
{
	struct stack_times times = {0};
	const int count = 2 * STACK_TIME_LIMIT;

	for (int i = 1; i <= count; i++) {
		AUTO_FREE char *path = string_format("/data/%d", i);
		const struct function *frame = stack_times_function(&times, "save", "app");

		stack_times_add(&times, (struct time_place){WAIT_DISK, "read", path, &frame, 1},
				(struct time_amount){i});
		stack_times_prune(&times);
		assert_true(map_count(&times.rows) <= STACK_TIME_LIMIT);
	}
	struct time_groups groups = time_groups_of(&times, BY_REMEDY);
	assert_int_equal(groups.count, 1);
	assert_near(groups.items[0].amount.seconds, count * (count + 1.0) / 2, 1e-3);
	free(groups.items);
	stack_times_deinit(&times);
}

static enum time_kind kind_under(const char *inner, const char *outer)
{
	const struct symbol frames[] = {{inner, "app"}, {outer, "app"}};
	struct unwound stack = {.symbols = {&frames[0], &frames[1]}, .depth = 2};
	struct wait wait = {{WAIT_CONDITION}, "futex", 0x1000};

	wait_refine(&wait, &stack);
	return wait.target.kind;
}

static void the_callers_tell_what_a_futex_is(UNUSED_STATE)
{
	assert_int_equal(kind_under("sem_wait", "LWLockAcquire"), WAIT_LOCK);
	assert_int_equal(kind_under("syscall", "take_mutex"), WAIT_LOCK);
	assert_int_equal(kind_under("pthread_cond_wait", "with_lock"), WAIT_CONDITION);
	assert_int_equal(kind_under("pthread_cond_wait", "ObjectMonitor::EnterI(JavaThread*)"), WAIT_LOCK);
	assert_int_equal(kind_under("sem_clockwait", "read_block"), WAIT_CONDITION);
	assert_int_equal(kind_under("syscall", "await(std::unique_lock<std::mutex>&)"), WAIT_CONDITION);
	assert_int_equal(kind_under("__pthread_clockjoin_ex", "main"), WAIT_CHILD);
}

static void python_frames_that_were_not_read_answer_for_a_wait(UNUSED_STATE)
{
	struct stack_times times = {0};
	const struct function *frames[] = {stack_times_function(&times, FUNCTION_PYTHON, ""),
					   stack_times_function(&times, FUNCTION_GIL, ""),
					   stack_times_function(&times, "pthread_cond_timedwait", "libc.so.6")};

	assert_ptr_equal(time_place_owner(&(struct time_place){.frames = frames, .depth = 3}), frames[0]);
	stack_times_deinit(&times);
}

static void python_answers_for_code_with_no_name_and_for_its_own_threads(UNUSED_STATE)
{
	struct stack_times times = {0};
	const struct function *frames[] = {stack_times_function(&times, "save", "job.py"),
					   stack_times_function(&times, "job.py:7", "job.py"),
					   stack_times_function(&times, "db_step", "libdb.so"),
					   stack_times_function(&times, "libdb.so+0x1200", "libdb.so"),
					   stack_times_function(&times, "fsync", "libc.so.6")};
	const struct function *pool[] = {
		stack_times_function(&times, "_worker", PYTHON_STANDARD_LIBRARY "thread.py"),
		stack_times_function(&times, "thread.py:81", PYTHON_STANDARD_LIBRARY "thread.py"), frames[4]};

	assert_string_equal(time_place_line(&(struct time_place){.frames = frames, .depth = 5}), "job.py:7");
	assert_ptr_equal(time_place_owner(&(struct time_place){.frames = frames, .depth = 3}), frames[2]);
	assert_ptr_equal(time_place_owner(&(struct time_place){.frames = frames + 2, .depth = 3}), frames[3]);
	assert_ptr_equal(time_place_owner(&(struct time_place){.frames = pool, .depth = 3}), pool[0]);
	stack_times_deinit(&times);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_that_has_not_run_is_timed_exactly_and_the_rest_is_scaled),
		cmocka_unit_test(a_wait_for_a_cpu_that_is_counted_late_is_taken_back),
		cmocka_unit_test(an_earlier_wait_stands_in_only_while_looks_are_too_few),
		cmocka_unit_test(a_crowd_is_an_idle_pool_unless_one_of_it_is_always_at_work),
		cmocka_unit_test(a_crowd_that_is_never_woken_may_be_a_stuck_queue),
		cmocka_unit_test(a_lock_is_contended_only_while_its_holder_works),
		cmocka_unit_test(the_sleep_of_a_process_with_one_thread_is_not_idle),
		cmocka_unit_test(a_thread_that_sleeps_while_others_work_is_idle),
		cmocka_unit_test(a_wait_for_a_child_is_idle_only_in_a_wrapper),
		cmocka_unit_test(idle_threads_do_not_hide_a_wait_in_the_same_function),
		cmocka_unit_test(calls_that_were_counted_part_of_the_time_are_scaled_up),
		cmocka_unit_test(python_answers_for_code_with_no_name_and_for_its_own_threads),
		cmocka_unit_test(many_objects_are_folded_and_keep_their_function_and_total),
		cmocka_unit_test(the_callers_tell_what_a_futex_is),
		cmocka_unit_test(python_frames_that_were_not_read_answer_for_a_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
