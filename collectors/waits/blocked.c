#include "collectors/waits/blocked.h"

#include "procfs/process_memory.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SIGNATURE_LIMIT 4096
#define KNOWN_PLACE_LIMIT 512
/* A thread that wakes so seldom in an interval has at most checked that there is still nothing to do. */
#define IDLE_WAKINGS 2
#define IDLE_SHARE 0.9
/* Of a CPU: what a thread uses that only looks after things. */
#define CHORES_SHARE 0.01
/* Threads that wait for work in one place, on average. */
#define POOL_SIZE 1.5

bool blocked_confirm(struct blocked_thread *thread, uint64_t switches, double time)
{
	if (!thread->current || switches != thread->switches)
		return false;
	if (time > thread->seen_until) {
		thread->current->certain += time - thread->seen_until;
		thread->seen_until = time;
	}
	return true;
}

void blocked_capture(struct blocked_look *look, struct descriptors *descriptors, struct thread_files *files)
{
	const struct thread_id id = {files->pid, files->tid};
	struct schedstat after;
	uint64_t start = look->call.stack_pointer, top = outside_stack_top(id);
	size_t size = top > start ? MIN(top - start, OUTSIDE_COPY_BYTES) : OUTSIDE_COPY_BYTES;
	unsigned char *bytes = reallocate(NULL, size, 1);
	ssize_t size_read = process_memory_read(id.tid, start, bytes, size);

	look->stack_top = top;
	look->stack = (struct stack_bytes){start, bytes, MAX(0, size_read)};
	look->wait = wait_of_call(descriptors, id.pid, id.tid, &look->call);
	look->woke = !thread_files_schedstat(files, &after) || after.switches != look->before.switches;
}

/* The same in threads that are at the same depth of their stacks. */
static uint64_t signature_of(const struct blocked_look *look, struct thread_id id)
{
	const struct system_call *call = &look->call;
	bool first_is_object = look->wait.target.kind != WAIT_MEMORY;
	const uint64_t parts[] = {id.pid, call->number, first_is_object ? call->first : 0,
				  look->stack_top - call->stack_pointer, call->address};
	uint64_t signature = 0;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		signature = (signature ^ parts[i]) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	return signature;
}

void known_waits_deinit(struct known_waits *known)
{
	sightings_deinit(&known->places);
	map_clear(&known->by_signature);
	*known = (struct known_waits){0};
}

static void learn(struct known_waits *known, uint64_t signature, const struct sighting *seen)
{
	if (map_count(&known->by_signature) >= SIGNATURE_LIMIT || known->places.all.count >= KNOWN_PLACE_LIMIT)
		known_waits_deinit(known);
	struct sighting *place = sightings_obtain(&known->places, seen->place);
	size_t count = map_count(&known->by_signature);
	struct sighting **only = map_obtain(&known->by_signature, &signature, sizeof(signature), sizeof(*only));

	place->for_work = seen->for_work;
	place->has_no_work = seen->has_no_work;
	*only = map_count(&known->by_signature) > count || *only == place ? place : NULL;
}

/* The one stack that has been seen with this signature, as a sighting of the thread; or NULL. */
static struct sighting *recall(const struct known_waits *known, uint64_t signature, struct blocked_thread *thread)
{
	struct sighting **only = map_find(&known->by_signature, &signature, sizeof(signature));
	struct sighting *own = only && *only ? sightings_obtain(&thread->sightings, (*only)->place) : NULL;

	if (own) {
		own->for_work = (*only)->for_work;
		own->has_no_work = (*only)->has_no_work;
	}
	return own;
}

/* Only for a lock does it matter which part of a variable it is, or which of those that have no name. */
static char *name_of_word(struct address_spaces *spaces, pid_t pid, const struct wait *wait)
{
	uint64_t offset;
	const char *name = address_spaces_variable(spaces, pid, wait->word, &offset);

	if (wait->target.kind != WAIT_LOCK)
		return string_copy(name ?: "");
	if (!name)
		return string_format("0x%" PRIx64, wait->word);
	return offset < sizeof(pthread_mutex_t) ? string_copy(name) : string_format("%s+0x%" PRIx64, name, offset);
}

/* A forked worker has the frames of whoever made the pool above its own. A line lies between any two functions. */
static bool fetches_a_python_task(const struct unwound *stack, size_t frame)
{
	return frame >= 2 && !fnmatch("?(_process_)worker", stack->symbols[frame]->name, FNM_EXTMATCH) &&
	       !fnmatch("*Queue.get", stack->symbols[frame - 2]->name, 0);
}

/* A thread with none of the program's code on its stack is one that a library keeps in reserve. */
static bool has_no_work(const struct wait *wait, const struct unwound *stack)
{
	if (stack->openmp.wait)
		return stack->openmp.wait == OPENMP_IDLE;
	for (size_t i = 0; i < stack->depth; i++) {
		if (frame_can_own_time(stack->symbols[i]->name, stack->symbols[i]->module))
			return false;
		if (fetches_a_python_task(stack, i))
			return wait->target.kind != WAIT_GIL;
	}
	return stack->complete && wait->for_work && !time_kind_info(wait->target.kind)->never_idle;
}

struct sighting *blocked_identify(struct blocked_thread *thread, struct known_waits *known, struct blocked_look *look,
				  struct sampler *sampler, struct thread_id id)
{
	uint64_t signature = signature_of(look, id);
	struct sighting *sighting = look->woke ? recall(known, signature, thread) : NULL;
	struct wait *wait = &look->wait;
	struct unwound unwound;

	if (sighting && (wait->word || !*wait->target.object || !strcmp(wait->target.object, sighting->place.object)))
		return sighting;
	outside_stack_refresh_maps(sampler, id, look->call.address);
	outside_stack_unwind(sampler, id, look->call.address, look->woke ? (struct stack_bytes){0} : look->stack,
			     &unwound);
	if (!look->woke)
		stack_sampler_note_blocked(&sampler->stacks, id, look->time, &unwound);
	stack_sampler_complete(&sampler->stacks, id.pid, &unwound);
	wait_refine(wait, &unwound);
	/* By then the descriptor may have been another file's. */
	if (look->woke && wait->target.kind != WAIT_STOPPED)
		*wait->target.object = '\0';
	AUTO_FREE char *variable = wait->word ? name_of_word(sampler->spaces, id.pid, wait) : NULL;
	sighting = sightings_obtain(
		&thread->sightings,
		(struct sighted_place){wait->target.kind, wait->call, variable ?: wait->target.object, unwound.symbols,
				       unwound.depth, unwound.complete, outside_stack_site(sampler, id.pid, &unwound)});
	sighting->for_work = wait->for_work;
	sighting->has_no_work = has_no_work(wait, &unwound);
	if (!look->woke)
		learn(known, signature, sighting);
	else
		sighting->sought = !sighting->samples || sighting->sought == signature ? signature : 0;
	return sighting;
}

void blocked_note(struct blocked_thread *thread, struct sighting *sighting, uint64_t switches, double time)
{
	double half = MAX(0, time - thread->seen_until) / 2;

	if (thread->current) {
		thread->current->weight += half;
		thread->current->kept = false;
	}
	if (sighting) {
		sighting->weight += half;
		sighting->samples++;
		sighting->kept = true;
	}
	thread->current = sighting;
	thread->switches = switches;
	thread->since = thread->seen_until = time;
	thread->looks++;
}

struct booking {
	struct blocked_figures figures;
	struct wait_books *books;
	bool has_done_more, has_only_rested; /* earlier; in this interval */
};

static bool leaves_the_work_to_others(struct blocked_figures figures)
{
	double chores = CHORES_SHARE * figures.elapsed;

	return figures.run <= chores && figures.process_run - figures.run > chores;
}

/* A sleep or a child holds the work up, unless other threads go on with that, or this one has never had any. */
static void book_share(void *context, const struct sighting *sighting, struct time_amount amount)
{
	struct booking *booking = context;
	enum time_kind kind = sighting->place.kind;
	bool may_idle = !time_kind_info(kind)->never_idle;
	bool fills = amount.seconds >= IDLE_SHARE * booking->figures.elapsed;
	bool stayed = fills && booking->figures.switches <= IDLE_WAKINGS;
	bool rests = fills && (kind == WAIT_SLEEP || kind == WAIT_CHILD);

	booking->has_only_rested |= rests;
	if (sighting->has_no_work || (may_idle && stayed && sighting->for_work) ||
	    (rests && (leaves_the_work_to_others(booking->figures) || (stayed && !booking->has_done_more))))
		amount.idle_seconds = amount.seconds;
	struct stack_time *row = sighting_write(&booking->books->writer, &sighting->place, amount);
	if (may_idle && (stayed || sighting->for_work))
		*(struct stack_time **)map_obtain(&booking->books->pools, &row, sizeof(row), sizeof(row)) = row;
}

/* A stack that was missed may have been seen since. */
static void match_dropped_stacks(struct blocked_thread *thread, const struct known_waits *known)
{
	for (size_t i = 0; i < thread->sightings.all.count; i++) {
		struct sighting *dropped = thread->sightings.all.items[i];
		struct sighting *match =
			dropped->sought && dropped->weight ? recall(known, dropped->sought, thread) : NULL;

		if (!match || match == dropped)
			continue;
		match->weight += dropped->weight;
		match->samples += dropped->samples;
		dropped->weight = dropped->samples = 0;
	}
}

void blocked_book(struct blocked_thread *thread, struct blocked_figures figures, struct wait_books *books)
{
	bool by_chance = figures.watched && thread->looks * figures.blocked <= SURE_SIGHTINGS * figures.elapsed;
	struct booking booking = {figures, books, thread->has_done_more};

	if (books->known)
		match_dropped_stacks(thread, books->known);
	sightings_share_out(&thread->sightings, figures.blocked, by_chance,
			    (struct share_receiver){book_share, &booking});
	thread->has_done_more |= !booking.has_only_rested;
	thread->looks = 0;
}

void wait_books_close(struct wait_books *books, double elapsed)
{
	MAP_FOR_EACH (struct stack_time *, row, &books->pools)
		if ((*row)->amount.seconds >= POOL_SIZE * elapsed)
			(*row)->amount.idle_seconds = (*row)->amount.seconds;
	map_clear(&books->pools);
	sighting_writer_deinit(&books->writer);
}
