#include "collectors/sampler/samples.h"

#include "base/memory.h"

#include <string.h>
#include <sys/param.h>

#define REMEMBERED_CLASS_LIMIT 20000

/* These wait for other threads or ranks by polling, in more instructions than the one that says so. */
static bool is_runtime_wait(const char *name)
{
	static const char *const prefixes[] = {
		"gomp_barrier_wait", "gomp_team_barrier_wait", "__kmp_wait",	      "__kmp_hyper_barrier",
		"kmp_flag_",	     "opal_progress",	       "MPIDI_progress_test", "pthread_spin_lock",
	};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static struct sample_class classify(struct address_spaces *spaces, pid_t pid, uint64_t address,
				    const struct location *location)
{
	unsigned char code[ISA_BYTES_BEFORE + ISA_BYTES_AFTER];
	size_t at, before = MIN(ISA_BYTES_BEFORE, location->into_function);
	size_t size = address_spaces_read_code(spaces, pid, address, before, ISA_BYTES_AFTER, code, &at);

	if (!size)
		return (struct sample_class){0};
	struct sample_class class = isa_classify_sample(code, size, at, at == location->into_function);
	class.spinning |= is_runtime_wait(location->symbol->name);
	return class;
}

/* Only a build ID says that the bytes at an offset are the same ones as last time. */
static struct sample_class recall_class(struct samples *samples, struct address_spaces *spaces, pid_t pid,
					uint64_t address, const struct location *location)
{
	const uint64_t key[] = {(uintptr_t)location->build_id, location->offset};

	if (!*location->build_id)
		return classify(spaces, pid, address, location);
	if (map_count(&samples->classes) >= REMEMBERED_CLASS_LIMIT)
		map_clear(&samples->classes);
	struct sample_class *class = map_obtain(&samples->classes, key, sizeof(key), sizeof(*class));
	if (!class->known)
		*class = classify(spaces, pid, address, location);
	return *class;
}

static struct thread_samples *obtain_thread(struct samples *samples, pid_t tid)
{
	struct thread_samples *thread = map_obtain(&samples->by_tid, &tid, sizeof(tid), sizeof(*thread));

	thread->tid = tid;
	return thread;
}

static struct hit *obtain_hit(struct thread_samples *thread, uint64_t address, const struct location *location)
{
	const uint64_t key[] = {address, (uintptr_t)location->symbol};
	struct hit *hit = map_obtain(&thread->hits, key, sizeof(key), sizeof(*hit));

	hit->address = address;
	hit->location = *location;
	return hit;
}

static void count(struct thread_samples *thread, struct hit *hit, double samples, double seconds)
{
	hit->samples += samples;
	hit->seconds += seconds;
	thread->seconds += seconds;
}

static void add_overflow(struct samples *samples, const struct record *record, const struct symbol *symbol,
			 const struct machine_loop *loop)
{
	const uint64_t key[] = {record->tid, (uintptr_t)symbol, (uintptr_t)loop};
	struct channel_samples *channel =
		map_obtain(&samples->by_channel, &record->sample.channel, sizeof(unsigned), sizeof(*channel));
	struct overflow *overflow = map_obtain(&channel->overflows, key, sizeof(key), sizeof(*overflow));

	*overflow = (struct overflow){record->tid, symbol, loop, overflow->samples + 1,
				      overflow->events + record->sample.period};
	channel->events += record->sample.period;
}

const struct hit *samples_add(struct samples *samples, struct address_spaces *spaces, struct own_code *own,
			      const struct record *record)
{
	uint64_t address = record->sample.address;
	struct location location = address_spaces_locate(spaces, record->pid, address);
	const struct machine_loop *loop = loop_finder_at(&samples->loops, spaces, record->pid, address, &location);

	location.symbol = own_code_place_sample(own, record->pid, location.symbol);
	if (!*location.symbol->module)
		loop = NULL; /* it ran for pftop */
	if (samples->filter.place_sample)
		location.symbol = samples->filter.place_sample(samples->filter.context, record, location.symbol);
	if (record->sample.channel != CHANNEL_TIME) {
		add_overflow(samples, record, location.symbol, loop);
		return NULL;
	}
	struct thread_samples *thread = obtain_thread(samples, record->tid);
	struct hit *hit = obtain_hit(thread, address, &location);
	if (!hit->samples)
		hit->class = recall_class(samples, spaces, record->pid, address, &location);
	hit->loop = loop;
	count(thread, hit, 1, record->sample.period * 1e-9);
	samples->latest[samples->latest_count++ % LATEST_SAMPLES] =
		hit_time(hit, (struct thread_id){record->pid, record->tid}, record->sample.period * 1e-9);
	return hit;
}

struct sampled_time hit_time(const struct hit *hit, struct thread_id thread, double seconds)
{
	uint64_t into = hit->location.into_function;

	return (struct sampled_time){thread,
				     hit->class.spinning,
				     hit->address,
				     hit->location.symbol,
				     seconds,
				     .loop = hit->loop,
				     .entry = into < hit->address ? hit->address - into : 0};
}

struct latest_samples samples_take_latest(struct samples *samples)
{
	size_t count = MIN(samples->latest_count, LATEST_SAMPLES);
	struct sampled_time *items = reallocate(NULL, count, sizeof(*items));

	for (size_t i = 0; i < count; i++)
		items[i] = samples->latest[(samples->latest_count - count + i) % LATEST_SAMPLES];
	samples->latest_count = 0;
	return (struct latest_samples){items, count};
}

void samples_move_to_wait(struct samples *samples, pid_t tid, uint64_t address, const struct symbol *from,
			  const struct symbol *to, double number)
{
	const uint64_t key[] = {address, (uintptr_t)from};
	struct thread_samples *thread = map_find(&samples->by_tid, &tid, sizeof(tid)) ?: obtain_thread(samples, 0);
	struct hit *source = map_find(&thread->hits, key, sizeof(key));

	if (!source)
		return;
	double moved = MIN(number, source->samples), seconds = source->seconds * moved / source->samples;
	struct location location = source->location;
	location.symbol = to;
	struct hit *hit = obtain_hit(thread, address, &location);
	hit->class = (struct sample_class){.known = source->class.known, .spinning = true};
	count(thread, hit, moved, seconds);
	count(thread, source, -moved, -seconds);
	if (!source->samples)
		map_remove(&thread->hits, source);
}

void samples_rename_overflows(struct samples *samples,
			      const struct symbol *(*rename)(const void *context, const struct symbol *symbol),
			      const void *context)
{
	MAP_FOR_EACH (struct channel_samples, channel, &samples->by_channel)
		MAP_FOR_EACH (struct overflow, overflow, &channel->overflows) {
			const struct symbol *symbol = rename(context, overflow->symbol);

			overflow->loop = symbol == overflow->symbol ? overflow->loop : NULL;
			overflow->symbol = symbol;
		}
}

static void forget(struct samples *samples, struct thread_samples *thread)
{
	map_clear(&thread->hits);
	map_remove(&samples->by_tid, thread);
}

void samples_disown(struct samples *samples, struct thread_samples *thread)
{
	struct thread_samples *others = obtain_thread(samples, 0);

	MAP_FOR_EACH (const struct hit, from, &thread->hits) {
		struct hit *hit = obtain_hit(others, from->address, &from->location);

		hit->class = from->class;
		hit->loop = from->loop;
		hit->bias_bound += from->bias_bound;
		count(others, hit, from->samples, from->seconds);
	}
	forget(samples, thread);
}

const struct thread_samples *samples_of(const struct samples *samples, pid_t tid)
{
	static const struct thread_samples none;
	const struct thread_samples *thread = map_find(&samples->by_tid, &tid, sizeof(tid));

	return thread ? thread : &none;
}

double samples_share_in(const struct samples *samples, const char *name, const char *module)
{
	double seconds = 0, all = 0;

	MAP_FOR_EACH (const struct thread_samples, thread, &samples->by_tid) {
		all += thread->seconds;
		MAP_FOR_EACH (const struct hit, hit, &thread->hits)
			if (!strcmp(hit->location.symbol->module, module) && !strcmp(hit->location.symbol->name, name))
				seconds += hit->seconds;
	}
	return all > 0 ? seconds / all : 0;
}

const struct channel_samples *samples_on_channel(const struct samples *samples, unsigned channel)
{
	static const struct channel_samples none;
	const struct channel_samples *found = map_find(&samples->by_channel, &channel, sizeof(channel));

	return found ? found : &none;
}

void samples_end_interval(struct samples *samples)
{
	MAP_FOR_EACH (struct channel_samples, channel, &samples->by_channel)
		map_clear(&channel->overflows);
	map_clear(&samples->by_channel);
	MAP_FOR_EACH (struct thread_samples, thread, &samples->by_tid)
		forget(samples, thread);
}

void samples_deinit(struct samples *samples)
{
	samples_end_interval(samples);
	map_clear(&samples->classes);
	loop_finder_deinit(&samples->loops);
}
