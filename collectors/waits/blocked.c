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

static bool has_woken(const struct blocked_look *look, struct thread_files *files)
{
	struct schedstat now;

	return !thread_files_schedstat(files, &now) || now.switches != look->before.switches;
}

void blocked_capture(struct blocked_look *look, struct descriptors *descriptors, struct thread_files *files,
		     unsigned char bytes[OUTSIDE_COPY_BYTES])
{
	const struct thread_id id = {files->pid, files->tid};
	uint64_t start = look->call.stack_pointer, top = outside_stack_top(id);
	size_t size = top > start ? MIN(top - start, OUTSIDE_COPY_BYTES) : OUTSIDE_COPY_BYTES;
	ssize_t size_read = process_memory_read(id.tid, start, bytes, size);

	look->stack_top = top;
	look->stack = (struct stack_bytes){start, bytes, MAX(0, size_read)};
	look->wait = wait_of_call(descriptors, id.pid, id.tid, &look->call);
	look->woke = has_woken(look, files);
	if (!look->woke)
		look->holder = wait_holder(descriptors, id.pid, id.tid, &look->wait);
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

static void copy_purpose(struct sighting *to, const struct sighting *from)
{
	to->for_work = from->for_work;
	to->has_output = from->has_output;
	to->has_no_work = from->has_no_work;
}

static void learn(struct known_waits *known, uint64_t signature, const struct sighting *seen)
{
	if (map_count(&known->by_signature) >= SIGNATURE_LIMIT || known->places.all.count >= KNOWN_PLACE_LIMIT)
		known_waits_deinit(known);
	struct sighting *place = sightings_obtain(&known->places, seen->place);
	size_t count = map_count(&known->by_signature);
	struct sighting **only = map_obtain(&known->by_signature, &signature, sizeof(signature), sizeof(*only));

	copy_purpose(place, seen);
	*only = map_count(&known->by_signature) > count || *only == place ? place : NULL;
}

/* The one stack that has been seen with this signature, as a sighting of the thread; or NULL. */
static struct sighting *recall(const struct known_waits *known, uint64_t signature, struct blocked_thread *thread)
{
	struct sighting **only = map_find(&known->by_signature, &signature, sizeof(signature));
	struct sighting *own = only && *only ? sightings_obtain(&thread->sightings, (*only)->place) : NULL;

	if (own)
		copy_purpose(own, *only);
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
	if (!fnmatch("accept*", wait->call, 0))
		return true;
	for (size_t i = 0; i < stack->depth; i++) {
		if (frame_can_own_time(stack->symbols[i]->name, stack->symbols[i]->module))
			return false;
		if (fetches_a_python_task(stack, i))
			return wait->target.kind != WAIT_GIL;
	}
	return stack->complete && wait->for_work && !time_kind_info(wait->target.kind)->never_idle;
}

struct sighting *blocked_identify(struct blocked_thread *thread, struct known_waits *known, struct blocked_look *look,
				  struct sampler *sampler, struct thread_files *files)
{
	const struct thread_id id = {files->pid, files->tid};
	uint64_t signature = signature_of(look, id);
	struct sighting *sighting = look->woke ? recall(known, signature, thread) : NULL;
	struct wait *wait = &look->wait;
	struct unwound unwound;

	if (sighting && (wait->word || !*wait->target.object || !strcmp(wait->target.object, sighting->place.object)))
		return sighting;
	outside_stack_refresh_maps(sampler, id, look->call.address);
	outside_stack_unwind(sampler, id, look->call.address, look->woke ? (struct stack_bytes){0} : look->stack,
			     &unwound);
	if (!look->woke && sampler->stacks.unwinder.went_past_copy && has_woken(look, files)) {
		look->woke = true;
		return blocked_identify(thread, known, look, sampler, files);
	}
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
	sighting->has_output = wait->target.has_output;
	sighting->holder = look->holder;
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

void blocked_match_dropped_stacks(struct blocked_thread *thread, const struct known_waits *known)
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
