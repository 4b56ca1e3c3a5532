#include "collectors/replay/survey/patterns.h"

#include "collectors/replay/survey/shuffles.h"

#include <stdlib.h>
#include <sys/param.h>

/* A line from its fetch into L1 until the next. */
struct stay {
	uint64_t line, used;
	struct step *fetcher;
	unsigned last_use;
};

struct lines {
	struct cache l1;
	unsigned uses;
	struct stay stays[SLOTS];
};

typedef ARRAY(struct step *) step_list;

static void end_stay(const struct stay *stay)
{
	if (!stay->fetcher)
		return;
	stay->fetcher->notes.memory.lines++;
	stay->fetcher->notes.memory.used_bytes += __builtin_popcountll(stay->used);
}

/* In a cache of the same size that could put a line anywhere. */
static bool would_still_fit(const struct lines *lines, const struct stay *stay)
{
	return lines->uses - stay->last_use < lines->l1.sets * lines->l1.ways;
}

/* A line that loses its slot while it is in L1 counts with what it has shown so far. */
static void use_lines(struct lines *lines, struct step *step, const struct memory_access *access)
{
	uint64_t first = access->address / LINE_SIZE;

	for (uint64_t line = first; line < first + lines_spanned(access->address, access->size); line++) {
		struct stay *stay = &lines->stays[slot_of(line)];

		if (!cache_access(&lines->l1, line, false).hit) {
			step->notes.memory.conflicts += stay->line == line && would_still_fit(lines, stay);
			end_stay(stay);
			*stay = (struct stay){line, .fetcher = step};
		}
		lines->uses++;
		if (stay->line != line)
			continue;
		stay->used |= bytes_in_line(access, line);
		stay->last_use = lines->uses;
	}
}

/* The candidate wins a vote by majority, so it is the stride if there is one. */
static void note_access(struct step *step, const struct memory_access *access)
{
	__auto_type memory = &step->notes.memory;
	int64_t move = (int64_t)(access->address - memory->latest);
	bool is_near = move >= -LINE_SIZE && move <= LINE_SIZE;

	memory->latest = access->address;
	if (!memory->count++) {
		memory->first = memory->lowest = memory->highest = access->address;
		memory->size = access->size;
		return;
	}
	memory->returns += !is_near && access->address >= memory->lowest && access->address <= memory->highest &&
			   move != memory->candidate;
	memory->lowest = MIN(memory->lowest, access->address);
	memory->highest = MAX(memory->highest, access->address);
	memory->near += is_near;
	memory->rises += move > 0;
	memory->falls += move < 0;
	if (!memory->votes && move != memory->candidate) {
		memory->candidate = move;
		memory->repeats = 0;
	}
	memory->repeats += move == memory->candidate;
	memory->votes += move == memory->candidate ? 1 : -1;
}

static void follow_accesses(const struct path *path, struct cache_shape l1)
{
	AUTO_FREE struct lines *lines = allocate(sizeof(*lines));

	cache_init(&lines->l1, l1);
	ARRAY_FOR_EACH (run, path->runs) {
		struct step *step = run->block ? run->block->steps : NULL;

		for (const struct memory_access *access = run->fetch + 1; step && access < run->end; access++) {
			while (step->address < access->instruction && step->address < run->block->finding.last)
				step++;
			if (access->flags & ACCESS_PREFETCH || !access->size)
				continue;
			/* A call through memory, or a copy, stores far from where it loads. */
			if (access->flags & ACCESS_LOAD || !step->effect.loads)
				note_access(step, access);
			use_lines(lines, step, access);
		}
	}
	for (size_t i = 0; i < COUNT_OF(lines->stays); i++)
		end_stay(&lines->stays[i]);
	cache_deinit(&lines->l1);
}

static bool has_a_stride(const struct step *step)
{
	__auto_type memory = &step->notes.memory;

	return 2 * memory->repeats > memory->count && memory->candidate > INT32_MIN && memory->candidate < INT32_MAX;
}

/* The trace may have begun between the two, so that one is an iteration ahead. */
static bool may_be_copies(const struct step *a, const struct step *b)
{
	int64_t stride = llabs(a->notes.memory.candidate);
	uint64_t apart = b->notes.memory.first - a->notes.memory.first + 2 * stride;

	return a->notes.memory.candidate == b->notes.memory.candidate && a->effect.stores == b->effect.stores &&
	       apart <= 4 * (uint64_t)stride;
}

/* Within one stride, from an access's own first byte. */
struct span {
	int64_t from, to;
};

static int ascending(const void *first, const void *second)
{
	const struct span *a = first, *b = second;

	return (a->from > b->from) - (a->from < b->from);
}

/* A compiler may fetch a member with a wide load in one copy, and with a narrow one in the next. */
static int by_nesting(const void *first, const void *second)
{
	const struct span *a = first, *b = second;
	bool is_nested = (a->from >= b->from && a->to <= b->to) || (b->from >= a->from && b->to <= a->to);

	return is_nested ? 0 : ascending(a, b);
}

/* Copies of an access in an unrolled loop divide its stride evenly among them. */
static int count_copies(const struct span *spans, int count, int64_t stride, unsigned size)
{
	for (int copies = MIN(count, stride / size); copies > 1; copies--) {
		int64_t at = stride / copies;

		while (stride % copies == 0 && at < stride &&
		       bsearch(&(struct span){at, at + size}, spans, count, sizeof(*spans), by_nesting))
			at += stride / copies;
		if (at == stride)
			return copies;
	}
	return 1;
}

static int64_t stride_before_unrolling(const step_list *steps, struct step *step)
{
	__auto_type memory = &step->notes.memory;
	int64_t stride = llabs(memory->candidate);
	ARRAY(struct span) spans = {0};

	if (memory->copies)
		return memory->candidate / memory->copies;
	ARRAY_FOR_EACH (other, *steps)
		if (may_be_copies(step, *other)) {
			int64_t from = (int64_t)((*other)->notes.memory.first - memory->first + 2 * stride) % stride;

			*ARRAY_PUSH(spans) = (struct span){from, from + (*other)->notes.memory.size};
		}
	if (spans.count)
		qsort(spans.items, spans.count, sizeof(*spans.items), ascending);
	int copies = count_copies(spans.items, (int)spans.count, stride, memory->size);
	ARRAY_FOR_EACH (other, *steps)
		if (may_be_copies(step, *other) &&
		    (int64_t)((*other)->notes.memory.first - memory->first) % (stride / copies) == 0)
			(*other)->notes.memory.copies = copies;
	free(spans.items);
	return memory->candidate / copies;
}

/* A move may be of any type, so the instructions that compute tell better. */
static int element_bytes(const struct path_block *block, const struct step *access)
{
	int bytes = 0;

	for (const struct step *step = block->steps; step < block->steps + block->step_count; step++)
		if (step->effect.elements > 1 && !step->effect.only_moves &&
		    (step == access || access->effect.only_moves))
			bytes = MIN(bytes ?: INT8_MAX, step->effect.element_bytes);
	return bytes ?: access->effect.element_bytes;
}

/* For an access that has hardly run, from its copies in an unrolled loop: a few others may lie between those. */
static int64_t stride_among_copies(const step_list *steps, size_t index)
{
	for (size_t apart = 1; apart <= FEWEST_RUNS; apart++) {
		size_t first = index >= 2 * apart ? index - 2 * apart : index;

		if (first + 2 * apart >= steps->count)
			break;
		uint64_t a = steps->items[first]->notes.memory.first,
			 b = steps->items[first + apart]->notes.memory.first;
		if (b != a && b - a == steps->items[first + 2 * apart]->notes.memory.first - b &&
		    b - a + INT32_MAX < UINT32_MAX)
			return (int64_t)(b - a);
	}
	return 0;
}

static struct access_finding classify(const struct path_block *block, const step_list *steps, size_t index)
{
	struct step *step = steps->items[index];
	__auto_type memory = &step->notes.memory;
	struct access_finding finding = {step->address, memory->lowest, memory->highest + memory->size,
					 .accesses = memory->count};

	if (memory->count < RUNS_FOR_A_STRIDE) {
		const struct step *neighbour = steps->items[index ? index - 1 : 0];

		finding.lowest = MIN(finding.lowest, neighbour->notes.memory.lowest);
		finding.highest = MAX(finding.highest, neighbour->notes.memory.highest);
		finding.stride = (int32_t)stride_among_copies(steps, index);
		finding.pattern = !finding.stride				  ? PATTERN_RANDOM
				  : (unsigned)abs(finding.stride) <= memory->size ? PATTERN_UNIT
										  : PATTERN_REGULAR;
	} else if (!has_a_stride(step)) {
		finding.pattern = 2 * memory->near >= memory->count ? PATTERN_NEAR : PATTERN_RANDOM;
	} else if (memory->structure_bytes && 4 * memory->kept_share < 3) {
		finding.stride = (int32_t)memory->structure_bytes * (memory->candidate < 0 ? -1 : 1);
		finding.pattern = PATTERN_REGULAR;
		memory->used_bytes *= memory->kept_share;
	} else if (memory->candidate) {
		finding.stride = (int32_t)stride_before_unrolling(steps, step);
		finding.pattern = (unsigned)abs(finding.stride) <= memory->size ? PATTERN_UNIT : PATTERN_REGULAR;
		if (finding.pattern == PATTERN_UNIT && step->effect.elements > 1)
			finding.stride =
				MIN(abs(finding.stride), element_bytes(block, step)) * (finding.stride < 0 ? -1 : 1);
	}
	return finding;
}

/* A wide stride wastes nothing if other accesses, or the next pass, use the rest of each line in time. */
static void add_facts(float *facts, const struct step *step, struct access_finding *finding)
{
	__auto_type memory = &step->notes.memory;
	bool is_wasteful = 4 * memory->used_bytes < 3 * memory->lines * LINE_SIZE;

	if (finding->pattern == PATTERN_UNIT) {
		facts[FACT_UNIT_ACCESSES] += memory->count;
		facts[FACT_UNIT_BYTES] += memory->count * memory->size;
		facts[FACT_UNIT_STORES] += step->effect.stores * memory->count;
	} else if (finding->pattern != PATTERN_FIXED) {
		facts[FACT_SCATTERED_ACCESSES] += memory->count;
	} else if (memory->lines <= 2) { /* only because the model began empty */
		return;
	}
	facts[FACT_USED_BYTES] += memory->used_bytes;
	if (finding->pattern == PATTERN_REGULAR && is_wasteful) {
		facts[FACT_STRIDED_LINES] += finding->strided_lines = memory->lines;
		facts[FACT_STRIDED_USED_BYTES] += memory->used_bytes;
	} else if (finding->pattern == PATTERN_RANDOM) {
		facts[FACT_RANDOM_LINES] += memory->lines;
	} else {
		facts[FACT_STREAMED_LINES] += memory->lines;
		facts[FACT_FRESH_LINES] += memory->returns ? 0 : memory->lines;
		facts[FACT_CONFLICT_LINES] += memory->conflicts;
	}
}

static unsigned rewinds_of(const struct step *step)
{
	return MIN(step->notes.memory.rises, step->notes.memory.falls);
}

/* An array that goes on from one pass to the next would have a stride of its own if the loops were swapped. */
static void compare_passes(const step_list *steps, struct path_block *const *blocks,
			   const struct access_finding *accesses)
{
	for (size_t first = 0, end; first < steps->count; first = end) {
		unsigned passes = 0;

		for (end = first; end < steps->count && blocks[end] == blocks[first]; end++)
			passes = MAX(passes, accesses[end].strided_lines ? rewinds_of(steps->items[end]) : 0);
		for (size_t i = first; i < end && passes; i++) {
			const struct step *step = steps->items[i];
			enum loop_fact fact = 2 * rewinds_of(step) < passes ? FACT_ONWARD_BYTES : FACT_REWOUND_BYTES;

			if (accesses[i].pattern == PATTERN_UNIT)
				blocks[i]->finding.facts[fact] += step->notes.memory.count * step->notes.memory.size;
		}
	}
}

void patterns_survey(struct path *path, struct cache_shape l1, struct findings *findings)
{
	ARRAY(struct path_block *) blocks = {0}; /* of each step */
	step_list steps = {0};

	follow_accesses(path, l1);
	shuffles_survey(path);
	ARRAY_FOR_EACH (item, path->blocks)
		for (struct step *step = (*item)->steps; step < (*item)->steps + (*item)->step_count; step++)
			if (step->notes.memory.count >= path->fewest_runs) {
				*ARRAY_PUSH(steps) = step;
				*ARRAY_PUSH(blocks) = *item;
			}
	AUTO_FREE struct access_finding *accesses = reallocate(NULL, steps.count, sizeof(*accesses));
	for (size_t i = 0; i < steps.count; i++) {
		accesses[i] = classify(blocks.items[i], &steps, i);
		add_facts(blocks.items[i]->finding.facts, steps.items[i], &accesses[i]);
		if (accesses[i].pattern != PATTERN_FIXED)
			*ARRAY_PUSH(findings->accesses) = accesses[i];
	}
	compare_passes(&steps, blocks.items, accesses);
	free(steps.items);
	free(blocks.items);
}
