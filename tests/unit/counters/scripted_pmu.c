#include "tests/unit/counters/scripted_pmu.h"

#include "model/merge.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct script script;

/* FLOPs: 1 + 2*2 + 3*4 + 4*8 + 5*16 = 129. Stalls on L1 take a quarter of the cycles, by either generation's code. */
const struct rate intel[] = {{0x3c, 3 * G},	    {0xc0, 2 * G}, {0x3c7, 1},	     {0x4c7, 2},
			     {0x18c7, 3},	    {0x60c7, 4},   {0x80c7, 5},	     {0xc000ca3, 0.75 * G},
			     {0x3000347, 0.75 * G}, {0x83d0, G},   {0x151, 0.1 * G}, {0xe08, 3e6},
			     {0xe12, 3e6},	    {0xe49, 1e6},  {0xe13, 1e6},     {0}};

const struct rate amd[] = {
	{0x76, 3 * G},	   {0xc0, 2 * G},     {0xf03, 129},	 {0x1f03, 129}, {0x803, 100}, {0x729, G},
	{0xc860, 0.1 * G}, {0xe860, 0.1 * G}, {0xe060, 0.1 * G}, {0xf045, 4e6}, {0}};

int device_try(const struct pmu *pmu, const struct encoding *events, size_t count)
{
	(void)pmu, (void)events;
	return count <= script.counters ? 0 : EINVAL;
}

/* Intel's umask has a bit for each of the known loops, in their order. AMD's one event counts every lane. */
bool device_count_known_loops(const struct pmu *pmu, struct encoding event, double counts[KNOWN_LOOP_LIMIT])
{
	const struct known_loop *loops;
	bool is_intel = strstr(pmu->identity, "Intel");

	for (size_t i = 0, count = known_loops(&loops); i < count; i++) {
		int each_round = is_intel ? (int)(event.config >> (8 + i) & 1) : loops[i].lanes;

		counts[i] = event.config == script.filtered ? 0 : each_round * KNOWN_LOOP_ROUNDS;
	}
	/* The table for hybrid CPUs has no 512-bit events, which the machine that runs this test may have. */
	return !pmu->hybrid;
}

double device_switch_cost(const struct pmu *pmu, const struct group *groups, size_t count)
{
	(void)pmu, (void)groups, (void)count;
	return script.switch_cost;
}

bool device_covers_machine(const struct device *device, const struct pmu *pmus, size_t count)
{
	(void)device, (void)pmus, (void)count;
	return !script.cpu_added;
}

int device_open(const struct device *device, const struct pmu *pmu, const struct group *group, pid_t tid)
{
	(void)device, (void)tid;
	assert_in_range(group->channel + group->size, 1, CHANNEL_LIMIT);
	for (size_t i = 0; i < group->size; i++)
		script.channels[group->channel + i] = (struct channel){
			.open = true, group->pinned, pmu->type == ATOM_TYPE, group->size, group->members[i].config};
	return 0;
}

void device_close(const struct device *device, const struct group *group)
{
	(void)device;
	for (size_t i = 0; i < group->size; i++)
		script.channels[group->channel + i].open = false;
}

struct stream_total device_read(const struct device *device, const struct pmu *pmu, unsigned channel)
{
	(void)device;
	return channel ? script.channels[channel].total
		       : (struct stream_total){.running = script.timer[pmu->type == ATOM_TYPE]};
}

void begin(const char *cpuinfo, const struct rate *rates)
{
	scratch_write("proc/cpuinfo", cpuinfo);
	setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
	script = (struct script){.counters = 20,
				 .runnable = 20,
				 .share = 1,
				 .rates = {rates},
				 .seconds_on = {1},
				 .settings.repeat = 1,
				 .spaces = address_spaces_create(),
				 .whole = profile_create()};
	*(struct task *)map_obtain(&script.tasks.by_tid, &(pid_t){TID}, sizeof(pid_t), sizeof(struct task)) =
		(struct task){.id = {TID, TID, 0}};
}

void end(void)
{
	counters_destroy(script.under_test);
	map_clear(&script.tasks.by_tid);
	address_spaces_destroy(script.spaces);
	profile_destroy(script.whole);
}

/* The kernel stops at the first group that does not fit, and need not rotate past it. */
static bool is_held_up(unsigned number)
{
	for (unsigned earlier = 1; !script.channels[number].pinned && earlier <= number; earlier++) {
		const struct channel *channel = &script.channels[earlier];

		if (channel->open && (channel->code == script.stuck || channel->group_size > script.runnable))
			return true;
	}
	return false;
}

static void advance(unsigned number, struct samples *samples)
{
	struct channel *channel = &script.channels[number];
	double share = channel->pinned ? 1 : is_held_up(number) ? script.held_up_share : script.share;
	double seconds = script.seconds_on[channel->core] * share, count = 0;

	if (!channel->open)
		return;
	for (const struct rate *rate = script.rates[channel->core]; rate->code; rate++)
		count += rate->code == channel->code ? rate->per_second * seconds : 0;
	channel->total.count += count;
	channel->total.running += seconds;
	if (count > 0)
		samples_add(samples, script.spaces, &(struct own_code){0},
			    &(struct record){.tid = TID, .sample = {.period = ceil(count), .channel = number}});
}

void run_target(double seconds)
{
	struct task *task = tasks_find(&script.tasks, TID);

	task->reported_up_to = task->latest;
	task->latest.at += seconds;
	task->latest.run += seconds;
	task->latest.switches += script.switches * seconds;
}

/* One second of user time, of which replay, if it runs, estimates 123 of everything. */
void pass_second(enum mode mode)
{
	struct profile *interval = profile_create();
	struct thread *thread = profile_thread(interval, (struct thread_id){TID, TID, 0});
	struct samples samples = {0};

	if (!script.under_test)
		script.under_test =
			counters_create((struct counters_options){.settings = &script.settings, .root = "."});
	counters_want(script.under_test, mode, script.from_replay, &script.tasks);
	run_target(1);
	tally_add(&interval->total, Q_REAL_TIME, amount_from_os(1));
	for (size_t core = 0; core < COUNT_OF(script.timer); core++)
		script.timer[core] += script.seconds_on[core];
	for (unsigned number = 1; number < CHANNEL_LIMIT; number++)
		advance(number, &samples);
	profile_add_to_thread(interval, thread, Q_USER_TIME, amount_from_os(1));
	cell_add(thread_cell(thread, profile_function(interval, SYMBOL_UNKNOWN, SYMBOL_UNKNOWN)), Q_USER_TIME,
		 amount_from_os(1));
	if (script.replay)
		script.replay(interval, thread);
	for (enum quantity quantity = 0; !script.replay && quantity < QUANTITY_COUNT; quantity++)
		if (script.from_replay & QUANTITY_BIT(quantity))
			tally_add(&interval->total, quantity,
				  (struct amount){.sum = 123, .covered = 1, .source = SOURCE_ESTIMATED});
	struct counted counted = counters_report(script.under_test, &samples, &script.tasks, interval);
	choose_counts(interval, &counted);
	profile_destroy(counted.rows);
	profile_append(script.whole, interval);
	profile_destroy(interval);
	samples_deinit(&samples);
}

struct value total(enum metric_id metric)
{
	return metric_value(metric, script.whole, &script.whole->total);
}

size_t largest_open_group(void)
{
	size_t largest = 0;

	for (unsigned number = 1; number < CHANNEL_LIMIT; number++)
		if (script.channels[number].open && script.channels[number].group_size > largest)
			largest = script.channels[number].group_size;
	return largest;
}

void assert_reason(enum metric_id metric, const char *part)
{
	assert_non_null(total(metric).reason);
	if (!strstr(total(metric).reason, part))
		fail_msg("the reason is: %s", total(metric).reason);
}
