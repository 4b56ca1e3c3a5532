#include "collectors/ftrace/ledger.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#define SLOWEST_TICK_SECONDS 1e-6

struct known_module {
	struct binary *binary; /* NULL if it has no file */
	uint64_t bias;	       /* from an offset in the file to an address */
};

bool ledger_can_read(const struct channel *channel)
{
	const struct ftrace_channel *shared = channel->memory;

	return channel->kind == CHANNEL_OF_FTRACE && channel->size == sizeof(*shared) && shared->seconds_per_tick > 0;
}

void ledger_init(struct ledger *ledger, const struct channel *channel, struct binaries *binaries)
{
	const struct ftrace_channel *shared = channel->memory;

	*ledger = (struct ledger){.channel = channel,
				  .shared = shared,
				  .binaries = binaries,
				  .has_baseline = !channel->predates_run,
				  .seconds_per_tick = fmax(0, fmin(shared->seconds_per_tick, SLOWEST_TICK_SECONDS))};
}

void ledger_deinit(struct ledger *ledger)
{
	ARRAY_FOR_EACH (module, ledger->modules)
		if (module->binary)
			binary_release(ledger->binaries, module->binary);
	moved_code_deinit(&ledger->moved, ledger->binaries);
	free(ledger->modules.items);
	free(ledger->entries.items);
	free(ledger->slots.items);
}

static struct known_module open_module(struct ledger *ledger, struct ftrace_module module)
{
	struct mapped_file mapped = {.tid = ledger->channel->pid,
				     .start = module.start,
				     .end = module.end,
				     .offset = module.offset,
				     .device = makedev(module.device_major, module.device_minor),
				     .inode = module.inode,
				     .path = module.path};

	module.path[sizeof(module.path) - 1] = '\0';
	moved_code_note_mapping(&ledger->moved, ledger->binaries, &mapped);
	return (struct known_module){binary_acquire(ledger->binaries, &mapped, &ledger->channel->viewpoint),
				     module.start - module.offset};
}

void ledger_refresh(struct ledger *ledger)
{
	const struct ftrace_channel *shared = ledger->shared;
	uint32_t modules = SHARED_READ(shared->module_count), slots = SHARED_READ(shared->slot_count);

	while (ledger->modules.count < MIN(modules, MODULE_LIMIT)) {
		struct known_module module = open_module(ledger, shared->modules[ledger->modules.count]);

		*ARRAY_PUSH(ledger->modules) = module;
	}
	while (ledger->slots.count < MIN(slots, SLOT_LIMIT))
		*ARRAY_PUSH(ledger->slots) = (struct known_slot){.closed = true, .deferred = true};
}

const struct symbol *ledger_region(struct ledger *ledger, unsigned number)
{
	if (!number || number > REGION_LIMIT)
		return NULL;
	if (!ledger->regions[number - 1]) {
		struct names *names = ledger->binaries->names;
		char name[REGION_NAME_SIZE] = "";

		memcpy(name, ledger->shared->region_names[number - 1], sizeof(name) - 1);
		ledger->regions[number - 1] = names_symbol(names, name, names_string(names, ""));
	}
	return ledger->regions[number - 1];
}

static const struct symbol *name_entry(struct ledger *ledger, uint64_t address, unsigned number)
{
	if (number == MODULE_OUTSIDE)
		return NULL;
	if (number == MODULE_OF_REGIONS)
		return ledger_region(ledger, address);
	ledger_refresh(ledger);

	const struct known_module *module = number < ledger->modules.count ? &ledger->modules.items[number] : NULL;
	struct file_place place = {module ? module->binary : NULL, module ? address - module->bias : 0};
	const struct code_owner owner = {ledger->channel->pid, &ledger->channel->viewpoint, ledger->binaries};

	place = moved_code_find(&ledger->moved, owner, address, place);
	if (!place.binary)
		return names_symbol(ledger->binaries->names, SYMBOL_UNKNOWN, SYMBOL_UNKNOWN);
	return binary_locate(ledger->binaries, place.binary, place.offset).symbol;
}

static uint32_t entry_count(const struct ledger *ledger)
{
	uint32_t last = SHARED_READ(ledger->shared->last_entry);

	return MIN(last, ENTRY_LIMIT - 1) + 1;
}

/* NULL until the library has filled it in. */
static struct known_entry *obtain_entry(struct ledger *ledger, uint32_t index)
{
	uint64_t address = index < entry_count(ledger) ? SHARED_READ(ledger->shared->entries[index].address) : 0;

	if (!address)
		return NULL;
	while (ledger->entries.count <= index)
		(void)ARRAY_PUSH(ledger->entries);
	struct known_entry *known = &ledger->entries.items[index];
	if (!known->named)
		known->symbol = name_entry(ledger, address, ledger->shared->entries[index].module);
	known->named = true;
	return known;
}

const struct symbol *ledger_function(struct ledger *ledger, uint32_t entry)
{
	const struct known_entry *known = obtain_entry(ledger, entry);

	return known && known->symbol && !symbol_is_region(known->symbol) ? known->symbol : NULL;
}

static bool is_in(const struct open_stretch *open, uint32_t index, const struct ftrace_entry *entry)
{
	if (entry->module != MODULE_OF_REGIONS)
		return open->entry == index;
	return entry->address <= REGION_LIMIT && open->regions[entry->address / 64] >> entry->address % 64 & 1;
}

static struct call_figures figures_of(const struct ledger *ledger, const struct known_slot *slot, uint32_t index,
				      const struct ftrace_entry *entry)
{
	double tick = ledger->seconds_per_tick;
	double wall = (double)entry->elapsed * tick, cpu = fmax(0, wall - (double)entry->off_cpu * tick);
	double hooks = fmin(cpu, (double)entry->hook_ticks * tick);
	/* Once the thread has moved on, the entry may hold that stretch already. */
	bool open = is_in(&slot->open, index, entry) &&
		    slot->open.stamp == SHARED_READ(ledger->shared->slots[entry->slot].stamp);

	return (struct call_figures){.calls = (double)entry->calls + (double)entry->handler_calls,
				     .cpu = cpu - hooks + (open ? slot->open.cpu : 0),
				     .wall = wall - hooks + (open ? slot->open.wall : 0),
				     .hooks = hooks};
}

static void read_entry(struct ledger *ledger, uint32_t index, struct ledger_reader reader)
{
	struct known_entry *known = obtain_entry(ledger, index);
	const struct ftrace_entry entry = ledger->shared->entries[index];

	if (!known || !known->symbol || entry.slot >= ledger->slots.count || ledger->slots.items[entry.slot].deferred)
		return;
	struct known_slot *slot = &ledger->slots.items[entry.slot];
	struct call_figures now = figures_of(ledger, slot, index, &entry), before = known->booked;
	struct call_figures growth = {now.calls - before.calls, now.cpu - before.cpu, now.wall - before.wall,
				      now.hooks - before.hooks};

	known->booked = now;
	slot->has_functions |= !symbol_is_region(known->symbol);
	if (growth.calls != 0 || growth.cpu != 0 || growth.wall != 0)
		reader.grew(reader.context, slot, known->symbol, growth);
}

void ledger_read(struct ledger *ledger, struct ledger_reader reader)
{
	for (uint32_t index = 0, count = entry_count(ledger); index < count; index++)
		read_entry(ledger, index, reader);
	for (size_t i = 0; i < ledger->slots.count; i++) {
		struct known_slot *slot = &ledger->slots.items[i];
		double own = (double)ledger->shared->slots[i].own_ticks * ledger->seconds_per_tick;

		if (slot->deferred || own == slot->own_seconds)
			continue;
		reader.grew(reader.context, slot, NULL, (struct call_figures){.hooks = own - slot->own_seconds});
		slot->own_seconds = own;
	}
}
