#include "collectors/replay/loop_estimates.h"

#include "collectors/replay/estimate/probe_need.h"
#include "loops/finder.h"

#include <math.h>
#include <stdlib.h>

/* An aim waits only briefly for its address, and a loop may come round only ten times a second. */
#define AIMS_PER_LOOP 32
/* A loop with no trace has no cause, which is worse than a function with no speed. */
#define LACK_OF_ANY_TRACE 4

struct loop_unit {
	struct symbol symbol;
	const struct machine_loop *loop; /* NULL for the rest */
	pid_t traced_last;		 /* the thread */
	bool is_traced_in_several, runs_in_another;
	char name[sizeof("0x") + 2 * sizeof(void *)];
};

/* A loop has one row, whichever thread runs it. */
static const struct thread_id any_thread = {.pid = 1, .tid = 1};

void loop_estimates_init(struct loop_estimates *estimates, double sample_period, double now)
{
	estimator_init(&estimates->estimator, sample_period, now);
	estimates->units = (struct map){0};
}

void loop_estimates_deinit(struct loop_estimates *estimates)
{
	estimator_deinit(&estimates->estimator);
	map_clear(&estimates->units);
}

const struct machine_loop *locate_loop(struct locator locator, pid_t pid, uint64_t address)
{
	struct location location = locator.locate(locator.context, pid, address);

	return locator.loop_at ? locator.loop_at(locator.context, pid, address, &location) : NULL;
}

/* Its name is its key, so that a row leads back to it. */
static struct loop_unit *unit_for(struct loop_estimates *estimates, const struct machine_loop *loop)
{
	struct loop_unit *unit = map_obtain(&estimates->units, &loop, sizeof(loop), sizeof(*unit));

	if (!unit->symbol.name) {
		*unit = (struct loop_unit){{unit->name, ""}, loop};
		snprintf(unit->name, sizeof(unit->name), "%p", (const void *)loop);
	}
	return unit;
}

struct loop_part {
	const struct machine_loop *loop;
	struct part part;
};

static void add_measures(struct map *parts, const struct machine_loop *loop, const float *measures, float share)
{
	struct loop_part *sum = map_obtain(parts, &loop, sizeof(loop), sizeof(*sum));

	sum->loop = loop;
	for (enum measure m = 0; m < MEASURE_COUNT; m++)
		sum->part.measures[m] += share * measures[m];
}

/* A block that falls into a loop runs on to the end of its first iteration. */
static void add_piece(struct map *parts, const struct piece *piece, pid_t pid, struct locator locator)
{
	const struct machine_loop *first = locate_loop(locator, pid, piece->address);
	const struct machine_loop *last = locate_loop(locator, pid, piece->address + piece->size - 1);
	uint32_t in_first = 0, in_last = piece->size - 1;

	while (first != last && in_last - in_first > 1) {
		uint32_t middle = (in_first + in_last) / 2;

		*(locate_loop(locator, pid, piece->address + middle) == last ? &in_last : &in_first) = middle;
	}
	float share = first == last ? 1 : (float)in_last / piece->size;
	add_measures(parts, first, piece->measures, share);
	if (first != last)
		add_measures(parts, last, piece->measures, 1 - share);
}

void loop_estimates_add(struct loop_estimates *estimates, const struct stretch *stretch, const struct piece *pieces,
			size_t count, struct locator locator)
{
	ARRAY(struct part) kept = {0};
	struct stretch of_any_thread = *stretch;
	struct map parts = {0};
	double instructions = 0;

	add_measures(&parts, NULL, (const float[MEASURE_COUNT]){0}, 0);
	for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
		instructions += piece->measures[M_INSTRUCTIONS];
		if (piece->size)
			add_piece(&parts, piece, stretch->thread.pid, locator);
	}
	MAP_FOR_EACH (struct loop_part, sum, &parts)
		if (sum->loop && sum->part.measures[M_INSTRUCTIONS] < LEAST_PART * instructions) {
			add_measures(&parts, NULL, sum->part.measures, 1);
			map_remove(&parts, sum);
		}
	MAP_FOR_EACH (struct loop_part, sum, &parts) {
		struct loop_unit *unit = unit_for(estimates, sum->loop);

		unit->is_traced_in_several |= unit->traced_last && unit->traced_last != stretch->thread.tid;
		unit->traced_last = stretch->thread.tid;
		sum->part.symbol = &unit->symbol;
		*ARRAY_PUSH(kept) = sum->part;
	}
	of_any_thread.thread = any_thread;
	evidence_add(&estimates->estimator.evidence, &of_any_thread, kept.items, kept.count);
	map_clear(&parts);
	free(kept.items);
}

static void give_to_loops(struct profile *estimated, struct profile *profile)
{
	MAP_FOR_EACH (const struct function, row, &estimated->functions) {
		void *loop = NULL;

		if (sscanf(row->name, "%p", &loop) == 1 && loop)
			tally_merge(&machine_loop_row(loop, profile)->tally, &row->tally, MERGE_IN_SEQUENCE);
	}
	profile_destroy(estimated);
}

void loop_estimates_report(struct loop_estimates *estimates, const struct sampled_time *times,
			   const struct sampled *samples, size_t count, double now, struct profile *interval)
{
	AUTO_FREE struct sampled *by_loop = reallocate(NULL, count, sizeof(*by_loop));
	struct profile *estimated = profile_create();

	for (size_t i = 0; i < count; i++) {
		by_loop[i] = samples[i];
		by_loop[i].thread = any_thread;
		by_loop[i].symbol = &unit_for(estimates, times[i].loop)->symbol;
	}
	profile_thread(estimated, any_thread);
	estimator_report(&estimates->estimator, by_loop, count, now, estimated);
	give_to_loops(estimated, interval);
}

static bool lacks_traces(const struct evidence *evidence, const struct known_function *loop)
{
	return 2 * seconds_so_far(loop) > HOT_SHARE * seconds_so_far(&evidence->whole) && !is_a_wait(loop) &&
	       !evidence_is_left_to_pacing(evidence, loop) && loop->aims < AIMS_PER_LOOP &&
	       loop->part_count < (loop->is_timed || loop->new_speeds ? 1 : 2) * TRACES_WANTED;
}

static void sight(struct loop_estimates *estimates, const struct quarry *quarry, struct latest_samples latest)
{
	struct loop_unit *unit = unit_for(estimates, quarry->samples.items[0]->loop);

	aims_sight(&estimates->estimator.evidence, quarry, latest, unit->traced_last);
	unit->runs_in_another = quarry->known->last_met.aim.thread.tid != unit->traced_last;
}

/* A first trace tells the cause, and later ones only narrow its figures. Only several threads' can show sharing. */
void loop_estimates_aim(struct loop_estimates *estimates, struct latest_samples latest, struct probe_hints *hints)
{
	struct evidence *evidence = &estimates->estimator.evidence;
	struct map quarries = {0};

	evidence->lists++;
	for (const struct sampled_time *sample = latest.items; sample < latest.items + latest.count; sample++)
		quarries_add(&quarries, evidence, &unit_for(estimates, sample->loop)->symbol, sample);
	MAP_FOR_EACH (const struct quarry, quarry, &quarries)
		sight(estimates, quarry, latest);
	MAP_FOR_EACH (const struct loop_unit, unit, &estimates->units) {
		const struct known_function *known = unit->loop ? evidence_function(evidence, &unit->symbol) : NULL;

		if (!known || !lacks_traces(evidence, known))
			continue;
		double traces =
			fmin(known->part_count, unit->runs_in_another && !unit->is_traced_in_several ? 1 : INFINITY);
		if (aims_offer(hints, evidence, known, traces ? pow(1 + traces, -3) : LACK_OF_ANY_TRACE))
			hints->need = 1;
	}
	quarries_clear(&quarries);
}

void loop_estimates_revise(struct loop_estimates *estimates, enum revising revising, struct profile *interval)
{
	struct profile *revision = estimator_revise(&estimates->estimator, revising);

	if (!revision)
		return;
	interval->revision = interval->revision ?: profile_create();
	give_to_loops(revision, interval->revision);
}
