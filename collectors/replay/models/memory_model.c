#include "collectors/replay/models/memory_model.h"

#include "base/memory.h"
#include "collectors/replay/models/branches.h"
#include "model/loop_evidence.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define STREAM_LIMIT 12000
#define SITES_KEPT 0.3f
#define FOOTPRINT_BITS (1 << 18)
#define FOOTPRINT_KEPT 0.9

#define LAST_LEVEL_LATENCY 70
/* Of the most that a miss can cost, what is left once misses overlap. */
#define USUAL_SHARE_OF_LATENCY 0.3

/* A miss into a slot that the model has never filled may be a hit on the real machine. */
struct misses {
	float certain, unfilled;
};

/* What the stream showed of one instruction's accesses, or of one block's fetches. */
struct access_site {
	uint64_t key;
	float events; /* once L1 has warmed up */
	float l1_misses, writebacks;
	struct misses l2, tlb;
	float all_events;
	float far_lines, streamed_lines; /* that were not in L1; of those, in the page of the one before */
	float forks, mispredictions;
	uint64_t last_page;
	uint64_t lowest_page, highest_page; /* of those far lines, in the latest stream that had any */
	unsigned stream;
};

/* Pages seen before that turn up again tell how many there are in all, as marked fish tell the size of a shoal. */
struct footprint {
	uint64_t seen[FOOTPRINT_BITS / 64];
	double seen_count, chances, recaptures;
	double bytes;
};

struct memory_model {
	struct machine machine;
	struct cache l1d, l1i, l2, dtlb, itlb;
	struct footprint footprint;
	struct branch_predictor predictor;
	ARRAY(struct memory_access) stream; /* of this window; simulated only once the thread is free again */
	unsigned streams, accesses, l1_fills;
	double resident_bytes;
	uint64_t fork; /* the block that ran last, if it forks */
	ARRAY(struct access_site) sites;
	uint16_t slots[SITE_SLOTS]; /* positions in `sites`, from 1: a hash table of its own, as each access goes
				       through it */
	struct access_site all_data, all_fetches;
};

struct memory_model *memory_model_create(const struct machine *machine)
{
	struct memory_model *model = allocate(sizeof(*model));

	model->machine = *machine;
	cache_init(&model->l1d, machine->l1d);
	cache_init(&model->l1i, machine->l1i);
	cache_init(&model->l2, machine->l2);
	cache_init(&model->dtlb, machine->dtlb);
	cache_init(&model->itlb, machine->itlb);
	return model;
}

void memory_model_destroy(struct memory_model *model)
{
	cache_deinit(&model->l1d);
	cache_deinit(&model->l1i);
	cache_deinit(&model->l2);
	cache_deinit(&model->dtlb);
	cache_deinit(&model->itlb);
	free(model->sites.items);
	free(model->stream.items);
	free(model);
}

static uint64_t mix(uint64_t number)
{
	return number * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static uint64_t site_key(uint64_t address, bool fetch)
{
	return 4 * address + (fetch ? 3 : 1);
}

/* The site's slot, or an empty one for it. */
static size_t find_slot(const struct memory_model *model, uint64_t key)
{
	size_t slot = mix(key) % SITE_SLOTS;

	while (model->slots[slot] && model->sites.items[model->slots[slot] - 1].key != key)
		slot = (slot + 1) % SITE_SLOTS;
	return slot;
}

static struct access_site *site_in(const struct memory_model *model, size_t slot)
{
	return model->slots[slot] ? &model->sites.items[model->slots[slot] - 1] : NULL;
}

/* NULL if there is no room. A fuller table would be slow to search. */
static struct access_site *obtain_site(struct memory_model *model, uint64_t key)
{
	size_t slot = find_slot(model, key);

	if (!model->slots[slot] && model->sites.count < SITE_SLOTS * 3 / 4) {
		ARRAY_PUSH(model->sites)->key = key;
		model->slots[slot] = model->sites.count;
	}
	return site_in(model, slot);
}

static void count_miss(struct misses *misses, struct cache_outcome outcome)
{
	if (!outcome.hit)
		*(outcome.was_empty ? &misses->unfilled : &misses->certain) += 1;
}

static void note_far_page(const struct memory_model *model, struct access_site *site, uint64_t page)
{
	bool is_first = site->stream != model->streams;

	site->far_lines++;
	site->streamed_lines += page == site->last_page;
	site->last_page = page;
	site->lowest_page = is_first ? page : MIN(site->lowest_page, page);
	site->highest_page = is_first ? page : MAX(site->highest_page, page);
	site->stream = model->streams;
}

/*
 * Most of a stream only fills L1, which takes scalar code some 9,000 accesses. A line that it has not used is unlikely
 * to have been there.
 */
static void simulate(struct memory_model *model, const struct memory_access *access, struct access_site *site)
{
	bool fetch = access->flags & ACCESS_FETCH,
	     warming = model->accesses++ < model->stream.count * 3 / 4 && model->l1_fills < model->machine.l1d.entries;
	uint64_t last = (access->address + access->size - (access->size > 0)) / LINE_SIZE;

	for (uint64_t line = access->address / LINE_SIZE; line <= last; line++) {
		uint64_t page = line * LINE_SIZE / TARGET_PAGE_SIZE;
		struct cache_outcome l1 =
			cache_access(fetch ? &model->l1i : &model->l1d, line, access->flags & ACCESS_STORE);

		if (l1.hit)
			continue;
		model->l1_fills += !fetch;
		note_far_page(model, site, page);
		count_miss(&site->l2, cache_access(&model->l2, line, false));
		count_miss(&site->tlb, cache_access(fetch ? &model->itlb : &model->dtlb, page, false));
		site->l1_misses += !warming;
		site->writebacks += !warming && l1.was_dirty;
	}
	site->events += !warming;
	site->all_events++;
}

static void follow_branch(struct memory_model *model, const struct memory_access *fetch)
{
	struct access_site *site = model->fork ? obtain_site(model, site_key(model->fork, true)) : NULL;

	if (site) {
		enum prediction prediction = branch_predict(&model->predictor, model->fork, fetch->address);

		site->forks += prediction != PREDICTION_NONE;
		site->mispredictions += prediction == PREDICTION_WRONG;
	}
	model->fork = fetch->flags & ACCESS_FORKS ? fetch->address : 0;
}

static void consume(void *context, const struct memory_access *accesses, size_t count)
{
	struct memory_model *model = context;

	for (size_t i = 0; i < count; i++)
		*ARRAY_PUSH(model->stream) = accesses[i];
}

static void simulate_stream(struct memory_model *model)
{
	model->fork = model->accesses = model->l1_fills = 0;
	ARRAY_FOR_EACH (access, model->stream) {
		if (access->flags & ACCESS_FETCH)
			follow_branch(model, access);
		uint64_t key = site_key(access->instruction, access->flags & ACCESS_FETCH);
		struct access_site *site = access->flags & ACCESS_PREFETCH ? NULL : obtain_site(model, key);
		struct access_site unrecorded = {0};

		simulate(model, access, site ? site : &unrecorded);
	}
}

static void site_add(struct access_site *sum, const struct access_site *site, float times)
{
	sum->events += times * site->events;
	sum->all_events += times * site->all_events;
	sum->l1_misses += times * site->l1_misses;
	sum->writebacks += times * site->writebacks;
	sum->far_lines += times * site->far_lines;
	sum->streamed_lines += times * site->streamed_lines;
	sum->forks += times * site->forks;
	sum->mispredictions += times * site->mispredictions;
	sum->l2.certain += times * site->l2.certain;
	sum->l2.unfilled += times * site->l2.unfilled;
	sum->tlb.certain += times * site->tlb.certain;
	sum->tlb.unfilled += times * site->tlb.unfilled;
}

static void age_sites(struct memory_model *model)
{
	if (model->sites.count > SITE_SLOTS / 2) {
		model->sites.count = 0;
		memset(model->slots, 0, sizeof(model->slots));
	}
	ARRAY_FOR_EACH (site, model->sites)
		if (site->all_events > 1)
			site_add(site, site, SITES_KEPT - 1);
}

struct access_sink memory_model_begin_window(struct memory_model *model)
{
	model->stream.count = 0;
	return (struct access_sink){consume, model, STREAM_LIMIT};
}

bool memory_model_wants_more(const struct memory_model *model)
{
	return model->stream.count < STREAM_LIMIT;
}

const struct memory_access *memory_model_accesses(const struct memory_model *model, size_t *count)
{
	*count = model->stream.count;
	return model->stream.items;
}

double memory_model_footprint(const struct memory_model *model)
{
	return model->footprint.bytes;
}

/* Returns whether it was marked already. */
static bool mark(uint64_t *bits, uint64_t number)
{
	uint64_t before = bits[number / 64];

	bits[number / 64] |= UINT64_C(1) << number % 64;
	return bits[number / 64] == before;
}

static void footprint_update(struct footprint *footprint, const struct memory_access *accesses, size_t access_count,
			     double resident_bytes)
{
	uint64_t in_window[FOOTPRINT_BITS / 64] = {0};
	double marked = footprint->seen_count, recaptured = 0, count = 0;

	for (const struct memory_access *access = accesses; access < accesses + access_count; access++) {
		uint64_t page = access->address / TARGET_PAGE_SIZE;

		if (access->flags & ACCESS_FETCH || mark(in_window, page % FOOTPRINT_BITS))
			continue;
		count++;
		*(mark(footprint->seen, page % FOOTPRINT_BITS) ? &recaptured : &footprint->seen_count) += 1;
	}
	footprint->chances = FOOTPRINT_KEPT * footprint->chances + marked * count;
	footprint->recaptures = FOOTPRINT_KEPT * footprint->recaptures + recaptured;
	footprint->bytes =
		footprint->recaptures > 0 ? TARGET_PAGE_SIZE * footprint->chances / footprint->recaptures : INFINITY;
	footprint->bytes = fmin(footprint->bytes, resident_bytes);
	/* Marks from a phase that has passed would keep the estimate large for ever. */
	if (recaptured == count && footprint->seen_count > 16.0 * count && footprint->recaptures > 4.0 * count) {
		memset(footprint->seen, 0, sizeof(footprint->seen));
		footprint->seen_count = 0;
	}
}

void memory_model_end_window(struct memory_model *model, double resident_bytes)
{
	model->streams++;
	model->resident_bytes = resident_bytes;
	age_sites(model);
	simulate_stream(model);
	model->all_data = model->all_fetches = (struct access_site){0};
	ARRAY_FOR_EACH (site, model->sites)
		site_add(site->key & 2 ? &model->all_fetches : &model->all_data, site, 1);
	footprint_update(&model->footprint, model->stream.items, model->stream.count, resident_bytes);
}

/* The thread's is a mean over its phases, so code that leaps about in a larger area goes by that. */
static double footprint_at(const struct memory_model *model, const struct access_site *site)
{
	double span = (double)(site->highest_page - site->lowest_page) * TARGET_PAGE_SIZE;
	bool leaps = site->far_lines > 2 * site->streamed_lines && site->far_lines > site->all_events / 2;

	return fmax(model->footprint.bytes, leaps ? fmin(span, model->resident_bytes) : 0);
}

/* The chance that something last used long ago is no longer in a cache of this size. */
static double chance_of_eviction(double footprint, double cache_bytes)
{
	return fmax(0, 1 - cache_bytes / footprint);
}

/* For one access, or one run of a block. */
struct miss_ratios {
	double l1, l2, memory, tlb, writebacks;
	double l2_stall, stall, likely_stall; /* cycles */
};

static struct miss_ratios ratios_at(const struct memory_model *model, uint64_t address, bool fetch)
{
	const struct machine *machine = &model->machine;
	const struct access_site *site = site_in(model, find_slot(model, site_key(address, fetch)));
	struct miss_ratios ratios = {0};

	if (!site || !site->events)
		site = fetch ? &model->all_fetches : &model->all_data;
	if (!site->all_events)
		return ratios;
	double footprint = footprint_at(model, site);
	double l2_evicted = chance_of_eviction(footprint, (double)machine->l2.entries * LINE_SIZE);
	double tlb_evicted =
		fetch ? 0 : chance_of_eviction(footprint, (double)machine->dtlb.entries * TARGET_PAGE_SIZE);
	double beyond_l2 = (site->l2.certain + l2_evicted * site->l2.unfilled) / site->all_events;

	ratios.l1 = site->l1_misses / fmax(1, site->events);
	ratios.writebacks = site->writebacks / fmax(1, site->events);
	ratios.l2 = fmin(ratios.l1, beyond_l2);
	ratios.tlb = fmin(ratios.l1, (site->tlb.certain + tlb_evicted * site->tlb.unfilled) / site->all_events);
	ratios.memory = fetch ? 0 : ratios.l2 * chance_of_eviction(footprint, machine->last_level_bytes);
	/* A virtual machine shares its last level with others, so the bound allows for memory well before that. */
	double latency = LAST_LEVEL_LATENCY +
			 !fetch * MEMORY_LATENCY * chance_of_eviction(footprint, machine->last_level_bytes / 8);
	ratios.l2_stall = ratios.l2 * latency;
	/* A page walk is one more miss. */
	ratios.stall = (ratios.l1 - ratios.l2) * L2_LATENCY + ratios.l2_stall + ratios.tlb * latency;
	/* A prefetcher runs ahead within a page, and brings its lines as far as L2. */
	double streamed = site->far_lines > 0 ? site->streamed_lines / site->far_lines : 0;
	ratios.likely_stall =
		streamed * ratios.l2 * L2_LATENCY + (1 - streamed) * USUAL_SHARE_OF_LATENCY * ratios.stall;
	return ratios;
}

double memory_model_miss_rate(const struct memory_model *model, uint64_t address)
{
	const struct access_site *site = site_in(model, find_slot(model, site_key(address, true)));

	if (!site || !site->all_events)
		return model->all_fetches.mispredictions / fmax(1, model->all_fetches.all_events);
	return site->mispredictions / fmax(1, site->forks);
}

static bool accesses_memory(const struct block_instruction *instruction)
{
	return instruction->flags & (INSTRUCTION_LOADS | INSTRUCTION_STORES);
}

static bool is_vector_load(const struct block_instruction *instruction)
{
	return instruction->flags & INSTRUCTION_LOADS && instruction->flags & INSTRUCTION_VECTOR;
}

/* A sample lands after the instruction that waited, or a few further on if they retire together. */
static void mark_stall_site(struct piece *piece, const struct block_instruction *instruction)
{
	unsigned next = instruction->offset + instruction->length;

	for (unsigned bit = instruction->offset / STALL_MAP_STEP; bit <= next / STALL_MAP_STEP + 1; bit++)
		piece->stall_map |= bit < 64 ? UINT64_C(1) << bit : 0;
}

static void describe_data(const struct memory_model *model, const struct executed_block *block, struct piece *piece)
{
	float *measures = piece->measures;
	double accessing = 0, load_bytes_each = block->work.load_bytes / fmax(block->work.loads, 1);

	for (size_t i = 0; i < block->instruction_count; i++)
		accessing += accesses_memory(&block->instructions[i]);
	for (size_t i = 0; i < block->instruction_count; i++) {
		const struct block_instruction *instruction = &block->instructions[i];

		if (!accesses_memory(instruction))
			continue;
		/* Gathers and repeated moves make many accesses in one run. */
		double accesses = (block->work.loads + block->work.stores) / accessing;
		struct miss_ratios ratios = ratios_at(model, block->address + instruction->offset, false);

		measures[M_L1D_MISSES] += accesses * ratios.l1;
		measures[M_WRITEBACKS] += accesses * ratios.writebacks;
		measures[M_DTLB_MISSES] += accesses * ratios.tlb;
		measures[M_L1D_STALL] += accesses * ratios.stall;
		measures[M_LIKELY_STALL] += accesses * ratios.likely_stall;
		measures[M_L2_STALL] += accesses * ratios.l2_stall;
		if (is_vector_load(instruction))
			measures[M_VECTOR_MEMORY_BYTES] += accesses * ratios.memory * LINE_SIZE;
		/* One that cannot lose a cycle is not what the samples just after it are waiting for. */
		if (ratios.stall > 1)
			mark_stall_site(piece, instruction);
	}
	double vector_loads = 0;
	for (size_t i = 0; i < block->instruction_count; i++)
		vector_loads += is_vector_load(&block->instructions[i]) * (double)block->runs;
	if (vector_loads > 0 && load_bytes_each > 0)
		measures[M_VECTOR_MEMORY_ELEMENTS] =
			block->work.vector_load_elements *
			fmin(1, measures[M_VECTOR_MEMORY_BYTES] / (vector_loads * load_bytes_each));
}

void memory_model_describe(const struct memory_model *model, const struct executed_block *block, struct piece *piece)
{
	struct miss_ratios fetch = ratios_at(model, block->address, true);

	piece->measures[M_L1I_MISSES] = block->runs * fetch.l1;
	piece->measures[M_ITLB_MISSES] = block->runs * fetch.tlb;
	piece->measures[M_L1I_STALL] = block->runs * fetch.stall;
	piece->measures[M_LIKELY_STALL] = block->runs * fetch.likely_stall;
	piece->measures[M_BRANCH_STALL] =
		block->runs * memory_model_miss_rate(model, block->address) * model->machine.misprediction_cycles;
	describe_data(model, block, piece);
}
