#include "collectors/python/catcher.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collectors/python/due_sample.h"
#include "collectors/stacks/registers.h"
#include "procfs/process_memory.h"
#include "procfs/schedstat.h"
#include "procfs/thread_stat.h"
#include "procfs/thread_status.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <zlib.h>

/* The interrupt and the switch take less. If the scheduler lets the thread run on, that lasts until its next tick. */
#define PROMPT_SECONDS 100e-6
/* Around an anchor: the interpreter's own variables, and its registers as the functions that it called saved them. */
#define BYTES_BELOW_ANCHOR 512
#define BYTES_ABOVE_ANCHOR 256

struct waiting {
	uint64_t time;
	struct caught *caught;
};

struct watch_state {
	struct python_memory memory;
	unsigned resting; /* for so many more samples */
	pid_t timed;	  /* the thread whose schedstat is open, or 0 */
	int schedstat;
	pid_t timed_pid;
	uint64_t timed_at; /* its last sample */
	struct due_sample due;
	struct {
		pid_t tid;
		struct python_thread thread;
	} threads[REMEMBERED_THREADS];
};

void catcher_init(struct catcher *catcher, const struct python_table *table)
{
	*catcher = (struct catcher){table, PTHREAD_MUTEX_INITIALIZER};
}

void catcher_deinit(struct catcher *catcher)
{
	catcher_sweep(catcher, clock_now());
	ARRAY_FOR_EACH (glimpse, catcher->glimpses)
		free(glimpse->stack);
	free(catcher->glimpses.items);
}

int32_t python_thread_id(const struct python_interpreter *interpreter, pid_t tid)
{
	struct thread_status status;

	return interpreter->has_own_ids && thread_status_read(&status, tid, tid) ? status.innermost_id : tid;
}

static uint64_t stack_pointer_of(const struct stack_copy *copy)
{
	size_t place = 0;

	while (register_layout.numbers[place] != register_layout.stack_pointer)
		place++;
	return copy->registers[place];
}

/* A part of the copy. It is empty if the anchor is not in that. */
struct window {
	uint64_t address;
	const unsigned char *bytes;
	size_t size;
};

static struct window window_around(uint64_t anchor, const struct stack_copy *copy)
{
	uint64_t bottom = stack_pointer_of(copy), place = anchor - bottom;
	size_t from = MAX(place, BYTES_BELOW_ANCHOR) - BYTES_BELOW_ANCHOR;

	if (place >= copy->size)
		return (struct window){0};
	return (struct window){bottom + from, copy->bytes + from, MIN(place + BYTES_ABOVE_ANCHOR, copy->size) - from};
}

static bool is_as_copied(pid_t tid, uint64_t anchor, const struct stack_copy *copy, bool if_beyond_copy)
{
	struct window window = window_around(anchor, copy);
	unsigned char now[BYTES_BELOW_ANCHOR + BYTES_ABOVE_ANCHOR];

	if (!window.size)
		return if_beyond_copy && (!anchor || anchor > stack_pointer_of(copy));
	return process_memory_read(tid, window.address, now, window.size) == (ssize_t)window.size &&
	       !memcmp(now, window.bytes, window.size);
}

static void check_unmoved(struct python_stack *stack, pid_t tid, const struct stack_copy *copy, bool prompt)
{
	if (stack->outcome == PYTHON_OWN_FRAMES ? !is_as_copied(tid, stack->frames[0].anchor, copy, prompt) : !prompt)
		stack->outcome = PYTHON_UNSOUND;
}

/* The thread may be running, and come back to the same place between a reading and its check. */
void python_read_if_unmoved(struct python_stack *stack, struct python_memory *memory, struct python_thread *thread,
			    const struct stack_copy *copy)
{
	python_stack_read(stack, memory, thread, PYTHON_FRAME_LIMIT);
	check_unmoved(stack, memory->tid, copy, false);
	uint64_t key = python_stack_key(stack);
	if (!key)
		return;
	python_memory_begin(memory, memory->read, memory->tid, &memory->interpreter);
	python_stack_read(stack, memory, thread, PYTHON_FRAME_LIMIT);
	check_unmoved(stack, memory->tid, copy, false);
	if (python_stack_key(stack) != key)
		stack->outcome = PYTHON_UNSOUND;
}

static long own_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void close_schedstat(void *own_state)
{
	struct watch_state *state = own_state;

	if (state->timed)
		cleanup_close(&state->schedstat);
}

static double cpu_time_of(const struct watch_state *state)
{
	return (double)schedstat_reread(state->schedstat).run * 1e-9;
}

static void expect_next_sample(struct watch_state *state, const struct record *sample)
{
	if (state->timed != sample->tid) {
		close_schedstat(state);
		state->timed = sample->tid;
		state->schedstat = schedstat_open(sample->pid, sample->tid);
	}
	state->timed_pid = sample->pid;
	state->timed_at = sample->time;
	state->due = due_sample_after(cpu_time_of(state), (double)sample->sample.period * 1e-9);
}

static void read_frames(struct caught *caught, struct watch_state *state, const struct python_interpreter *interpreter,
			const struct record *sample, const struct stack_copy *copy)
{
	__typeof__(*state->threads) *known = &state->threads[(unsigned)sample->tid % REMEMBERED_THREADS];
	long switches = own_switches();
	double delay = clock_now() - sample->time * 1e-9;

	if (known->tid != sample->tid)
		*known = (__typeof__(*known)){sample->tid, {python_thread_id(interpreter, sample->tid)}};
	python_memory_begin(&state->memory, process_memory_read, sample->tid, interpreter);
	python_stack_read(&caught->stack, &state->memory, &known->thread, PYTHON_FRAME_LIMIT);
	caught->prompt = delay < PROMPT_SECONDS && own_switches() == switches;
	/* Another CPU that fell idle may have taken the thread meanwhile. */
	check_unmoved(&caught->stack, sample->tid, copy, caught->prompt);
	struct window window =
		window_around(caught->stack.outcome == PYTHON_OWN_FRAMES ? caught->stack.frames[0].anchor : 0, copy);
	caught->call = window.size ? crc32(0, window.bytes, window.size) : 0;
	if (window.size)
		expect_next_sample(state, sample);
	state->resting = python_rest_after(&state->memory);
}

static double look(void *context, void *own_state, const struct record *sample)
{
	struct catcher *catcher = context;
	struct watch_state *state = own_state;
	const struct python_interpreter *interpreter = python_table_guess(catcher->table, sample->pid);
	const uint64_t key[] = {sample->tid, sample->time};
	struct stack_copy copy;

	catcher->sampled_at[(unsigned)sample->tid % REMEMBERED_THREADS] = sample->time;
	if (!interpreter->runtime ||
	    !record_decode_stack(sample->raw, __builtin_popcountll(register_layout.sampled), &copy) || !copy.registers)
		return INFINITY;
	struct caught *caught = reallocate(NULL, 1, sizeof(*caught));
	if (state->resting) {
		state->resting--;
		caught->prompt = true;
		caught->call = 0;
		caught->stack.outcome = PYTHON_PASSED_OVER;
		caught->stack.text_size = 0;
	} else {
		read_frames(caught, state, interpreter, sample, &copy);
	}
	caught = reallocate(caught, 1, offsetof(struct caught, stack.text) + caught->stack.text_size);
	pthread_mutex_lock(&catcher->lock);
	struct waiting *waiting = map_obtain(&catcher->waiting, key, sizeof(key), sizeof(*waiting));
	free(waiting->caught);
	*waiting = (struct waiting){sample->time, caught};
	pthread_mutex_unlock(&catcher->lock);
	return state->timed_at == sample->time ? state->due.wait : INFINITY;
}

static void glimpse(struct catcher *catcher, struct watch_state *state, double seconds)
{
	struct python_stack *stack = reallocate(NULL, 1, sizeof(*stack));

	python_memory_begin(&state->memory, process_memory_read, state->timed,
			    python_table_guess(catcher->table, state->timed_pid));
	python_stack_read(stack, &state->memory, &state->threads[(unsigned)state->timed % REMEMBERED_THREADS].thread,
			  PYTHON_FRAME_LIMIT);
	stack = reallocate(stack, 1, offsetof(struct python_stack, text) + stack->text_size);
	pthread_mutex_lock(&catcher->lock);
	*ARRAY_PUSH(catcher->glimpses) = (struct glimpse){state->timed_pid, seconds, stack};
	pthread_mutex_unlock(&catcher->lock);
}

/* Each CPU has a timer of its own. */
static bool is_still_here(const struct watch_state *state)
{
	struct thread_stat stat;

	return thread_read_stat(state->timed_pid, state->timed, &stat) && stat.last_cpu == sched_getcpu();
}

static double miss(void *context, void *own_state)
{
	struct catcher *catcher = context;
	struct watch_state *state = own_state;

	if (catcher->sampled_at[(unsigned)state->timed % REMEMBERED_THREADS] != state->timed_at ||
	    !is_still_here(state))
		return INFINITY;
	double seconds = due_sample_check(&state->due, cpu_time_of(state));

	if (seconds > 0)
		glimpse(catcher, state, seconds);
	return state->due.wait;
}

struct sample_watcher catcher_watcher(struct catcher *catcher)
{
	return (struct sample_watcher){look, catcher, sizeof(struct watch_state), miss, close_schedstat};
}

struct caught *catcher_take(struct catcher *catcher, const struct record *sample)
{
	const uint64_t key[] = {sample->tid, sample->time};

	pthread_mutex_lock(&catcher->lock);
	struct waiting *waiting = map_find(&catcher->waiting, key, sizeof(key));
	struct caught *caught = waiting ? waiting->caught : NULL;
	if (waiting)
		map_remove(&catcher->waiting, waiting);
	pthread_mutex_unlock(&catcher->lock);
	return caught;
}

glimpses catcher_take_glimpses(struct catcher *catcher)
{
	pthread_mutex_lock(&catcher->lock);
	glimpses taken = catcher->glimpses;
	catcher->glimpses = (glimpses){0};
	pthread_mutex_unlock(&catcher->lock);
	return taken;
}

void catcher_sweep(struct catcher *catcher, double before)
{
	pthread_mutex_lock(&catcher->lock);
	MAP_FOR_EACH (struct waiting, waiting, &catcher->waiting)
		if (waiting->time * 1e-9 <= before) {
			free(waiting->caught);
			map_remove(&catcher->waiting, waiting);
		}
	pthread_mutex_unlock(&catcher->lock);
}
