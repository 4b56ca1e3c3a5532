#include "report/snapshot.h"

#include "base/text.h"
#include "model/events.h"
#include "model/metric.h"
#include "report/snapshot_file.h"
#include "report/snapshot_format.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Far beyond any run, yet no sum or square of such numbers overflows. */
#define LARGEST_NUMBER 1e100
#define LATEST_DATE 253402214400.0 /* in the year 9999 */

/* The first fault is kept, and reading goes on with harmless values, so that no caller has to check each field. */
struct reader {
	const char *path;
	ARRAY(struct function *) functions;
	ARRAY(const struct module *) modules;
	struct error *error;
	bool failed;
};

/* A JSON value, and the way to it for messages. A missing one has no `json`. */
struct node {
	struct reader *reader;
	const json_t *json;
	const struct node *parent;
	const char *key; /* NULL in a list */
	size_t index;
};

static char *path_to(const struct node *node)
{
	char *path = string_copy("");

	for (; node->parent; node = node->parent) {
		AUTO_FREE char *tail = path;

		path = node->key ? string_format(".%s%s", node->key, tail)
				 : string_format("[%zu]%s", node->index, tail);
	}
	return path;
}

static bool expect(struct node node, bool holds, const char *what)
{
	struct reader *reader = node.reader;

	if (!holds && !reader->failed) {
		AUTO_FREE char *where = path_to(&node);

		fail(reader->error, STATUS_FAILURE, "%s is damaged: %s %s %s; correct it or record the run again",
		     reader->path, where, node.json ? "should be" : "is missing, and should be", what);
		reader->failed = true;
	}
	return holds;
}

static struct node member(const struct node *object, const char *key)
{
	const json_t *json = json_object_get(object->json, key);

	expect(*object, !object->json || json_is_object(object->json), "an object");
	return (struct node){object->reader, json_is_null(json) ? NULL : json, object, key, 0};
}

static void for_each_item(struct node list, void (*read_item)(const struct node *item, void *context), void *context)
{
	expect(list, !list.json || json_is_array(list.json), "a list");
	for (size_t i = 0; i < json_array_size(list.json) && !list.reader->failed; i++)
		read_item(&(struct node){list.reader, json_array_get(list.json, i), &list, NULL, i}, context);
}

static double number_within(struct node node, double least, double most, bool whole)
{
	double number = json_number_value(node.json);
	char what[80];

	if (json_is_number(node.json) && number >= least && number <= most && (!whole || number == trunc(number)))
		return number;
	snprintf(what, sizeof(what), "a %snumber from %.12g to %.12g", whole ? "whole " : "", least, most);
	expect(node, false, what);
	return 0;
}

/* One interval can correct an earlier one, so a sum may be below zero. */
static double signed_number(struct node node)
{
	return number_within(node, -LARGEST_NUMBER, LARGEST_NUMBER, false);
}

static double signed_or_zero(struct node node)
{
	return node.json ? signed_number(node) : 0;
}

static double number_or_zero(struct node node, double most)
{
	return node.json ? number_within(node, 0, most, false) : 0;
}

static long whole_number(struct node node, double most)
{
	return (long)number_within(node, 0, most, true);
}

static long whole_or(struct node node, double most, long otherwise)
{
	return node.json ? whole_number(node, most) : otherwise;
}

static const char *text(struct node node)
{
	return expect(node, json_is_string(node.json), "text") ? json_string_value(node.json) : "";
}

static const char *text_or(struct node node, const char *otherwise)
{
	return node.json ? text(node) : otherwise;
}

static bool truth(struct node node)
{
	return expect(node, !node.json || json_is_boolean(node.json), "true or false") && json_is_true(node.json);
}

static enum source read_source(struct node node)
{
	for (enum source source = 0; source < SOURCE_COUNT; source++)
		if (!strcmp(text(node), source_name(source)))
			return source;
	expect(node, false, "os, counted, sampled, exact or estimated");
	return SOURCE_ESTIMATED;
}

static enum ending read_ending(struct node node)
{
	for (enum ending ending = 0; ending < ENDING_COUNT; ending++)
		if (!strcmp(text_or(node, ending_name(ENDING_RUNNING)), ending_name(ending)))
			return ending;
	expect(node, false, "running, detached, exited, signaled or gone");
	return ENDING_GONE;
}

static void read_amounts(const struct node *row, struct tally *tally)
{
	struct node amounts = member(row, "amounts");

	expect(amounts, json_is_object(amounts.json), "an object");
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		struct node node = member(&amounts, quantity_info(quantity)->key);
		struct amount amount;

		if (!node.json)
			continue;
		amount.sum = signed_number(member(&node, "sum"));
		amount.covered = signed_or_zero(member(&node, "covered"));
		amount.variance = signed_or_zero(member(&node, "variance"));
		amount.doubt = signed_or_zero(member(&node, "doubt"));
		amount.source = read_source(member(&node, "source"));
		tally_add(tally, quantity, amount);
	}
}

static void read_event(const struct node *node, void *context)
{
	struct run *run = context;

	if (!expect(*node->parent, node->index < EXTRA_EVENT_LIMIT, "shorter") || json_is_null(node->json))
		return;
	AUTO_FREE char *name = text_clean(text(*node));
	if (expect(*node, event_slot(run, name) == NO_SLOT, "a name that is not yet in the list"))
		text_replace(&run->events[node->index], name);
}

static void read_run(struct node node, struct run *run)
{
	text_replace(&run->command, text_or(member(&node, "command"), NULL));
	text_replace(&run->host, text_or(member(&node, "host"), NULL));
	text_replace(&run->cpu_model, text_or(member(&node, "cpu_model"), NULL));
	text_replace(&run->kernel, text_or(member(&node, "kernel"), NULL));
	text_replace(&run->counts_from, text_or(member(&node, "counts_from"), NULL));
	run->pid = (pid_t)whole_or(member(&node, "pid"), INT_MAX, 0);
	run->launched = truth(member(&node, "launched"));
	run->ending = read_ending(member(&node, "ending"));
	run->ending_code = (int)whole_or(member(&node, "ending_code"), UCHAR_MAX, 0);
	run->start_time = number_or_zero(member(&node, "start_time"), LATEST_DATE);
	run->end_time = number_or_zero(member(&node, "end_time"), LATEST_DATE);
	run->frequency = number_or_zero(member(&node, "frequency"), LARGEST_NUMBER);
	run->quota_cpus = number_or_zero(member(&node, "quota_cpus"), LARGEST_NUMBER);
	for_each_item(member(&node, "events"), read_event, run);
}

static void read_repeat(struct node repeat, struct profile *profile)
{
	struct node spreads = member(&repeat, "spread");

	profile->run.mean_of = (int)whole_or(member(&repeat, "runs"), INT_MAX, 0);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
		struct node node = member(&spreads, metric_info(id)->key);

		if (!node.json || !metric_info(id)->label)
			continue;
		struct spread *spread = ARRAY_PUSH(profile->spreads);
		spread->metric = (int)id;
		spread->runs = (int)whole_number(member(&node, "runs"), INT_MAX);
		spread->mean = signed_number(member(&node, "mean"));
		spread->deviation = signed_number(member(&node, "stddev"));
		spread->minimum = signed_number(member(&node, "min"));
		spread->maximum = signed_number(member(&node, "max"));
		spread->source = read_source(member(&node, "source"));
	}
}

static void read_gaps(struct node gaps, struct profile *profile)
{
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		profile_gap(profile, quantity, text_or(member(&gaps, quantity_info(quantity)->key), NULL));
}

static void read_note(const struct node *node, void *profile)
{
	profile_note(profile, text(member(node, "topic")), truth(member(node, "warning")), text(member(node, "text")));
}

static void read_module(const struct node *node, void *profile)
{
	*ARRAY_PUSH(node->reader->modules) =
		profile_module(profile, text(member(node, "path")), text_or(member(node, "build_id"), ""));
}

static bool read_position(struct node node, size_t count, const char *what, size_t *position)
{
	*position = whole_number(node, INT_MAX);
	return expect(node, *position < count, what);
}

static uint64_t read_offset(struct node node)
{
	const char *hex = text(node);
	size_t digits = strncmp(hex, "0x", 2) ? 0 : strspn(hex + 2, "0123456789abcdefABCDEF");

	expect(node, digits && digits <= 2 * sizeof(uint64_t) && !hex[2 + digits], "hexadecimal, like \"0x1f40\"");
	return strtoull(hex, NULL, 16);
}

static void read_site(const struct node *node, void *function)
{
	const struct reader *reader = node->reader;
	size_t module;

	if (!read_position(member(node, "module"), reader->modules.count, "a position in .modules", &module))
		return;
	struct site *site = function_site(function, reader->modules.items[module], read_offset(member(node, "offset")));
	site->samples += signed_number(member(node, "samples"));
	site->seconds += signed_number(member(node, "seconds"));
}

static void read_function(const struct node *node, void *profile)
{
	struct function *function = profile_function(profile, text(member(node, "name")), text(member(node, "module")));

	*ARRAY_PUSH(node->reader->functions) = function;
	read_amounts(node, &function->tally);
	for_each_item(member(node, "sites"), read_site, function);
}

static void read_cell(const struct node *node, void *thread)
{
	const struct reader *reader = node->reader;
	size_t function;

	if (read_position(member(node, "function"), reader->functions.count, "a position in .functions", &function))
		read_amounts(node, &thread_cell(thread, reader->functions.items[function])->tally);
}

static void read_thread(const struct node *node, void *profile)
{
	struct thread_id id = {.pid = (pid_t)whole_number(member(node, "pid"), INT_MAX),
			       .tid = (pid_t)whole_number(member(node, "tid"), INT_MAX),
			       .generation = whole_or(member(node, "generation"), UINT32_MAX, 0)};
	struct thread *thread = profile_thread(profile, id);

	text_replace(&thread->name, text(member(node, "name")));
	thread->last_cpu = (int)whole_or(member(node, "last_cpu"), INT_MAX, -1);
	thread->ended = truth(member(node, "ended"));
	read_amounts(node, &thread->tally);
	for_each_item(member(node, "cells"), read_cell, thread);
}

static void read_stretch(const struct node *node, void *context)
{
	struct profile *profile = context;

	if (expect(*node->parent, node->index < TIMELINE_LIMIT, "shorter"))
		read_amounts(node, ARRAY_PUSH(profile->timeline));
}

static struct node required(struct node node, const char *what)
{
	expect(node, node.json, what);
	return node;
}

static void read_profile(const struct node *root, struct profile *profile)
{
	struct node total = required(member(root, "total"), "an object");

	read_amounts(&total, &profile->total);
	read_run(member(root, "run"), &profile->run);
	read_repeat(member(root, "repeat"), profile);
	read_gaps(member(root, "gaps"), profile);
	for_each_item(member(root, "notes"), read_note, profile);
	for_each_item(member(root, "modules"), read_module, profile);
	for_each_item(required(member(root, "functions"), "a list"), read_function, profile);
	for_each_item(required(member(root, "threads"), "a list"), read_thread, profile);
	for_each_item(member(root, "timeline"), read_stretch, profile);
	/* A merge would add a count with no name to whatever another run has in its slot. */
	quantity_set nameless = 0;
	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++)
		nameless |= profile->run.events[slot] ? 0 : QUANTITY_BIT(Q_EXTRA_EVENT + slot);
	profile_remove(profile, nameless);
}

struct profile *snapshot_read(const char *path, struct error *error)
{
	json_auto_t *root = snapshot_file_parse(path, error);

	if (!root)
		return NULL;
	struct reader reader = {.path = path, .error = error};
	struct profile *profile = profile_create();
	read_profile(&(struct node){.reader = &reader, .json = root}, profile);
	free(reader.functions.items);
	free(reader.modules.items);
	if (!reader.failed)
		return profile;
	profile_destroy(profile);
	return NULL;
}
