#include "report/diff/diff.h"

#include "base/text.h"
#include "report/diff/tables.h"
#include "report/text/names.h"
#include "report/text/prose.h"
#include "snapshot/snapshot.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* So that 1.1 s after 1.0 s is a rise of 10%, and not of a rounding error more. */
#define ROUNDING_PERCENT 1e-9

static const char *const side_names[SIDE_COUNT] = {"old", "new"};

/* The one figure that the headline and the gates are about. */
struct focus {
	char *name;
	struct measure measure;
	struct pair pair;
	struct change change;
};

__attribute__((format(printf, 3, 4))) static void say(FILE *stream, char bullet, const char *format, ...)
{
	struct text_buffer buffer;
	va_list arguments;

	va_start(arguments, format);
	vfprintf(text_buffer_open(&buffer), format, arguments);
	va_end(arguments);
	AUTO_FREE char *text = text_buffer_close(&buffer);
	AUTO_FREE char *clean = text_clean(text);
	prose_print(stream, bullet, clean);
}

static void print_run(FILE *stream, enum side side, const char *path, const struct run *run)
{
	AUTO_FREE char *name = text_clean(path);
	AUTO_FREE char *command = prose_clipped(run->command ?: "?", REPORT_WIDTH / 2);

	fprintf(stream, "  %s: %s, `%s`", side_names[side], name, command);
	if (run->mean_of > 1)
		fprintf(stream, ", mean of %d runs", run->mean_of);
	fputc('\n', stream);
}

static void warn_if_different(FILE *stream, const char *what, const char *old, const char *new)
{
	if (!old || !new || !strcmp(old, new))
		return;
	AUTO_FREE char *short_old = prose_clipped(old, REPORT_WIDTH);
	AUTO_FREE char *short_new = prose_clipped(new, REPORT_WIDTH);
	say(stream, '!', "Warning: the %s differ: `%s`, then `%s`.", what, short_old, short_new);
}

static bool ended_alike(const struct run *old, const struct run *new)
{
	return old->ending == new->ending && old->ending_code == new->ending_code;
}

static bool seen_whole(const struct run *run)
{
	return run->launched && run->ending != ENDING_RUNNING && run->ending != ENDING_DETACHED;
}

static void print_warnings(FILE *stream, const struct run *old, const struct run *new)
{
	AUTO_FREE char *old_ending = ending_text(old);
	AUTO_FREE char *new_ending = ending_text(new);

	warn_if_different(stream, "commands", old->command, new->command);
	warn_if_different(stream, "machines", old->host, new->host);
	warn_if_different(stream, "machines' CPUs", old->cpu_model, new->cpu_model);
	warn_if_different(stream, "machines' kernels", old->kernel, new->kernel);
	warn_if_different(stream, "sources of counts", old->counts_from, new->counts_from);
	if (old->quota_cpus != new->quota_cpus)
		say(stream, '!', "Warning: the CPU quotas differ: %.3g, then %.3g (0 is none).", old->quota_cpus,
		    new->quota_cpus);
	if (!ended_alike(old, new))
		say(stream, '!', "Warning: the runs ended differently: the old one %s, and the new one %s.", old_ending,
		    new_ending);
	if (!seen_whole(old) || !seen_whole(new))
		say(stream, '!',
		    "Warning: a run was watched only in part, so its times and counts depend on how long. Compare "
		    "ratios, such as --metric cpi.");
}

static void warn_if_ranks_differ(FILE *stream, const struct profile *const profiles[SIDE_COUNT])
{
	size_t old = map_count(&profiles[OLD]->ranks), new = map_count(&profiles[NEW]->ranks);

	if (old != new)
		say(stream, '!', "Warning: the numbers of ranks differ: %zu, then %zu.", old, new);
}

static void print_headline(FILE *stream, const struct focus *focus)
{
	const struct change *change = &focus->change;
	struct figure old = diff_figure(change->values[OLD], focus->measure.unit);
	struct figure new = diff_figure(change->values[NEW], focus->measure.unit);
	AUTO_FREE char *by = isfinite(change->percent) ? string_format(" %.1f%%,", fabs(change->percent)) : NULL;
	const char *unit = focus->measure.unit == UNIT_SECONDS ? " s" : "";
	enum side missing = value_known(change->values[OLD]) ? NEW : OLD;

	if (change->judgement == CHANGE_UNKNOWN)
		say(stream, '*', "%s is n/a in the %s run: %s.", focus->name, side_names[missing],
		    change->values[missing].reason);
	else if (change->judgement == CHANGE_NONE)
		say(stream, '*', "%s stayed at %s%s.", focus->name, new.text, unit);
	else
		say(stream, '*', "%s %s%s from %s%s to %s%s%s.", focus->name, change->difference > 0 ? "rose" : "fell",
		    by ?: "", old.text, unit, new.text, unit,
		    change->judgement == CHANGE_NOISE	   ? ", which is within the noise"
		    : change->judgement == CHANGE_UNTESTED ? "; one run of each cannot show whether that is noise"
							   : "");
}

/* Why the gates fail, to free, or NULL. */
static char *objection(const struct settings *settings, const struct focus *focus)
{
	const struct profile *const *profiles = focus->pair.profiles;

	if (!ended_alike(&profiles[OLD]->run, &profiles[NEW]->run))
		return string_copy("the runs ended differently");
	if (focus->change.judgement == CHANGE_UNKNOWN)
		return string_format("%s is n/a", focus->name);
	if (focus->change.percent > settings->fail_above + ROUNDING_PERCENT)
		return string_format("%s rose by more than %g%%", focus->name, settings->fail_above);
	if (-focus->change.percent > settings->fail_below + ROUNDING_PERCENT)
		return string_format("%s fell by more than %g%%", focus->name, settings->fail_below);
	return NULL;
}

static bool print_gate(FILE *stream, const struct settings *settings, const struct focus *focus)
{
	if (isnan(settings->fail_above) && isnan(settings->fail_below))
		return true;
	AUTO_FREE char *why = objection(settings, focus);
	if (why)
		say(stream, '!', "FAIL: %s.", why);
	else
		say(stream, '*', "PASS: %s is within its limits.", focus->name);
	return !why;
}

static void print_tables(struct diff_page *page, const struct settings *settings, const struct focus *focus,
			 const struct families *families, const struct selection *selection)
{
	const struct profile *const *profiles = focus->pair.profiles;
	struct pair totals = pair_of_totals(profiles);

	print_measures(page, "The whole program", &totals, &focus->measure, settings->mode);
	if (settings->function) {
		AUTO_FREE char *title = text_clean(selection->name);

		print_measures(page, title, &focus->pair, &focus->measure, settings->mode);
		return;
	}
	struct named_pairs functions = match_functions(profiles, families), regions = match_regions(profiles);
	struct named_pairs python = match_python_functions(profiles);
	print_pairs(page, "Functions", &functions, &focus->measure);
	print_pairs(page, "Python functions, with callees", &python, &focus->measure);
	print_pairs(page, "Regions", &regions, &focus->measure);
	named_pairs_deinit(&functions);
	named_pairs_deinit(&python);
	named_pairs_deinit(&regions);
}

static void print_comparison(FILE *stream, const struct settings *settings, const struct focus *focus,
			     const struct families *families, const struct selection *selection)
{
	const struct run *old = &focus->pair.profiles[OLD]->run, *new = &focus->pair.profiles[NEW]->run;
	struct diff_page page = {.stream = stream, .has_sums = selection->widened};

	for (enum side side = OLD; side < SIDE_COUNT && !settings->full_names; side++)
		short_names_add(&page.names, focus->pair.profiles[side]);
	print_run(stream, OLD, settings->operands[OLD], old);
	print_run(stream, NEW, settings->operands[NEW], new);
	print_tables(&page, settings, focus, families, selection);
	fputc('\n', stream);
	print_table_notes(&page);
	if (old->mean_of < 2 && new->mean_of < 2)
		say(stream, '-', "To take in how much runs vary, record them with `--repeat 5`.");
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		if (selection->counts[side] > 1)
			say(stream, '-', "%s is the sum of %d functions in the %s run.", selection->name,
			    selection->counts[side], side_names[side]);
	print_warnings(stream, old, new);
	warn_if_ranks_differ(stream, focus->pair.profiles);
	fputc('\n', stream);
	print_headline(stream, focus);
}

bool diff_print(FILE *stream, const struct settings *settings, const struct profile *const profiles[SIDE_COUNT],
		bool *passed, struct error *error)
{
	struct focus focus = {.measure = measure_of(METRIC_CPU_TIME)};
	struct selection selection = {0};
	struct families families;

	families_init(&families, profiles);
	if ((settings->metric && !find_measure(settings->metric, profiles, &focus.measure, error)) ||
	    (settings->function && !select_function(settings->function, profiles, &families, &selection, error))) {
		families_deinit(&families);
		return false;
	}
	focus.name = settings->function ? string_format("%s of %s", focus.measure.key, selection.name)
					: string_copy(focus.measure.key);
	focus.pair = settings->function ? pair_of_selection(&selection, profiles) : pair_of_totals(profiles);
	focus.change = change_of(&focus.measure, &focus.pair, 1);
	print_comparison(stream, settings, &focus, &families, &selection);
	*passed = print_gate(stream, settings, &focus);
	free(focus.name);
	selection_deinit(&selection);
	families_deinit(&families);
	return true;
}

bool diff_command(const struct settings *settings, int *status, struct error *error)
{
	struct profile *old = snapshot_read(settings->operands[OLD], error);
	struct profile *new = old ? snapshot_read(settings->operands[NEW], error) : NULL;
	bool passed = false;
	bool printed = new &&diff_print(stdout, settings, (const struct profile *[]){old, new}, &passed, error);

	if (printed && (fflush(stdout) || ferror(stdout)))
		printed = fail(error, STATUS_FAILURE,
			       "cannot write the comparison: %m; send it to a place with room for it");
	*status = passed ? EXIT_SUCCESS : STATUS_GATE_FAILED;
	profile_destroy(old);
	profile_destroy(new);
	return printed;
}
