#include "model/advice/waits.h"

#include "model/advice/rule.h"
#include "model/metrics/figure.h"
#include "model/parallel.h"
#include "model/time_groups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Percentages of the elapsed time in which no thread wants a CPU. docs/waits.md has the thresholds. */
#define MOSTLY_BLOCKED 80
#define OFTEN_BLOCKED 30
/* Percentages of the time in which threads have work to do. */
#define NOTABLE_WAIT 10

#define LEAST_LOOKS 5
#define MOST_ADVICE 4
#define SUBJECT_BYTES 90
/* A call that takes longer is at work on its data, and would gain nothing in a batch. */
#define SHORT_CALL_SECONDS 20e-6

/* -INFINITY where it is not known. */
static double percent_blocked(const struct tally *row, double elapsed)
{
	return tally_find(row, Q_WAIT_TIME) && elapsed >= LEAST_SECONDS
		       ? fmin(100, 100 * (1 - tally_runnable_time(row) / elapsed))
		       : -INFINITY;
}

struct advice advice_on_blocking(const struct tally *row, double elapsed)
{
	double percent = percent_blocked(row, elapsed);

	if (percent < MOSTLY_BLOCKED)
		return (struct advice){0};
	return advise("blocked", "blocked", "the Waits view shows what it waits for",
		      "it wants no CPU for %.0f%% of the time, so faster code would gain little", percent);
}

/* Its end says more than its start. To free. */
static char *short_object(const char *object)
{
	size_t length = strlen(object);
	const char *tail = object + (length > SUBJECT_BYTES ? length - SUBJECT_BYTES : 0);

	while ((*tail & 0xc0) == 0x80)
		tail++;
	return string_format("%s%s", tail == object ? "" : "...", tail);
}

/* As "for the lock queue_lock" or "for the disk (fsync /var/log/a and others)". To free. */
static char *describe_wait(const struct time_group *group)
{
	struct time_place place = group->heaviest->place;
	const char *others = group->several_objects ? " and others" : "";
	AUTO_FREE char *object = short_object(place.object);

	place.object = object;
	if (place.kind == WAIT_LOCK && *object)
		return string_format("for the lock %s%s%s", strncmp(object, "0x", 2) ? "" : "at ", object, others);
	AUTO_FREE char *subject = time_place_subject(&place);
	if (!*subject || !strcmp(subject, "futex"))
		return string_copy(time_kind_info(place.kind)->phrase);
	return string_format("%s (%s%s)", time_kind_info(place.kind)->phrase, subject, others);
}

/* The work is taken to go on as fast as the threads would then be busy, until it has used up the cores. */
static struct value gain_of_wait(const struct profile *profile, const struct time_group *group, double busy_seconds)
{
	double elapsed = tally_sum(&profile->total, Q_REAL_TIME);
	double cores = fmax(1, tally_sum(&profile->total, Q_AVAILABLE_CORES));
	struct value gain = value_scale(time_amount_value(group->amount), fmin(1, elapsed / busy_seconds));

	if (profile->run.quota_cpus > 0)
		cores = fmin(cores, profile->run.quota_cpus);
	double most = elapsed - tally_sum(&profile->total, Q_CPU_TIME) / cores;
	if (!(most > 0))
		return value_missing("the gain cannot be told");
	/* What it waits for may take as long as before. */
	gain.number = fmin(gain.number, most);
	gain.error = fmax(gain.error, busy_seconds > elapsed ? gain.number / 2 : 0);
	gain.source = SOURCE_ESTIMATED;
	return gain;
}

static struct advice report_wait(const struct profile *profile, const struct time_group *group, const char *cause,
				 const char *remedy, const char *preamble)
{
	double threads = group->amount.seconds / tally_sum(&profile->total, Q_REAL_TIME);
	AUTO_FREE char *what = describe_wait(group);
	AUTO_FREE char *crowd = threads >= 1.5 ? string_format(", %.1f threads on average", threads) : string_copy("");
	struct advice advice =
		advise(cause, cause, remedy, "%s%s %s %s%s", preamble,
		       group->several_owners ? "it and other functions wait" : "it waits",
		       figure_in_sentence(time_amount_value(group->amount), UNIT_SECONDS).text, what, crowd);

	advice.function = group->owner;
	advice.line = time_place_line(&group->heaviest->place);
	advice.is_about_a_call = true;
	return advice;
}

static bool has_its_own_rules(const struct time_group *group)
{
	const struct time_place *place = &group->heaviest->place;

	for (size_t i = place->depth; i--;)
		if (is_openmp_wait(place->frames[i]->name) || place->frames[i] == group->owner)
			return is_openmp_wait(place->frames[i]->name);
	return false;
}

/* The cause is then whatever that other thread is doing. */
static bool passes_a_wait_on(const struct time_group *group)
{
	enum time_kind kind = group->heaviest->place.kind;

	return kind == WAIT_CONDITION || kind == WAIT_PIPE || kind == WAIT_CHILD ||
	       group->amount.holder_waiting_seconds > group->amount.seconds / 2;
}

static bool stands_out(const struct time_group *group, double busy_seconds, double least_percent)
{
	return !time_group_is_idle(group) && !passes_a_wait_on(group) && !has_its_own_rules(group) &&
	       *group->owner->module &&
	       (group->amount.samples >= LEAST_LOOKS || group->amount.seconds >= LEAST_SECONDS) &&
	       clearly_reaches(value_scale(time_amount_value(group->amount), 100 / busy_seconds), least_percent);
}

/*
 * Only a wait for a lock, the disk or memory surely holds work up. A sleep may keep a rate, and a socket may bring the
 * next request; so at most the longest of those is named, with no remedy and no gain.
 */
void add_wait_advice(struct advice_list *list, const struct profile *profile)
{
	struct time_groups groups = time_groups_of(&profile->waits, BY_REMEDY);
	double elapsed = tally_sum(&profile->total, Q_REAL_TIME), busy = tally_runnable_time(&profile->total);
	double percent = percent_blocked(&profile->total, elapsed), passed_on = 0;
	struct advice in_general = advice_on_blocking(&profile->total, elapsed);
	AUTO_FREE char *preamble = string_format("the program wants no CPU for %.0f%% of the time, and ", percent);
	const struct time_group *longest = groups.items;
	size_t first = list->count;

	ARRAY_FOR_EACH (group, groups) {
		double seconds = time_group_is_idle(group) ? 0 : group->amount.seconds;

		if (passes_a_wait_on(group))
			passed_on += seconds;
		else
			busy += seconds;
	}
	ARRAY_FOR_EACH (group, groups) {
		enum time_kind kind = group->heaviest->place.kind;
		bool contention = kind == WAIT_LOCK || kind == WAIT_GIL, says_both = in_general.kind && !contention;

		if (list->count == first + MOST_ADVICE || !time_kind_info(kind)->remedy ||
		    !stands_out(group, busy, contention ? SHARE_WORTH_ADVICE : NOTABLE_WAIT) ||
		    (busy < elapsed / 10 && percent >= MOSTLY_BLOCKED))
			continue;
		struct advice advice = report_wait(profile, group, contention ? "lock_contention" : "blocked",
						   time_kind_info(kind)->remedy, says_both ? preamble : "");
		advice.gain = gain_of_wait(profile, group, busy);
		add_advice(list, advice);
		if (says_both)
			in_general.kind = NULL;
	}
	if (list->count == first && percent >= OFTEN_BLOCKED && longest && longest->amount.seconds > passed_on &&
	    frame_can_own_time(longest->owner->name, longest->owner->module) &&
	    stands_out(longest, fmax(busy, elapsed), NOTABLE_WAIT))
		in_general =
			report_wait(profile, longest, "blocked", "faster code would not shorten that wait", preamble);
	add_advice(list, in_general);
	free(groups.items);
}

static struct advice advise_on_faults(const struct time_group *group, const char *seconds, double elapsed)
{
	AUTO_FREE char *rate = group->amount.faults > 0
				       ? string_format(", about %.0f a second,", group->amount.faults / elapsed)
				       : NULL;
	struct advice advice = advise("kernel", "page_faults", time_kind_info(KERNEL_PAGE_FAULT)->remedy,
				      "its page faults%s take %s in the kernel", rate ?: "", seconds);

	advice.gain = time_amount_value(group->amount);
	return advice;
}

static struct advice advise_on_calls(const struct time_group *group, const char *seconds, double elapsed)
{
	const struct stack_time *heaviest = group->heaviest;
	const char *call = heaviest->place.call;
	double calls = time_amount_calls(heaviest->amount), all_calls = time_amount_calls(group->amount);
	bool bulk = calls > 0 && heaviest->amount.seconds > SHORT_CALL_SECONDS * calls;
	bool maps =
		!strcmp(call, "munmap") || !strcmp(call, "mmap") || !strcmp(call, "brk") || !strcmp(call, "madvise");
	AUTO_FREE char *rate = all_calls > 0 ? string_format(", about %.0f a second,", all_calls / elapsed) : NULL;
	struct advice advice = advise("kernel", "system_calls",
				      bulk   ? "each call moves much data, so move less, or map the file"
				      : maps ? time_kind_info(KERNEL_PAGE_FAULT)->remedy
					     : time_kind_info(KERNEL_SYSTEM_CALL)->remedy,
				      "its %s%s%s%s take %s in the kernel", *call ? "calls of " : "system calls", call,
				      group->several_calls && *call ? " and others" : "", rate ?: "", seconds);

	advice.is_about_a_call = true;
	if (!bulk)
		advice.gain = time_amount_value(group->amount);
	return advice;
}

void add_kernel_advice(struct advice_list *list, const struct profile *profile)
{
	struct time_groups groups = time_groups_of(&profile->kernel, BY_REMEDY);
	double cpu = tally_sum(&profile->total, Q_CPU_TIME), elapsed = tally_sum(&profile->total, Q_REAL_TIME);
	size_t limit = list->count + MOST_ADVICE;

	ARRAY_FOR_EACH (group, groups) {
		struct value seconds = time_amount_value(group->amount);
		struct figure figure = figure_in_sentence(seconds, UNIT_SECONDS);

		if (list->count == limit || elapsed < LEAST_SECONDS || group->amount.samples < LEAST_LOOKS ||
		    has_its_own_rules(group) || !*group->owner->module ||
		    100 * seconds.number < SHARE_WORTH_ADVICE * elapsed ||
		    !clearly_reaches(value_scale(seconds, 100 / cpu), SHARE_WORTH_ADVICE))
			continue;
		struct advice advice = (group->heaviest->place.kind == KERNEL_PAGE_FAULT
						? advise_on_faults
						: advise_on_calls)(group, figure.text, elapsed);
		advice.function = group->owner;
		advice.line = time_place_line(&group->heaviest->place);
		add_advice(list, advice);
	}
	free(groups.items);
}
