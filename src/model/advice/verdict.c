#include "model/advice/verdict.h"

#include "base/text.h"
#include "model/advice/advice.h"
#include "model/metrics/metric.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Percentages from which a cause is worth naming. */
#define NOTABLE_THROTTLING 1
#define NOTABLE_WAIT 10
#define NOTABLE_GAIN 5
#define NOTABLE_SLOWNESS 30
#define MOSTLY_IDLE_CPU 20

__attribute__((format(printf, 2, 3))) static struct verdict say(bool held_back, const char *format, ...)
{
	struct verdict verdict = {.held_back = held_back};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(verdict.text, sizeof(verdict.text), format, arguments);
	va_end(arguments);
	return verdict;
}

static struct value total(const struct profile *profile, enum metric_id metric)
{
	return metric_value(metric, profile, &profile->total);
}

static bool reaches(struct value value, double threshold)
{
	return value_known(value) && value.number >= threshold;
}

enum cause { CAUSE_QUOTA, CAUSE_HEAT, CAUSE_QUEUE, CAUSE_STEAL, CAUSE_NONE };

static enum cause largest_outside_cause(const struct profile *profile, struct value *share)
{
	static const struct {
		enum quantity time;
		double threshold;
	} causes[CAUSE_NONE] = {
		[CAUSE_QUOTA] = {Q_THROTTLED_TIME, NOTABLE_THROTTLING},
		[CAUSE_HEAT] = {Q_THERMAL_THROTTLE_TIME, NOTABLE_THROTTLING},
		[CAUSE_QUEUE] = {Q_WAIT_TIME, NOTABLE_WAIT},
		[CAUSE_STEAL] = {Q_STEAL_TIME, NOTABLE_WAIT},
	};
	struct value elapsed = profile_value(profile, &profile->total, Q_THREAD_TIME);
	enum cause largest = CAUSE_NONE;

	*share = (struct value){0};
	for (enum cause cause = 0; cause < CAUSE_NONE; cause++) {
		struct value time = profile_value(profile, &profile->total, causes[cause].time);
		struct value percent = value_percent(time, elapsed, "no time has passed");

		if (reaches(percent, causes[cause].threshold) && percent.number > share->number) {
			largest = cause;
			*share = percent;
		}
	}
	return largest;
}

static struct verdict blame_quota(const struct profile *profile, struct value share)
{
	if (profile->run.quota_cpus > 0)
		return say(true, "Held back by a cgroup quota of %.3g CPU%s: throttled %s%% of the time",
			   profile->run.quota_cpus, profile->run.quota_cpus == 1 ? "" : "s",
			   figure_rounded(share).text);
	return say(true, "Held back by an outer cgroup's quota: throttled %s%% of the time",
		   figure_rounded(share).text);
}

/* What remedies would save, in percent of the run. */
struct losses {
	struct advice largest;
	double of_largest, of_all;
};

/* Saving CPU time shortens a run only as far as that wants a CPU. */
static double percent_of_run(const struct profile *profile, const struct advice *advice)
{
	const struct tally *all = &profile->total;
	double elapsed = tally_sum(all, Q_REAL_TIME), gain = advice_gain(advice);

	if (!(gain > 0 && elapsed > 0))
		return 0;
	if (!advice_gain_is_elapsed(advice))
		gain *= fmin(elapsed, tally_runnable_time(all)) / tally_sum(all, Q_CPU_TIME);
	return fmin(100, 100 * gain / elapsed);
}

static struct losses losses_of(const struct profile *profile)
{
	struct advice_list list = advice_of_run(profile);
	struct losses losses = {0};

	ARRAY_FOR_EACH (advice, list) {
		double percent = percent_of_run(profile, advice);

		losses.of_all += percent;
		if (percent >= NOTABLE_GAIN && percent > losses.of_largest)
			losses = (struct losses){*advice, percent, losses.of_all};
	}
	free(list.items);
	return losses;
}

static struct verdict blame_largest(const struct losses *losses)
{
	const struct advice *advice = &losses->largest;
	const char *function = advice->loop ? advice->loop->function : advice->function ? advice->function->name : NULL;
	const char *place = advice->line ?: function;
	AUTO_FREE char *clipped = string_format("%s%.60s", advice->line ? " at " : place ? " in " : "", place ?: "");
	AUTO_FREE char *where = text_clean(clipped);
	AUTO_FREE char *cause = string_copy(advice->cause ?: advice->kind);

	for (char *gap; (gap = strchr(cause, '_'));)
		*gap = ' ';
	return say(false, "Largest loss: %s%s, about %.0f%% of the run", cause, where, losses->of_largest);
}

/* A share of the whole program says less than advice does, so it counts only with what no advice explains. */
static bool outweighs(struct value percent, const struct losses *losses)
{
	return reaches(percent, NOTABLE_SLOWNESS) &&
	       (!losses->largest.kind || percent.number - losses->of_all > losses->of_largest);
}

static struct verdict judge_program_itself(const struct profile *profile, const struct losses *losses)
{
	struct value cpu = total(profile, METRIC_CPU_PERCENT);
	struct value spin = total(profile, METRIC_SPIN_PERCENT), miss = total(profile, METRIC_MISS_PERCENT);
	struct value kernel =
		value_percent(total(profile, METRIC_SYSTEM_TIME), total(profile, METRIC_CPU_TIME), "no CPU time");

	if (!value_known(cpu))
		return say(false, "Nothing measured yet");
	if (cpu.number < MOSTLY_IDLE_CPU && outweighs((struct value){100 - cpu.number}, losses))
		return say(false, "Mostly blocked (asleep or in I/O): using %.1f%% of one core", cpu.number);
	if (outweighs(kernel, losses))
		return say(false, "Busy in the kernel for %.0f%% of its CPU time", kernel.number);
	if (outweighs(spin, losses))
		return say(false, "Spinning instead of working for %s%% of its user time", figure_rounded(spin).text);
	if (outweighs(miss, losses))
		return say(false, "Waiting on cache misses for %s%% of its user time", figure_rounded(miss).text);
	if (losses->largest.kind)
		return blame_largest(losses);
	if (!value_known(total(profile, METRIC_WAIT_TIME)))
		return say(false, "Running; whether it waits for a CPU is not known");
	return say(false, "Running freely: no notable throttling or wait for a CPU");
}

struct verdict verdict_of(const struct profile *profile)
{
	const struct losses losses = losses_of(profile);
	struct value share;
	enum cause outside = largest_outside_cause(profile, &share);

	switch (share.number >= losses.of_largest ? outside : CAUSE_NONE) {
	case CAUSE_QUOTA:
		return blame_quota(profile, share);
	case CAUSE_HEAT:
		return say(true, "Held back by heat: the CPU was throttled %s%% of the time",
			   figure_rounded(share).text);
	case CAUSE_QUEUE:
		return say(true, "Held back by busy CPUs: waiting for one %s%% of the time",
			   figure_rounded(share).text);
	case CAUSE_STEAL:
		return say(true, "Held back by the hypervisor, which took %s%% of the time",
			   figure_rounded(share).text);
	case CAUSE_NONE:
		break;
	}
	double power_limits = tally_sum(&profile->total, Q_POWER_LIMIT_EVENTS);
	if (power_limits > 0 && !losses.largest.kind)
		return say(true, "Held back by a power limit, which its CPUs reached %.0f times", power_limits);
	return judge_program_itself(profile, &losses);
}
