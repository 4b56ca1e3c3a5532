#include "collectors/replay/schedule/aims.h"
#include "tests/unit/estimate/scene.h"
#include "tests/unit/unit.h"

#define WINDOW 1e-3
#define LOOP_OFFSET 0x100

static const struct thread_id first = {10, 10, 0}, second = {10, 11, 0};

static struct sampled_time sample_in(struct scene *scene, const char *name, struct thread_id thread, uint64_t entry)
{
	return (struct sampled_time){thread,	   false,	  entry + LOOP_OFFSET, scene_symbol(scene, name),
				     SCENE_PERIOD, .entry = entry};
}

static void add_windows(struct scene *scene, const char *name, int count)
{
	const struct stretch window = {first, STRETCH_WINDOW, .span = 0.1, .seconds = WINDOW, .clock_hz = 3e9};
	const struct part part = {scene_symbol(scene, name), {[M_INSTRUCTIONS] = 3e6, [M_BUSY_CYCLES] = 1e6}};

	while (count--)
		evidence_add(&scene->estimator.evidence, &window, &part, 1);
}

static void report(struct scene *scene, const char *name, double seconds)
{
	*ARRAY_PUSH(scene->samples) = (struct sampled){first, scene_symbol(scene, name), 1, seconds};
	scene_end_interval(scene, scene->now + 1);
}

static struct probe_hints hints_for(struct scene *scene, struct sampled_time *samples, size_t count)
{
	struct probe_hints hints = {0};

	aims_offer_functions(&hints, &scene->estimator.evidence, (struct latest_samples){samples, count});
	return hints;
}

static void only_what_runs_now_and_lacks_evidence_is_aimed_at(void **state)
{
	struct scene *scene = *state;
	struct sampled_time samples[] = {sample_in(scene, "known", first, 0x1000),
					 sample_in(scene, "new", first, 0x2000),
					 sample_in(scene, "hot", second, 0x3000)};

	add_windows(scene, "known", 50);
	report(scene, "known", 1);
	report(scene, "over", 1);
	report(scene, "hot", 0.1);
	struct probe_hints hints = hints_for(scene, samples, COUNT_OF(samples));

	assert_int_equal(hints.aim_count, 2);
	assert_int_equal(hints.aims[0].address, 0x3000 + LOOP_OFFSET);
	assert_int_equal(hints.aims[0].thread.tid, second.tid);
	assert_int_equal(hints.aims[1].address, 0x2000 + LOOP_OFFSET);
	assert_near(hints.need, 1, 0);
	assert_near(hints_for(scene, samples, 2).need, 0, 0);
}

static void one_speed_among_many_untimed_traces_is_not_enough(void **state)
{
	struct scene *scene = *state;
	struct sampled_time sample = sample_in(scene, "hot", first, 0x1000);
	struct stretch stretch = {first, STRETCH_TRACE, .span = 0.1, .seconds = WINDOW, .clock_hz = 3e9};
	const struct part part = {sample.symbol, {[M_INSTRUCTIONS] = 3e6, [M_BUSY_CYCLES] = 1e6}};

	for (int i = 0; i < 30; i++)
		evidence_add(&scene->estimator.evidence, &stretch, &part, 1);
	stretch.kind = STRETCH_WINDOW;
	stretch.aimed = true;
	evidence_add(&scene->estimator.evidence, &stretch, &part, 1);
	report(scene, "hot", 1);
	assert_int_equal(hints_for(scene, &sample, 1).aim_count, 1);

	double need = scene->estimator.need;

	for (int i = 0; i < 8; i++)
		aims_count(&scene->estimator.evidence, sample.symbol, false);
	report(scene, "hot", 1);
	assert_true(scene->estimator.need < need);
}

/* It runs in every fifth list, so an aim meets it only if it comes with one of the two lists before. */
static void code_that_takes_turns_is_aimed_at_before_its_turn(void **state)
{
	struct scene *scene = *state;
	struct sampled_time samples[] = {sample_in(scene, "steady", first, 0x1000),
					 sample_in(scene, "stage", first, 0x2000)};

	report(scene, "steady", 1);
	report(scene, "stage", 2);
	for (int list = 0; list < 25; list++) {
		struct probe_hints hints = hints_for(scene, samples, list % 5 || list > 15 ? 1 : 2);
		bool is_due = list % 5 >= 3 && list < 20;

		if (list >= 5)
			assert_int_equal(hints.aims[0].address, (is_due ? 0x2000 : 0x1000) + LOOP_OFFSET);
	}
}

static void aims_end_once_they_have_succeeded_or_often_failed(void **state)
{
	struct scene *scene = *state;
	struct sampled_time easy = sample_in(scene, "easy", first, 0x1000),
			    hard = sample_in(scene, "hard", first, 0x2000);

	assert_int_equal(hints_for(scene, &easy, 1).aim_count, 1);
	add_windows(scene, "easy", 2);
	assert_int_equal(hints_for(scene, &easy, 1).aim_count, 0);
	for (int tried = 0; tried <= 2 * TRACES_WANTED; tried++) {
		assert_int_equal(hints_for(scene, &hard, 1).aim_count, tried < 2 * TRACES_WANTED);
		aims_count(&scene->estimator.evidence, hard.symbol, false);
	}
}

static void code_that_resists_gives_way_to_lesser_code(void **state)
{
	struct scene *scene = *state;
	struct sampled_time samples[] = {sample_in(scene, "hard", first, 0x1000),
					 sample_in(scene, "small", first, 0x2000)};

	report(scene, "hard", 0.6);
	report(scene, "small", 0.1);
	for (int failures = 0; failures < 3; failures++) {
		assert_string_equal(hints_for(scene, samples, 2).aims[0].symbol->name, failures < 2 ? "hard" : "small");
		aims_count(&scene->estimator.evidence, samples[0].symbol, false);
	}
}

static void pftops_own_code_gets_no_aim(void **state)
{
	struct sampled_time own = sample_in(*state, FUNCTION_PFTOP, first, 0x1000);

	assert_int_equal(hints_for(*state, &own, 1).aim_count, 0);
}

static void the_worthiest_are_kept_when_there_are_too_many(void **state)
{
	struct scene *scene = *state;
	struct sampled_time samples[MOST_AIMS + 2];

	for (size_t i = 0; i < COUNT_OF(samples); i++) {
		samples[i] = sample_in(scene, (char[]){(char)('a' + i), '\0'}, first, 0x1000 * (i + 1));
		samples[i].seconds = i % 2 ? 1.0 / (double)i : (double)i + 2;
	}
	struct probe_hints hints = hints_for(scene, samples, COUNT_OF(samples));

	assert_int_equal(hints.aim_count, MOST_AIMS);
	for (size_t i = 0; i < MOST_AIMS; i++)
		assert_int_equal(hints.aims[i].symbol->name[0], "ecab"[i]);
}

static void a_call_is_timed_whole_unless_the_thread_stays_in_it(void **state)
{
	struct scene *scene = *state;
	struct sampled_time samples[] = {sample_in(scene, "long", first, 0x1000),
					 sample_in(scene, "brief", second, 0x2000),
					 sample_in(scene, "long", first, 0x1000)};
	struct probe_hints hints = hints_for(scene, samples, COUNT_OF(samples));

	assert_int_equal(hints.aim_count, 2);
	assert_true(hints.aims[0].is_for_speed);
	assert_int_equal(hints.aims[0].entry, 0);
	assert_int_equal(hints.aims[1].entry, 0x2000);
}

static void no_breakpoint_waits_in_a_line_that_has_samples(void **state)
{
	struct scene *scene = *state;
	struct sampled_time samples[] = {sample_in(scene, "brief", first, 0x1000),
					 sample_in(scene, "other", second, 0)};

	samples[1].address = 0x1040;
	assert_int_equal(hints_for(scene, samples, 2).aims[0].entry, 0x1000);
	samples[1].address = 0x103f;
	assert_int_equal(hints_for(scene, samples, 2).aims[0].entry, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		in_a_scene(only_what_runs_now_and_lacks_evidence_is_aimed_at),
		in_a_scene(code_that_takes_turns_is_aimed_at_before_its_turn),
		in_a_scene(aims_end_once_they_have_succeeded_or_often_failed),
		in_a_scene(code_that_resists_gives_way_to_lesser_code),
		in_a_scene(pftops_own_code_gets_no_aim),
		in_a_scene(the_worthiest_are_kept_when_there_are_too_many),
		in_a_scene(a_call_is_timed_whole_unless_the_thread_stays_in_it),
		in_a_scene(no_breakpoint_waits_in_a_line_that_has_samples),
		in_a_scene(one_speed_among_many_untimed_traces_is_not_enough),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
