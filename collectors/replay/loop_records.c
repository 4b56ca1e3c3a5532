#include "collectors/replay/loop_records.h"

#include "base/text.h"
#include "collectors/replay/capture/window.h"
#include "collectors/replay/estimate/footprint.h"
#include "collectors/replay/estimate/trip_count.h"
#include "collectors/replay/loop_estimates.h"
#include "loops/finder.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct branch_record {
	uint64_t offset;
	double runs, mispredictions;
	bool is_exit, is_call;
};

/* Sums over traces. */
struct loop_record {
	const struct machine_loop *loop;
	uint64_t last_trace, reported_trace;
	double traces, iterations, facts[FACTS_PER_ITERATION];
	struct trip_evidence trips;
	struct footprint_evidence footprint;
	struct memory_sizes sizes;
	struct stride strides[STRIDE_LIMIT], wasteful_strides[STRIDE_LIMIT];
	struct map branches; /* by offset */
	char *variable, *callee;
	/* Of the trace that is being taken in. */
	struct trip_sighting sighting;
	struct map runs; /* by the address of a block's last instruction, which blocks that overlap have in common */
};

static void forget(struct loop_records *records, struct loop_record *record)
{
	footprint_deinit(&record->footprint);
	map_clear(&record->branches);
	free(record->variable);
	free(record->callee);
	map_remove(&records->by_loop, record);
}

void loop_records_deinit(struct loop_records *records)
{
	MAP_FOR_EACH (struct loop_record, record, &records->by_loop)
		forget(records, record);
	free(records->arriving.blocks.items);
	free(records->arriving.accesses.items);
}

static void fade(struct loop_record *record)
{
	const double kept = 1 - 1.0 / TRACES_REMEMBERED;

	record->traces *= kept;
	record->iterations *= kept;
	for (enum loop_fact fact = 0; fact < FACTS_PER_ITERATION; fact++)
		record->facts[fact] *= kept;
	for (int i = 0; i < STRIDE_LIMIT; i++) {
		record->strides[i].weight *= kept;
		record->wasteful_strides[i].weight *= kept;
	}
	MAP_FOR_EACH (struct branch_record, branch, &record->branches) {
		branch->runs *= kept;
		branch->mispredictions *= kept;
	}
}

static struct loop_record *record_in_trace(struct loop_records *records, const struct machine_loop *loop)
{
	struct loop_record *record = map_obtain(&records->by_loop, &loop, sizeof(loop), sizeof(*record));

	if (record->last_trace != records->traces) {
		fade(record);
		record->loop = loop;
		record->last_trace = records->traces;
		record->sighting = (struct trip_sighting){0};
	}
	return record;
}

/* The predictor cannot learn the length of a pass from traces that see one end at most, so its misses mean nothing. */
static void drop_mispredictions(struct block_finding *block)
{
	block->facts[FACT_MISPREDICTIONS] = block->facts[FACT_MISPREDICTION_CYCLES] = 0;
}

static void add_branch(struct loop_record *record, struct block_finding *block, pid_t pid, struct locator locator)
{
	bool jumps_out = block->target && !machine_loop_holds(record->loop, locate_loop(locator, pid, block->target));
	bool falls_out = block->next && !machine_loop_holds(record->loop, locate_loop(locator, pid, block->next));
	double exits = jumps_out * block->taken + falls_out * (block->runs - block->taken);
	struct trip_sighting *sighting = &record->sighting;
	uint64_t offset = locator.locate(locator.context, pid, block->last).offset;
	struct branch_record *branch = map_obtain(&record->branches, &offset, sizeof(offset), sizeof(*branch));

	if (jumps_out != falls_out && exits <= 1)
		drop_mispredictions(block);
	*branch = (struct branch_record){offset, branch->runs + block->runs,
					 branch->mispredictions + block->facts[FACT_MISPREDICTIONS],
					 jumps_out || falls_out, block->callee};
	record->facts[FACT_INNER_BRANCHES] += block->target && !branch->is_exit ? block->runs : 0;
	sighting->exits += exits;
	sighting->whole = fmax(sighting->whole, branch->is_exit * block->longest_pass);
	if (branch->is_exit && block->iterations_left && !(sighting->left && sighting->left < block->iterations_left))
		sighting->left = block->iterations_left;
}

static bool takes_vectors(const struct symbol *symbol)
{
	return strstr(symbol->module, "mvec") || strstr(symbol->module, "svml") || strstr(symbol->module, "sleef") ||
	       strstr(symbol->name, "_ZGV") || strstr(symbol->name, "__svml_");
}

/* Where in a large one it is tells which of its members. */
static void name_variable(struct loop_record *record, struct locator locator, pid_t pid, uint64_t address)
{
	uint64_t into = 0;
	const char *name = locator.variable_at ? locator.variable_at(locator.context, pid, address, &into) : NULL;
	AUTO_FREE char *text = !name		  ? string_format("the data at 0x%" PRIx64, address)
			       : into < LINE_SIZE ? string_format("%.100s", name)
						  : string_format("%.100s, at offset %" PRIu64, name, into);

	text_replace(&record->variable, text);
}

static void add_block(struct loop_record *record, struct block_finding *block, pid_t pid, struct locator locator)
{
	double *runs = map_obtain(&record->runs, &block->last, sizeof(block->last), sizeof(*runs));
	const struct symbol *callee = block->callee ? locator.locate(locator.context, pid, block->callee).symbol : NULL;

	*runs += block->runs;
	record->sighting.iterations = fmax(record->sighting.iterations, *runs);
	add_branch(record, block, pid, locator);
	for (enum loop_fact fact = 0; fact < FACTS_PER_ITERATION; fact++)
		record->facts[fact] += block->facts[fact];
	if (callee && symbol_is_mathematical(callee) && !takes_vectors(callee)) {
		record->facts[FACT_MATH_CALLS] += block->runs;
		text_replace(&record->callee, callee->name);
	}
	if (block->shared)
		name_variable(record, locator, pid, block->shared);
}

static void add_access(struct loop_record *record, const struct access_finding *access, struct thread_id thread,
		       double resident_bytes)
{
	loop_add_stride(record->strides, (struct stride){access->stride ?: STRIDE_NONE, access->accesses});
	loop_add_stride(record->wasteful_strides, (struct stride){access->stride, access->strided_lines});
	footprint_add(&record->footprint, thread, access, resident_bytes);
}

static void end_trace(struct loop_record *record, const struct stretch *stretch, struct memory_sizes sizes)
{
	record->traces++;
	record->iterations += record->sighting.iterations;
	record->sizes = sizes;
	record->sighting.is_aimed = stretch->aimed;
	trip_evidence_add(&record->trips, record->sighting, 1 - 1.0 / TRACES_REMEMBERED);
	map_clear(&record->runs);
}

static void make_room(struct loop_records *records)
{
	while (map_count(&records->by_loop) > SLOTS) {
		struct loop_record *oldest = map_first(&records->by_loop);

		MAP_FOR_EACH (struct loop_record, record, &records->by_loop)
			oldest = record->last_trace < oldest->last_trace ? record : oldest;
		forget(records, oldest);
	}
}

static void take_in(struct loop_records *records, const struct stretch *stretch, struct memory_sizes sizes,
		    struct locator locator)
{
	pid_t pid = stretch->thread.pid;

	records->traces++;
	ARRAY_FOR_EACH (block, records->arriving.blocks) {
		const struct machine_loop *loop = locate_loop(locator, pid, block->last);

		if (loop)
			add_block(record_in_trace(records, loop), block, pid, locator);
	}
	ARRAY_FOR_EACH (access, records->arriving.accesses) {
		const struct machine_loop *loop = locate_loop(locator, pid, access->instruction);
		struct loop_record *record = map_find(&records->by_loop, &loop, sizeof(loop));

		if (record && record->last_trace == records->traces)
			add_access(record, access, stretch->thread, sizes.resident);
	}
	MAP_FOR_EACH (struct loop_record, record, &records->by_loop)
		if (record->last_trace == records->traces)
			end_trace(record, stretch, sizes);
	make_room(records);
}

void loop_records_end_trace(struct loop_records *records, const struct stretch *stretch, struct memory_sizes sizes,
			    struct locator locator)
{
	if (stretch && records->arriving.blocks.count)
		take_in(records, stretch, sizes, locator);
	records->arriving.blocks.count = records->arriving.accesses.count = 0;
}

static void describe_worst_branch(const struct loop_record *record, struct loop_evidence *evidence)
{
	const struct branch_record *worst = map_first(&record->branches);

	MAP_FOR_EACH (const struct branch_record, branch, &record->branches)
		worst = branch->mispredictions > worst->mispredictions ? branch : worst;
	evidence->branch = worst->mispredictions > 0 ? worst->offset : 0;
	evidence->facts[FACT_WORST_MISS_RATE] = worst->mispredictions / worst->runs;
	evidence->facts[FACT_WORST_IS_EXIT] = worst->is_exit;
	evidence->facts[FACT_WORST_IS_CALL] = worst->is_call;
}

static double lines_of(const double *facts)
{
	return facts[FACT_STREAMED_LINES] + facts[FACT_STRIDED_LINES] + facts[FACT_RANDOM_LINES];
}

/* Its strings are the record's. A few traces of a long loop see less than one pass through its arrays spans. */
static struct loop_evidence evidence_of(const struct loop_record *record, struct value trips, double weight)
{
	struct loop_evidence evidence = {.weight = weight,
					 .traces = record->traces,
					 .stride = record->wasteful_strides->bytes,
					 .variable = record->variable,
					 .callee = record->callee};
	double *facts = evidence.facts;

	for (enum loop_fact fact = 0; fact < FACTS_PER_ITERATION; fact++)
		facts[fact] = fmax(0, record->facts[fact] / record->iterations);
	double one_pass = (value_known(trips) ? trips.number : record->trips.most_left) * LINE_SIZE *
			  (facts[FACT_STREAMED_LINES] + facts[FACT_STRIDED_LINES]);
	facts[FACT_FOOTPRINT] = fmin(record->sizes.resident, footprint_bytes(&record->footprint));
	if (record->trips.exits < record->trips.traces)
		facts[FACT_FOOTPRINT] = fmax(facts[FACT_FOOTPRINT], fmin(record->sizes.resident, one_pass));
	facts[FACT_THREAD_FOOTPRINT] = record->sizes.thread_footprint;
	facts[FACT_L2_BYTES] = record->sizes.l2;
	facts[FACT_LAST_LEVEL_BYTES] = record->sizes.last_level;
	facts[FACT_ITERATIONS_PER_TRACE] = record->iterations / record->traces;
	describe_worst_branch(record, &evidence);
	return evidence;
}

static void add_ratio(struct tally *row, enum quantity above, enum quantity below, struct value ratio, double weight)
{
	tally_add(
		row, above,
		(struct amount){weight, .bias_bound = weight * ratio.error / ratio.number, .source = SOURCE_ESTIMATED});
	tally_add(row, below, (struct amount){weight / ratio.number, .source = SOURCE_ESTIMATED});
}

/* Later intervals rest on more traces, and so count for more. The lines at a trace's ends are seen only in part. */
static void report(const struct loop_record *record, struct loop *row, double seconds)
{
	double weight = seconds * record->traces, lines = lines_of(record->facts), accesses = 0;
	struct value trips = trip_count_of(&record->trips);
	const struct loop_evidence evidence = evidence_of(record, trips, weight);

	loop_evidence_merge(&row->evidence, &evidence);
	if (value_known(trips))
		add_ratio(&row->tally, Q_LOOP_ITERATIONS, Q_LOOP_ENTRIES, trips, weight);
	if (record->facts[FACT_USED_BYTES] > 0 && lines > LINE_SIZE / 4.0) {
		double used = record->facts[FACT_USED_BYTES] / (lines * LINE_SIZE);

		add_ratio(&row->tally, Q_LINE_BYTES_USED, Q_LINE_BYTES_FETCHED,
			  (struct value){used, fmin(1, 2 * record->traces / lines) +
						       used * (1 - used) / sqrt(record->traces)},
			  weight * used);
	}
	for (int i = 0; i < STRIDE_LIMIT; i++)
		accesses += record->strides[i].weight;
	for (int i = 0; i < STRIDE_LIMIT && accesses > 0; i++)
		loop_add_stride(row->strides, (struct stride){record->strides[i].bytes,
							      weight * record->strides[i].weight / accesses});
}

/* A loop whose time is all in a maths library has no row yet. */
void loop_records_report(struct loop_records *records, double sample_period, struct profile *interval)
{
	MAP_FOR_EACH (struct loop_record, record, &records->by_loop) {
		bool is_new = record->last_trace > record->reported_trace;

		if (!(is_new && record->callee) && !machine_loop_has_row(record->loop, interval))
			continue;
		struct loop *row = machine_loop_row(record->loop, interval);
		record->reported_trace = record->last_trace;
		report(record, row, fmax(sample_period, tally_sum(&row->tally, Q_USER_TIME)));
	}
}
