#include "runtime/ftrace/thread.h"

#include "runtime/ftrace/hooks.h"
#include "runtime/ftrace/modules.h"
#include "runtime/ftrace/stretch.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* So many ended threads keep their slots, to give pftop time to read them under their own names. */
#define ENDED_SLOTS_KEPT 64

THREAD_LOCAL struct thread_state *this_thread;
static THREAD_LOCAL bool refused; /* a state, and not to ask again at every call */

/* Under the process's lock. */
static struct {
	pthread_key_t key;
	struct thread_state *oldest, *newest;
	size_t count;
} ended;

static void *map_private(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static struct ftrace_entry *find_unloaded_entry(struct thread_state *thread, uintptr_t address, uint16_t module)
{
	for (uint32_t index = *thread_bucket(thread, address); index; index = thread->entries[index].next)
		if (thread->entries[index].address == address && thread->entries[index].module == module)
			return &thread->entries[index];
	return NULL;
}

struct ftrace_entry *thread_add_entry(struct thread_state *thread, uintptr_t address, uint16_t module)
{
	struct ftrace_channel *channel = process.channel;
	struct ftrace_entry *entry = find_unloaded_entry(thread, address, module);
	uint32_t *bucket = thread_bucket(thread, address);

	if (!entry) {
		/* Index 0 ends a chain. */
		uint32_t index = SHARED_READ(channel->last_entry) < ENTRY_LIMIT
					 ? __atomic_add_fetch(&channel->last_entry, 1, __ATOMIC_RELAXED)
					 : ENTRY_LIMIT;

		if (index >= ENTRY_LIMIT) {
			channel->overflowed = true;
			return thread->frames->entry;
		}
		entry = &channel->entries[index];
		entry->slot = thread->slot - channel->slots;
		entry->module = module;
		entry->next = *bucket;
		SHARED_WRITE(entry->address, address);
		*bucket = index;
	}
	entry->key = address;
	return entry;
}

struct ftrace_entry *thread_add_function(struct thread_state *thread, uintptr_t function)
{
	CRITICAL_SECTION;

	pthread_mutex_lock(&process.lock);
	struct ftrace_entry *entry = thread_add_entry(thread, function, module_of(function));
	pthread_mutex_unlock(&process.lock);
	return entry;
}

bool thread_deepen_stack(struct thread_state *thread)
{
	size_t count = thread->last + 1 - thread->frames, depth = thread->top - thread->frames;
	struct frame *frames =
		mremap(thread->frames, count * sizeof(*frames), 2 * count * sizeof(*frames), MREMAP_MAYMOVE);

	if (frames == MAP_FAILED)
		return false;
	thread->frames = frames;
	thread->top = frames + depth;
	thread->last = frames + 2 * count - 1;
	return true;
}

static void take_new_slot(struct thread_state *thread)
{
	struct ftrace_channel *channel = process.channel;

	thread->entries = channel->entries;
	thread->slot = &channel->slots[channel->slot_count];
	*thread->frames = (struct frame){.entry = channel->entries, .stack = ABOVE_ALL_STACKS};
	thread->frames->entry = thread_add_entry(thread, UINTPTR_MAX, MODULE_OUTSIDE);
}

static struct thread_state *make_state(void)
{
	struct thread_state *thread = process.channel->slot_count < SLOT_LIMIT ? map_private(sizeof(*thread)) : NULL;

	if (!thread)
		return NULL;
	thread->frames = map_private(FIRST_FRAME_COUNT * sizeof(*thread->frames));
	if (!thread->frames) {
		munmap(thread, sizeof(*thread));
		return NULL;
	}
	thread->last = thread->frames + FIRST_FRAME_COUNT - 1;
	take_new_slot(thread);
	return thread;
}

static struct thread_state *reuse_state(void)
{
	struct thread_state *thread = ended.oldest;

	ended.oldest = thread->next_ended;
	ended.count--;
	return thread;
}

static void move_in(struct thread_state *thread)
{
	struct ftrace_channel *channel = process.channel;
	struct ftrace_slot *slot = thread->slot;
	uint32_t number = slot - channel->slots;

	slot->tid = (pid_t)syscall(SYS_gettid);
	slot->system_seconds = 0;
	prctl(PR_GET_NAME, slot->name);
	stretch_begin(thread);
	slot->ended = false;
	SHARED_WRITE(slot->thread_serial, slot->thread_serial + 1);
	if (number == channel->slot_count)
		SHARED_WRITE(channel->slot_count, number + 1);
}

static struct thread_state *create_state(void)
{
	pthread_mutex_lock(&process.lock);
	struct thread_state *thread = ended.count > ENDED_SLOTS_KEPT ? reuse_state() : make_state();
	if (thread) {
		thread->reach = ABOVE_ALL_STACKS;
		thread_set_top(thread, thread->frames);
		move_in(thread);
	} else {
		process.channel->overflowed = true;
	}
	pthread_mutex_unlock(&process.lock);
	if (thread)
		pthread_setspecific(ended.key, thread);
	return thread;
}

struct thread_state *thread_adopt(void)
{
	if (this_thread || refused)
		return this_thread;
	process_start();
	struct thread_state *thread = process.channel ? create_state() : NULL;
	refused = !thread;
	this_thread = thread;
	if (thread && !process.stall_ticks)
		hooks_measure_cost();
	return thread;
}

bool on_signal_stack(void)
{
	stack_t alternate;

	return !sigaltstack(NULL, &alternate) && (alternate.ss_flags & SS_ONSTACK);
}

struct thread_state *thread_claim(uintptr_t stack)
{
	struct thread_state *thread = this_thread;

	if (in_critical_section)
		return NULL;
	if (!thread && !refused) {
		CRITICAL_SECTION;

		thread = thread_adopt();
	}
	/* A handler runs deeper than the hook that it interrupts. If this is not deeper, one has jumped out. */
	if (!thread || (thread->busy && (stack < thread->busy || on_signal_stack())))
		return NULL;
	thread_mark_busy(thread, stack);
	return thread;
}

void thread_pause(void)
{
	struct thread_state *thread = this_thread;
	struct rusage usage;

	if (!thread)
		return;
	stretch_close_and_check(thread, ticks_now());
	thread_set_top(thread, thread->frames);
	thread->open_count = 0;
	stretch_publish_regions(thread);
	prctl(PR_GET_NAME, thread->slot->name);
	if (!getrusage(RUSAGE_THREAD, &usage))
		thread->slot->system_seconds = usage.ru_stime.tv_sec + usage.ru_stime.tv_usec * 1e-6;
}

/* A hook in a later destructor takes a slot again, and with it comes another call of this. */
static void end_thread(void *state)
{
	CRITICAL_SECTION;
	struct thread_state *thread = state;

	thread_pause();
	this_thread = NULL;
	thread->busy = 0;
	thread->jump = JUMP_NONE;
	SHARED_WRITE(thread->slot->ended, true);

	pthread_mutex_lock(&process.lock);
	*(ended.count++ ? &ended.newest->next_ended : &ended.oldest) = thread;
	ended.newest = thread;
	pthread_mutex_unlock(&process.lock);
}

void threads_init(void)
{
	pthread_key_create(&ended.key, end_thread);
}

static struct ftrace_entry *twin_of(struct thread_state *thread, const struct ftrace_entry *parents)
{
	return thread_add_entry(thread, parents->address, parents->module);
}

/* The thread that forked stays inside the same functions and regions. The parent's channel is still mapped. */
void threads_begin_in_child(void)
{
	struct thread_state *thread = this_thread;

	ended.count = 0;
	if (!thread)
		return;
	if (!process.channel) {
		pthread_setspecific(ended.key, NULL);
		this_thread = NULL;
		return;
	}
	memset(thread->buckets, 0, sizeof(thread->buckets));
	take_new_slot(thread);
	for (struct frame *frame = thread->frames + 1; frame <= thread->top; frame++)
		frame->entry = twin_of(thread, frame->entry);
	for (size_t i = 0; i < thread->open_count; i++)
		thread->open[i].entry = twin_of(thread, thread->open[i].entry);
	thread_set_top(thread, thread->top);
	stretch_publish_regions(thread);
	move_in(thread);
}
