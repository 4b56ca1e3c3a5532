/* What pftop has read so far of one process's channel. Nothing in the channel is trusted. */
#pragma once

#include "collectors/channel/channels.h"
#include "runtime/shared/ftrace_channel.h"
#include "symbols/moved_code.h"

/* Of a function or a region. In seconds, but for the calls. */
struct call_figures {
	double calls, cpu, wall;
	double hooks; /* the CPU time that has been taken out of `cpu` as the hooks' own */
};

struct known_entry {
	const struct symbol *symbol; /* a region's has no module; NULL for time outside all functions */
	bool named;
	struct call_figures booked;
};

/* The stretch that a thread is in, which the library has yet to charge. */
struct open_stretch {
	uint64_t stamp;
	uint32_t entry;
	uint64_t regions[4];
	double cpu, wall;
};

struct known_slot {
	uint32_t thread_serial;
	bool closed;	     /* that thread has ended, and has been booked in full */
	bool deferred;	     /* it is newer than the last scan, so it waits for the next interval */
	bool has_functions;  /* besides regions */
	pid_t tid;	     /* in pftop's namespace; 0 if that is not known */
	struct thread_id id; /* of its row; zero until it has one */
	struct thread_id booked_to;
	struct open_stretch open;
	double own_seconds;
};

struct ledger {
	const struct channel *channel;
	const struct ftrace_channel *shared;
	struct binaries *binaries;
	double seconds_per_tick;
	ARRAY(struct known_module) modules;
	struct moved_code moved;
	ARRAY(struct known_entry) entries;
	ARRAY(struct known_slot) slots;
	const struct symbol *regions[REGION_LIMIT];
	bool has_baseline; /* what came before pftop has been set aside */
	pid_t helpers[2];  /* that have been passed on */
};

/* Whether the channel is one that a ledger can be kept of, yet. */
bool ledger_can_read(const struct channel *channel);
void ledger_init(struct ledger *ledger, const struct channel *channel, struct binaries *binaries);
void ledger_deinit(struct ledger *ledger);

/* Opens the files of new modules while they are still there, and makes room for new slots. */
void ledger_refresh(struct ledger *ledger);
/* NULL for an entry that is no function, or does not exist. */
const struct symbol *ledger_function(struct ledger *ledger, uint32_t entry);
const struct symbol *ledger_region(struct ledger *ledger, unsigned number);

static inline bool symbol_is_region(const struct symbol *symbol)
{
	return !*symbol->module;
}

struct ledger_reader {
	void (*grew)(void *context, struct known_slot *slot, const struct symbol *symbol, struct call_figures growth);
	void *context;
};

/* Tells how each entry has grown since the last time. A NULL symbol brings only the library's own time. */
void ledger_read(struct ledger *ledger, struct ledger_reader reader);
