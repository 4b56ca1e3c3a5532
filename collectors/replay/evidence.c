#include "collectors/replay/evidence.h"

#include <stdlib.h>

#define PART_LIMIT 24000
#define STALL_SITE_SLOTS 65536

static void forget_oldest(struct evidence *evidence)
{
	struct kept_window *window = &evidence->windows[evidence->oldest++ % EVIDENCE_WINDOWS];

	ARRAY_FOR_EACH (part, window->parts)
		if (!--part->function->part_count)
			map_remove(&evidence->functions, part->function);
	evidence->part_count -= window->parts.count;
	free(window->parts.items);
	*window = (struct kept_window){0};
}

void evidence_deinit(struct evidence *evidence)
{
	while (evidence->newest && evidence->oldest <= evidence->newest)
		forget_oldest(evidence);
	free(evidence->stall_sites);
}

struct kept_window *evidence_window(struct evidence *evidence, uint64_t serial)
{
	struct kept_window *window = &evidence->windows[serial % EVIDENCE_WINDOWS];

	return serial && window->serial == serial ? window : NULL;
}

struct known_function *evidence_function(const struct evidence *evidence, const struct symbol *symbol)
{
	return map_find(&evidence->functions, &symbol, sizeof(symbol));
}

/* Sites may share a slot, which only loosens the bound that they give. */
static size_t stall_slot(pid_t pid, uint64_t address)
{
	return ((address / STALL_MAP_STEP + ((uint64_t)pid << 40)) * UINT64_C(0x9e3779b97f4a7c15) >> 40) %
	       STALL_SITE_SLOTS;
}

bool evidence_is_stall_site(const struct evidence *evidence, pid_t pid, uint64_t address)
{
	return evidence->stall_sites && evidence->stall_sites[stall_slot(pid, address)] >= evidence->oldest;
}

static void mark_stall_sites(struct evidence *evidence, pid_t pid, const struct piece *piece)
{
	for (uint64_t left = piece->stall_map; left; left &= left - 1) {
		uint64_t address = piece->address + (uint64_t)__builtin_ctzll(left) * STALL_MAP_STEP;

		evidence->stall_sites[stall_slot(pid, address)] = evidence->newest;
		evidence->stall_sites[stall_slot(pid, address + STALL_MAP_STEP - 1)] = evidence->newest;
	}
}

static struct part *part_for(struct evidence *evidence, struct kept_window *window, struct map *indices,
			     const struct symbol *symbol)
{
	size_t *position = map_obtain(indices, &symbol, sizeof(symbol), sizeof(*position));

	if (!*position) {
		struct known_function *function =
			map_obtain(&evidence->functions, &symbol, sizeof(symbol), sizeof(*function));

		function->symbol = symbol;
		function->part_count++;
		function->latest[function->next_latest++ % WINDOWS_PER_FUNCTION] = window->serial;
		ARRAY_PUSH(window->parts)->function = function;
		*position = window->parts.count;
	}
	return &window->parts.items[*position - 1];
}

static void split_by_function(struct evidence *evidence, struct kept_window *window, const struct piece *pieces,
			      size_t count, struct locator locator)
{
	pid_t pid = window->attempt.thread.pid;
	struct map indices = {0};

	for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
		struct location location = locator.locate(locator.context, pid, piece->address);

		if (locator.filter.place_code)
			location.symbol = locator.filter.place_code(locator.filter.context, window->attempt.thread,
								    window->attempt.began, location.symbol);
		struct part *part = part_for(evidence, window, &indices, location.symbol);
		for (size_t m = 0; m < MEASURE_COUNT; m++)
			part->measures[m] += piece->measures[m];
		part->measures[M_CALLS] += location.into_function ? 0 : piece->jumps;
		part->busy_cycles += piece->busy_cycles;
		mark_stall_sites(evidence, pid, piece);
	}
	map_clear(&indices);
	evidence->part_count += window->parts.count;
}

void evidence_add(struct evidence *evidence, const struct attempt *attempt, double failure_share,
		  const struct piece *pieces, size_t count, struct locator locator)
{
	if (!evidence->newest) {
		evidence->oldest = 1;
		evidence->stall_sites = allocate(STALL_SITE_SLOTS * sizeof(*evidence->stall_sites));
	}
	while (evidence->newest + 1 - evidence->oldest == EVIDENCE_WINDOWS || evidence->part_count > PART_LIMIT)
		forget_oldest(evidence);

	struct kept_window *window = &evidence->windows[++evidence->newest % EVIDENCE_WINDOWS];
	*window = (struct kept_window){.serial = evidence->newest, .attempt = *attempt, .failure_share = failure_share};
	split_by_function(evidence, window, pieces, count, locator);
}
