#include "collectors/replay/outcomes.h"
#include "tests/unit/unit.h"

#include <string.h>

static void assert_remedy(struct restrictions here, const char *remedy)
{
	const struct attempt refusal = {.stretch.thread = {42, 43, 0}, .outcome = ATTEMPT_PTRACE_REFUSED};
	AUTO_FREE char *text = obstacle_describe(&refusal, here);

	if (!strstr(text, remedy))
		fail_msg("no \"%s\" in \"%s\"", remedy, text);
}

static void a_refusal_names_its_remedy(void **state)
{
	(void)state;
	assert_remedy((struct restrictions){.ptrace_scope = 1},
		      "use `pftop -- COMMAND`, or run: sudo sysctl kernel.yama.ptrace_scope=0");
	assert_remedy((struct restrictions){.ptrace_scope = 2},
		      "=2 restricts; run: sudo sysctl kernel.yama.ptrace_scope=0");
	assert_remedy((struct restrictions){.ptrace_scope = 3, .filtered = true}, "until a reboot");
	assert_remedy((struct restrictions){.filtered = true}, "docker run --cap-add SYS_PTRACE");
	assert_remedy((struct restrictions){.ptrace_scope = 1, .filtered = true}, "docker run --cap-add SYS_PTRACE");
	assert_remedy((struct restrictions){.filtered = true, .in_podman = true}, "podman run --cap-add SYS_PTRACE");
	assert_remedy((struct restrictions){.ptrace_scope = NAN}, "sudo pftop -p 42");
}

static void add(struct outcomes *outcomes, enum attempt_outcome outcome, int count)
{
	while (count--)
		outcomes_add(outcomes, &(struct attempt){.outcome = outcome});
}

static void assert_note(struct outcomes *outcomes, bool works, bool warning, const char *words)
{
	struct profile *interval = profile_create();

	assert_int_equal(outcomes_explain(outcomes, interval), works);
	const struct note *note = map_first(&interval->notes);
	assert_int_equal(note->warning, warning);
	if (!strstr(note->text, words))
		fail_msg("no \"%s\" in \"%s\"", words, note->text);
	profile_destroy(interval);
}

static void the_note_follows_a_debugger_that_comes_and_goes(void **state)
{
	struct outcomes outcomes = {0};

	(void)state;
	assert_note(&outcomes, true, false, "caught no thread");
	add(&outcomes, ATTEMPT_DEBUGGED, 1);
	assert_note(&outcomes, false, true, "debugger");
	assert_note(&outcomes, false, true, "debugger");
	add(&outcomes, ATTEMPT_VERIFIED, 7);
	add(&outcomes, ATTEMPT_MISSED, 50);
	add(&outcomes, ATTEMPT_DIVERGED, 1);
	add(&outcomes, ATTEMPT_SPINNING, 2);
	assert_note(&outcomes, true, false, "verified 7 of 10 stretches; 2 were spinning");
	add(&outcomes, ATTEMPT_DEBUGGED, 10);
	assert_note(&outcomes, true, true, "debugger");
}

static void a_stray_window_hides_no_obstacle(void **state)
{
	struct outcomes outcomes = {0};

	(void)state;
	add(&outcomes, ATTEMPT_OUT_OF_REACH, 100);
	assert_note(&outcomes, false, true, "cannot take");
	add(&outcomes, ATTEMPT_VERIFIED, 1);
	assert_note(&outcomes, true, true, "cannot take");
	assert_note(&outcomes, true, true, "cannot take");
	add(&outcomes, ATTEMPT_VERIFIED, 9);
	assert_note(&outcomes, true, false, "verified 10 of 10");
}

static void only_an_exposed_thread_that_keeps_running_is_an_obstacle(void **state)
{
	struct outcomes outcomes = {0};

	(void)state;
	add(&outcomes, ATTEMPT_EXPOSED, 1);
	assert_note(&outcomes, true, false, "caught no thread");
	add(&outcomes, ATTEMPT_EXPOSED, 2);
	assert_note(&outcomes, false, true, "pthread_sigmask");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refusal_names_its_remedy),
		cmocka_unit_test(a_stray_window_hides_no_obstacle),
		cmocka_unit_test(only_an_exposed_thread_that_keeps_running_is_an_obstacle),
		cmocka_unit_test(the_note_follows_a_debugger_that_comes_and_goes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
