#include "collectors/calls/calls.h"

#include "base/clock.h"
#include "collectors/calls/owners.h"
#include "collectors/calls/tenants.h"
#include "collectors/perf/stream.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>

/* A journal holds this long even if each stretch takes only a microsecond or two. */
#define HURRIED_DRAIN_SECONDS 0.01
/* A counter's sample only says that its symbol was in a place, where no timer sample does. */
#define WEIGHT_OF_OVERFLOW 1e-9
#define DENSE_CALLS_PER_SECOND 50000

void calls_init(struct calls *calls)
{
	*calls = (struct calls){.binaries.names = &calls->names};
	clock_bridge_advance(&calls->bridge);
}

static void close_ledger(struct calls *calls, struct ledger *ledger)
{
	ledger_deinit(ledger);
	map_remove(&calls->ledgers, ledger);
}

void calls_deinit(struct calls *calls)
{
	MAP_FOR_EACH (struct ledger, ledger, &calls->ledgers)
		close_ledger(calls, ledger);
	map_clear(&calls->helpers);
	shares_deinit(&calls->shares);
	binaries_deinit(&calls->binaries);
	names_deinit(&calls->names);
}

static void add_helper(struct calls *calls, pid_t pid)
{
	*(pid_t *)map_obtain(&calls->helpers, &pid, sizeof(pid), sizeof(pid)) = pid;
}

static void note_helpers(struct calls *calls, struct ledger *ledger)
{
	for (size_t i = 0; i < COUNT_OF(ledger->helpers) && ledger->shared->pid == ledger->channel->pid; i++) {
		pid_t pid = SHARED_READ(ledger->shared->helpers[i]);

		if (pid > 0 && pid != ledger->channel->pid && !ledger->helpers[i])
			add_helper(calls, ledger->helpers[i] = pid);
	}
}

static void drop_helpers(const struct calls *calls, struct tasks *tasks)
{
	MAP_FOR_EACH (const pid_t, pid, &calls->helpers) {
		struct process *process = map_find(&tasks->processes.by_pid, pid, sizeof(*pid));

		if (!process)
			continue;
		map_remove(&tasks->processes.by_pid, process);
		MAP_FOR_EACH (struct task, task, &tasks->by_tid)
			if (task->id.pid == *pid)
				map_remove(&tasks->by_tid, task);
	}
}

void calls_refresh(struct calls *calls, const struct channels *channels, struct tasks *tasks)
{
	MAP_FOR_EACH (const struct channel, channel, &channels->all) {
		struct ledger *ledger = map_find(&calls->ledgers, &channel->inode, sizeof(channel->inode));

		if (!ledger && !ledger_can_read(channel))
			continue;
		if (!ledger) {
			ledger = map_obtain(&calls->ledgers, &channel->inode, sizeof(channel->inode), sizeof(*ledger));
			ledger_init(ledger, channel, &calls->binaries);
		}
		ledger_refresh(ledger);
		note_helpers(calls, ledger);
	}
	drop_helpers(calls, tasks);
	if (map_count(&calls->ledgers))
		clock_bridge_advance(&calls->bridge);
}

static void book_growth(void *owned, struct known_slot *slot, const struct symbol *symbol, struct call_figures growth)
{
	if (owned)
		owners_add_growth(owned, slot, symbol, growth);
}

static void read_ledger(struct ledger *ledger, struct tasks *tasks, struct profile *owned)
{
	tenants_settle(ledger, tasks);
	ledger_read(ledger, (struct ledger_reader){book_growth, owned});
	ledger->has_baseline = true;
}

void calls_scan(struct calls *calls, const struct channels *channels, struct tasks *tasks)
{
	calls_refresh(calls, channels, tasks);
	MAP_FOR_EACH (struct ledger, ledger, &calls->ledgers) {
		tenants_identify(ledger, tasks);
		if (!ledger->has_baseline)
			read_ledger(ledger, tasks, NULL);
	}
}

double calls_deadline(const struct calls *calls)
{
	return calls->hurried ? clock_now() + HURRIED_DRAIN_SECONDS : INFINITY;
}

enum offspring calls_offspring(const struct calls *calls, pid_t program)
{
	enum offspring found = OFFSPRING_NONE;

	MAP_FOR_EACH (const struct ledger, ledger, &calls->ledgers) {
		if (ledger->channel->pid == program || ledger->helpers[0])
			continue;
		if (!ledger->channel->ended)
			return OFFSPRING_RUNNING;
		found = OFFSPRING_ENDED;
	}
	return found;
}

static bool admit(void *context, const struct record *record)
{
	struct calls *calls = context;

	if (record->kind == RECORD_FORK && map_find(&calls->helpers, &record->parent_pid, sizeof(pid_t)))
		add_helper(calls, record->pid);
	return record->kind == RECORD_LOST || !map_find(&calls->helpers, &record->pid, sizeof(pid_t));
}

/* A process that has called exec may have several ledgers, newest last. */
static enum finding find_place(struct calls *calls, struct thread_id thread, int64_t nanoseconds, struct place *place)
{
	struct ledger *found = NULL;

	MAP_FOR_EACH (struct ledger, ledger, &calls->ledgers)
		if (ledger->channel->pid == thread.pid &&
		    (!found || ledger->shared->header.created * 1e9 <= (double)nanoseconds))
			found = ledger;
	int slot = found ? tenants_find_slot(found, thread.tid) : -1;
	return slot < 0 ? PLACE_NO_SLOT : place_find(found, &calls->bridge, slot, nanoseconds, place);
}

static const struct symbol *place_sample(void *context, const struct record *record, const struct symbol *symbol)
{
	struct calls *calls = context;
	struct thread_id thread = {.pid = record->pid, .tid = record->tid};
	struct place place;
	enum finding finding = find_place(calls, thread, (int64_t)record->time, &place);

	if (finding == PLACE_NO_SLOT)
		return symbol;
	calls->hurried |= finding == PLACE_OVERWRITTEN;
	if (finding >= PLACE_AMID_HOOKS)
		symbol = shares_part(&calls->shares, symbol, &place);
	shares_add(&calls->shares, record->tid, symbol, finding >= PLACE_AMID_HOOKS ? &place : NULL,
		   record->sample.channel == CHANNEL_TIME ? (double)record->sample.period * 1e-9 : WEIGHT_OF_OVERFLOW);
	return symbol;
}

/*
 * A window of replay ends at its first hook, which takes the stop for a sleep and reads the CPU clock. One that is
 * little more than that hook says nothing of the program's speed, so it goes to a symbol that no sample has.
 */
static const struct symbol *place_code(void *context, struct thread_id thread, double time, const struct symbol *symbol)
{
	static const struct symbol amid_hooks = {"[amid hooks]", LIBRARY_NAME};
	struct calls *calls = context;
	struct place place;
	enum finding finding = find_place(calls, thread, (int64_t)(time * 1e9), &place);

	if (finding == PLACE_AMID_HOOKS)
		return &amid_hooks;
	return finding == PLACE_IN_THE_CLEAR ? shares_part(&calls->shares, symbol, &place) : symbol;
}

struct sample_filter calls_filter(struct calls *calls)
{
	return (struct sample_filter){admit, place_sample, place_code, calls};
}

void calls_read(struct calls *calls, struct tasks *tasks, bool last)
{
	calls->owned = profile_create();
	MAP_FOR_EACH (struct ledger, ledger, &calls->ledgers) {
		ledger_refresh(ledger);
		read_ledger(ledger, tasks, calls->owned);
		if (last)
			tenants_catch_up(ledger, tasks);
		calls->overflowed |= ledger->shared->overflowed;
		calls->forked |= ledger->shared->forked;
	}
}

void calls_share_out(struct calls *calls, const struct tasks *tasks, struct profile *interval)
{
	owners_share_out(calls->owned, &calls->shares, tasks, interval);
}

static void explain(const struct calls *calls, struct profile *interval)
{
	if (tally_find(&interval->total, Q_COUNTED_CALLS))
		profile_note(interval, "libftrace", false,
			     "libftrace counted the calls and timed the instrumented functions. Each includes the "
			     "system calls and the uninstrumented code that it calls. " FUNCTION_HOOKS
			     " is the hooks' own time.");
	if (map_count(&interval->regions))
		profile_note(interval, "regions", false,
			     "libftrace counted and timed the regions. Their other figures are those of the samples "
			     "that fell into them.");
	if (tally_sum(&interval->total, Q_COUNTED_CALLS) >
		    DENSE_CALLS_PER_SECOND * tally_sum(&interval->total, Q_CPU_TIME) &&
	    interval->run.counts_from && strstr(interval->run.counts_from, "replay"))
		profile_note(interval, "dense calls", false,
			     "Replay cannot follow calls that are only microseconds apart. For their counts, run a "
			     "build without -finstrument-functions under pftop.");
	if (calls->overflowed)
		profile_note(interval, "libftrace is full", true,
			     "libftrace ran out of room, so some functions or threads are not counted; leave small "
			     "functions out with -finstrument-functions-exclude-file-list");
}

void calls_report(struct calls *calls, struct profile *interval)
{
	owners_replace(calls->owned, interval);
	profile_destroy(calls->owned);
	calls->owned = NULL;
	explain(calls, interval);
}

void calls_turn_page(struct calls *calls)
{
	MAP_FOR_EACH (struct ledger, ledger, &calls->ledgers)
		if (ledger->channel->ended)
			close_ledger(calls, ledger);
	MAP_FOR_EACH (pid_t, pid, &calls->helpers)
		if (kill(*pid, 0) && errno == ESRCH)
			map_remove(&calls->helpers, pid);
	calls->hurried &= map_count(&calls->ledgers) > 0;
	shares_turn_page(&calls->shares);
}
