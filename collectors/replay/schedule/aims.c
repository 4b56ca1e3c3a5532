#include "collectors/replay/schedule/aims.h"

#include "collectors/replay/capture/window.h"
#include "collectors/replay/estimate/probe_need.h"

#include <stdlib.h>
#include <string.h>

/* An aim is taken before the next list comes, and then waits about as long again. */
#define LISTS_IN_REACH 2
/* Code that comes round only now and then has mostly finished by the time that its samples are in. */
#define CHANCE_AFTER_ITS_TURN 0.1

void quarries_add(struct map *quarries, struct evidence *evidence, const struct symbol *symbol,
		  const struct sampled_time *sample)
{
	struct quarry *quarry = map_obtain(quarries, &symbol, sizeof(symbol), sizeof(*quarry));

	quarry->known = quarry->known ?: evidence_obtain(evidence, symbol);
	quarry->known->unreported += sample->seconds;
	evidence->whole.unreported += sample->seconds;
	*ARRAY_PUSH(quarry->samples) = sample;
}

void quarries_clear(struct map *quarries)
{
	MAP_FOR_EACH (struct quarry, quarry, quarries)
		free(quarry->samples.items);
	map_clear(quarries);
}

/* The latest, if possible of another thread than the one that is traced anyway. */
static const struct sampled_time *choose_sample(const struct quarry *quarry, pid_t traced)
{
	for (size_t i = quarry->samples.count; i--;)
		if (quarry->samples.items[i]->thread.tid != traced)
			return quarry->samples.items[i];
	return quarry->samples.items[quarry->samples.count - 1];
}

/* Whether its thread was in the same function at the sample before. */
static bool stays_in_function(struct latest_samples latest, const struct sampled_time *sample)
{
	for (const struct sampled_time *earlier = sample; earlier-- > latest.items;)
		if (earlier->thread.tid == sample->thread.tid)
			return earlier->symbol == sample->symbol;
	return false;
}

/* A breakpoint at an entry may wait for long. */
static bool would_slow_sampled_code(struct latest_samples latest, const struct sampled_time *aimed)
{
	for (const struct sampled_time *sample = latest.items; sample < latest.items + latest.count; sample++)
		if (sample->thread.pid == aimed->thread.pid && breakpoint_slows(aimed->entry, sample->address, 1))
			return true;
	return false;
}

/* Code in which a thread stays can be timed like any other. Failing that, its calls may be many and brief. */
static struct aim aim_at(const struct quarry *quarry, struct latest_samples latest, pid_t traced)
{
	const struct known_function *known = quarry->known;
	const struct sampled_time *sample = choose_sample(quarry, traced);
	bool stays = stays_in_function(latest, sample);
	bool by_call = (!stays || (int)known->failed_aims % 2) && !would_slow_sampled_code(latest, sample);

	return (struct aim){.thread = sample->thread,
			    .address = sample->address,
			    .is_for_speed = known->part_count > 0 || (stays && !sample->spinning),
			    .entry = by_call ? sample->entry : 0,
			    .is_a_wait = sample->spinning,
			    .symbol = known->symbol};
}

void aims_sight(const struct evidence *evidence, const struct quarry *quarry, struct latest_samples latest,
		pid_t traced)
{
	struct last_met *last_met = &quarry->known->last_met;
	uint64_t gap = last_met->aim.address ? evidence->lists - last_met->list : 1;

	*last_met = (struct last_met){aim_at(quarry, latest, traced), evidence->lists, gap,
				      gap > 1 ? gap : last_met->long_gap};
}

static double chance_of_meeting(const struct last_met *last_met, uint64_t list)
{
	uint64_t away = list - last_met->list;

	if (!last_met->aim.address)
		return 0;
	if (!away)
		return last_met->gap > LISTS_IN_REACH ? CHANCE_AFTER_ITS_TURN : 1;
	return away < last_met->long_gap && away + LISTS_IN_REACH >= last_met->long_gap;
}

/* Some code cannot be timed at all, and must soon give way to lesser code that can. */
bool aims_offer(struct probe_hints *hints, const struct evidence *evidence, const struct known_function *known,
		double lack)
{
	double chance = chance_of_meeting(&known->last_met, evidence->lists);
	double worth = chance * lack * seconds_so_far(known) / pow(1 + known->failed_aims, 2);
	size_t place = hints->aim_count;

	if (!chance)
		return false;
	for (; place && hints->aims[place - 1].worth < worth; place--)
		if (place < MOST_AIMS)
			hints->aims[place] = hints->aims[place - 1];
	if (place == MOST_AIMS)
		return true;
	hints->aim_count += hints->aim_count < MOST_AIMS;
	hints->aims[place] = known->last_met.aim;
	hints->aims[place].worth = worth;
	return true;
}

static bool is_worth_figures(const struct evidence *evidence, const struct known_function *function, bool is_hot)
{
	return (is_hot || seconds_so_far(function) >= evidence->least_on_first_screen) &&
	       strcmp(function->symbol->name, FUNCTION_PFTOP) != 0;
}

/* An aim has ways to time a function that other probes lack, but many of them miss. */
void aims_offer_functions(struct probe_hints *hints, struct evidence *evidence, struct latest_samples latest)
{
	struct map quarries = {0};

	evidence->lists++;
	for (const struct sampled_time *sample = latest.items; sample < latest.items + latest.count; sample++)
		quarries_add(&quarries, evidence, sample->symbol, sample);
	MAP_FOR_EACH (const struct quarry, quarry, &quarries)
		aims_sight(evidence, quarry, latest, 0);
	MAP_FOR_EACH (const struct known_function, function, &evidence->functions) {
		double error =
			(function->is_timed ? fmin(1, function->reducible_error) : 1) / (1 + function->new_speeds);
		bool is_hot = seconds_so_far(function) >= HOT_SHARE * seconds_so_far(&evidence->whole);

		if (error < NARROW_FUNCTION || function->aims >= MOST_AIMS_AT_A_FUNCTION ||
		    evidence_is_left_to_pacing(evidence, function) || !is_worth_figures(evidence, function, is_hot))
			continue;
		if (aims_offer(hints, evidence, function, error * error) && is_hot && !is_a_wait(function))
			hints->need = 1;
	}
	quarries_clear(&quarries);
}

void aims_count(struct evidence *evidence, const struct symbol *symbol, bool gave_a_speed)
{
	struct known_function *known = evidence_function(evidence, symbol);

	if (!known)
		return;
	known->aims++;
	known->failed_aims += !gave_a_speed;
}
