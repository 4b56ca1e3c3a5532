#include "report/diff/matching.h"

#include "config/options.h"
#include "model/events.h"
#include "model/python.h"
#include "model/ranking.h"
#include "report/text/names.h"
#include "report/text/prose.h"
#include "report/text/short_names.h"
#include "symbols/names.h"

#include <stdlib.h>
#include <string.h>

#define EVENT_PREFIX "event:"
#define SUGGESTION_LIMIT 5
#define SUGGESTION_WIDTH 60
#define TELLING_PREFIX 4

/* The functions of one name that have no partner in the same file. */
struct leftovers {
	int counts[SIDE_COUNT];
	const struct function *last[SIDE_COUNT];
};

static struct leftovers *leftovers_of(struct map *by_name, const struct function *function)
{
	return map_obtain(by_name, function->name, strlen(function->name) + 1, sizeof(struct leftovers));
}

static const struct function **place_of(struct map *by_place, const struct function *function)
{
	AUTO_FREE char *key = string_format("%s\n%s", function->name, function->module);

	return map_obtain(by_place, key, strlen(key), SIDE_COUNT * sizeof(const struct function *));
}

static void add_pair(struct named_pairs *pairs, const struct profile *const profiles[SIDE_COUNT],
		     const struct function *const functions[SIDE_COUNT])
{
	const struct function *latest = functions[NEW] ?: functions[OLD];
	struct named_pair *added = ARRAY_PUSH(pairs->list);

	*added = (struct named_pair){latest->name, module_to_print(latest), pair_of_totals(profiles)};
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		added->pair.rows[side] = functions[side] ? &functions[side]->tally : NULL;
}

static struct named_pairs match(const struct profile *const profiles[SIDE_COUNT],
				const struct map *const rows[SIDE_COUNT])
{
	struct named_pairs pairs = {0};
	struct map by_place = {0}, by_name = {0};

	for (enum side side = OLD; side < SIDE_COUNT; side++)
		MAP_FOR_EACH (const struct function, function, rows[side])
			place_of(&by_place, function)[side] = function;
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		MAP_FOR_EACH (const struct function, function, rows[side])
			if (!place_of(&by_place, function)[!side]) {
				leftovers_of(&by_name, function)->counts[side]++;
				leftovers_of(&by_name, function)->last[side] = function;
			}
	MAP_FOR_EACH (const struct function *, place, &by_place) {
		const struct leftovers *left = leftovers_of(&by_name, place[OLD] ?: place[NEW]);
		bool moved = !(place[OLD] && place[NEW]) && left->counts[OLD] == 1 && left->counts[NEW] == 1;

		if (!moved || place[NEW])
			add_pair(&pairs, profiles, moved ? left->last : place);
	}
	map_clear(&by_place);
	map_clear(&by_name);
	return pairs;
}

struct named_pairs match_functions(const struct profile *const profiles[SIDE_COUNT], const struct families *families)
{
	struct profile *sums[SIDE_COUNT] = {profile_create(), profile_create()};
	struct map summed = {0};

	for (enum side side = OLD; side < SIDE_COUNT; side++)
		MAP_FOR_EACH (const struct function, function, &profiles[side]->functions) {
			const struct family *family = family_of(families, function);

			if (function->python)
				continue;
			tally_merge(&profile_function(sums[side], family->name, function->module)->tally,
				    &function->tally, MERGE_IN_SEQUENCE);
			if (family->is_sum)
				map_obtain(&summed, family->name, strlen(family->name) + 1, 1);
		}
	struct named_pairs pairs =
		match(profiles, (const struct map *[]){&sums[OLD]->functions, &sums[NEW]->functions});
	ARRAY_FOR_EACH (pair, pairs.list)
		pair->is_sum = map_find(&summed, pair->name, strlen(pair->name) + 1);
	map_clear(&summed);
	memcpy(pairs.sums, sums, sizeof(sums));
	return pairs;
}

/* Whichever run a function answers for time in, it has its figures in both. */
struct named_pairs match_python_functions(const struct profile *const profiles[SIDE_COUNT])
{
	struct profile *chosen[SIDE_COUNT] = {profile_create(), profile_create()};

	for (enum side listing = OLD; listing < SIDE_COUNT; listing++) {
		python_rows rows = python_rows_of(profiles[listing], false);

		ARRAY_FOR_EACH (listed, rows)
			for (enum side side = OLD; side < SIDE_COUNT; side++) {
				const char *name = listed->row->name, *module = listed->row->module;
				const struct function *row = profile_find_function(profiles[side], name, module);

				if (row && !profile_find_function(chosen[side], name, module))
					tally_merge(&profile_function(chosen[side], name, module)->tally,
						    function_figures(row), MERGE_IN_SEQUENCE);
			}
		free(rows.items);
	}
	struct named_pairs pairs =
		match(profiles, (const struct map *[]){&chosen[OLD]->functions, &chosen[NEW]->functions});
	memcpy(pairs.sums, chosen, sizeof(chosen));
	return pairs;
}

struct named_pairs match_regions(const struct profile *const profiles[SIDE_COUNT])
{
	return match(profiles, (const struct map *[]){&profiles[OLD]->regions, &profiles[NEW]->regions});
}

void named_pairs_deinit(struct named_pairs *pairs)
{
	free(pairs->list.items);
	profile_destroy(pairs->sums[OLD]);
	profile_destroy(pairs->sums[NEW]);
}

struct suggestions {
	struct text_buffer text;
	struct map offered;
};

static void suggest(struct suggestions *suggestions, const char *name)
{
	size_t before = map_count(&suggestions->offered);

	if (before == SUGGESTION_LIMIT || map_find(&suggestions->offered, name, strlen(name) + 1))
		return;
	AUTO_FREE char *clipped = prose_clipped(name, SUGGESTION_WIDTH);
	map_obtain(&suggestions->offered, name, strlen(name) + 1, 1);
	fprintf(suggestions->text.stream, "%s%s", before ? ", " : "", clipped);
}

static char *suggestions_close(struct suggestions *suggestions)
{
	map_clear(&suggestions->offered);
	return text_buffer_close(&suggestions->text);
}

static bool resembles(const char *name, const char *typed)
{
	return strcasestr(name, typed) || strcasestr(typed, name) || !strncasecmp(name, typed, TELLING_PREFIX);
}

static bool no_such_metric(const char *key, struct error *error)
{
	struct suggestions suggestions = {0};

	text_buffer_open(&suggestions.text);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (metric_info(id)->column.heading && !strcasecmp(metric_info(id)->column.heading, key))
			suggest(&suggestions, metric_info(id)->key);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (resembles(metric_info(id)->key, key))
			suggest(&suggestions, metric_info(id)->key);
	AUTO_FREE char *similar = suggestions_close(&suggestions);
	return fail(error, STATUS_USAGE,
		    "--metric: there is no metric '%s'; try %s, or any key that 'pftop report --format csv' shows", key,
		    *similar ? similar : "cpu_time, real_time, instructions, cpi");
}

static bool find_event(const char *key, const struct profile *const profiles[SIDE_COUNT], struct measure *measure,
		       struct error *error)
{
	const char *name = key + strlen(EVENT_PREFIX);

	*measure = (struct measure){.key = key, .unit = UNIT_COUNT};
	for (enum side side = OLD; side < SIDE_COUNT; side++) {
		int slot = event_slot(&profiles[side]->run, name);

		measure->ids[side] = slot == NO_SLOT ? NOT_COUNTED : METRIC_EXTRA_EVENT + slot;
	}
	return measure->ids[OLD] != NOT_COUNTED || measure->ids[NEW] != NOT_COUNTED ||
	       fail(error, STATUS_USAGE, "--metric: neither run counted the event '%s'; record both with -e %s", name,
		    name);
}

bool find_measure(const char *key, const struct profile *const profiles[SIDE_COUNT], struct measure *measure,
		  struct error *error)
{
	if (!strncasecmp(key, EVENT_PREFIX, strlen(EVENT_PREFIX)))
		return find_event(key, profiles, measure, error);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (same_word(metric_info(id)->key, key)) {
			*measure = measure_of(id);
			return true;
		}
	return no_such_metric(key, error);
}

/* C++ names carry their parameters and twins their files, which nobody wants to type. */
static bool is_named(const struct function *function, const char *name)
{
	size_t length = strlen(name);

	if (strncmp(function->name, name, length) != 0)
		return false;
	const char *rest = function->name + length;
	return !*rest || *rest == '(' || rest == twin_label(function->name);
}

static bool is_shortened_to(const struct function *function, const char *name)
{
	return shortens_to(function->name, name);
}

static void suggest_functions(struct suggestions *suggestions, const struct profile *profile, const char *like)
{
	AUTO_FREE const struct function **functions = functions_by_cpu_time(profile);

	for (const struct function **at = functions; *at; at++)
		if (!like || resembles((*at)->name, like))
			suggest(suggestions, (*at)->name);
}

static bool no_such_function(const char *name, const struct profile *const profiles[SIDE_COUNT], struct error *error)
{
	struct suggestions suggestions = {0};

	text_buffer_open(&suggestions.text);
	suggest_functions(&suggestions, profiles[NEW], name);
	suggest_functions(&suggestions, profiles[OLD], name);
	bool similar = map_count(&suggestions.offered);
	if (!similar)
		suggest_functions(&suggestions, profiles[NEW], NULL);
	AUTO_FREE char *names = suggestions_close(&suggestions);
	return fail(error, STATUS_USAGE, "--function: neither run saw '%s', which may have been inlined; %s%s", name,
		    similar  ? "similar names are "
		    : *names ? "the hottest are "
			     : "compare the totals instead",
		    names);
}

static void select_row(struct selection *selection, enum side side, const struct function *row)
{
	tally_merge(&selection->sums[side], function_figures(row), MERGE_IN_SEQUENCE);
	selection->counts[side]++;
}

static bool has_rows(const struct selection *selection)
{
	return selection->counts[OLD] || selection->counts[NEW];
}

static void select_families(const char *name, bool (*matches)(const struct function *, const char *),
			    const struct profile *const profiles[SIDE_COUNT], const struct families *families,
			    struct selection *selection)
{
	struct map named = {0};

	for (enum side side = OLD; side < SIDE_COUNT; side++)
		MAP_FOR_EACH (const struct function, function, &profiles[side]->functions) {
			const struct family *family = family_of(families, function);

			if (matches(function, name) || !strcmp(family->name, name))
				map_obtain(&named, &family, sizeof(family), 1);
		}
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		MAP_FOR_EACH (const struct function, function, &profiles[side]->functions) {
			const struct family *family = family_of(families, function);

			if (!map_find(&named, &family, sizeof(family)))
				continue;
			select_row(selection, side, function);
			if (!matches(function, name)) {
				selection->widened = true;
				selection->name = map_count(&named) == 1 ? family->name : name;
			}
		}
	map_clear(&named);
}

bool select_function(const char *name, const struct profile *const profiles[SIDE_COUNT],
		     const struct families *families, struct selection *selection, struct error *error)
{
	selection->name = name;
	select_families(name, is_named, profiles, families, selection);
	if (has_rows(selection))
		return true;
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		MAP_FOR_EACH (const struct function, region, &profiles[side]->regions)
			if (is_named(region, name))
				select_row(selection, side, region);
	/* Last, since one function's short name may be another's whole name. */
	if (!has_rows(selection))
		select_families(name, is_shortened_to, profiles, families, selection);
	return has_rows(selection) || no_such_function(name, profiles, error);
}

struct pair pair_of_selection(const struct selection *selection, const struct profile *const profiles[SIDE_COUNT])
{
	struct pair pair = pair_of_totals(profiles);

	for (enum side side = OLD; side < SIDE_COUNT; side++)
		pair.rows[side] = selection->counts[side] ? &selection->sums[side] : NULL;
	return pair;
}

void selection_deinit(struct selection *selection)
{
	tally_deinit(&selection->sums[OLD]);
	tally_deinit(&selection->sums[NEW]);
}
