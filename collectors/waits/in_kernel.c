#include "collectors/waits/in_kernel.h"

#include "collectors/waits/call_names.h"
#include "collectors/waits/function_looks.h"
#include "model/python.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

void kernel_knowledge_deinit(struct kernel_knowledge *knowledge)
{
	call_sites_deinit(&knowledge->sites);
	known_faults_deinit(&knowledge->faults);
	map_clear(&knowledge->places);
	map_clear(&knowledge->in_doubt);
}

void kernel_knowledge_age(struct kernel_knowledge *knowledge, const struct samples *samples, double now)
{
	call_sites_age(&knowledge->sites, now);
	known_faults_age(&knowledge->faults, samples);
	knowledge->sightings *= EVIDENCE_KEPT;
}

void kernel_thread_deinit(struct kernel_thread *thread)
{
	sightings_deinit(&thread->sightings);
	sightings_deinit(&thread->queued);
	map_clear(&thread->functions);
}

/* A function that jumps to the one which enters the kernel stays on the stack, unlike in a sample. */
static void unwind_chain(struct sampler *sampler, const struct running_look *look, const struct call_chain *chain,
			 const struct callee *last, struct unwound *stack)
{
	uint64_t target = chain->calls[0].site->target, slot = chain->calls[0].slot + (target ? 0 : sizeof(uint64_t));
	size_t below = slot - look->stack.start;

	outside_stack_unwind(sampler, look->id, target ?: chain->calls[0].return_address - 1,
			     (struct stack_bytes){slot, look->stack.bytes + below, look->stack.size - below}, stack);
	stack_sampler_complete(&sampler->stacks, look->id.pid, stack);
	if (!last || !stack->depth || stack->depth == STACK_DEPTH_LIMIT || stack->symbols[0] == last->symbol)
		return;
	memmove(stack->addresses + 1, stack->addresses, stack->depth * sizeof(*stack->addresses));
	memmove(stack->symbols + 1, stack->symbols, stack->depth++ * sizeof(*stack->symbols));
	stack->symbols[0] = last->symbol;
	stack->addresses[0] = 0;
}

static const char *name_of_call(struct call_sites *sites, pid_t pid, const struct call_chain *chain,
				const struct callee *wrapper)
{
	const char *name = call_name(wrapper->call_number);

	if (!*name && !strcmp(wrapper->symbol->name, "syscall"))
		return call_name(call_site_first_argument(sites, pid, chain->calls[0].return_address));
	if (!*name)
		name = call_name_of_wrapper(wrapper->symbol->name);
	/* From glibc 2.41, the calls that can be cancelled share two frames below their own. */
	for (size_t i = 0; !*name && i < chain->depth && strstr(wrapper->symbol->name, "syscall_cancel") && i < 3; i++)
		name = call_name_of_wrapper(chain->calls[i].site->symbol->name);
	return name;
}

/*
 * A function that is called through a pointer and makes no call leaves the return addresses of the one before it, and
 * is taken for that. The C library's own such calls, as that of main, have but one target.
 */
static bool goes_through_pointer(const struct call_chain *chain)
{
	for (size_t i = 1; i < chain->depth; i++) {
		const struct call_site *site = chain->calls[i].site;

		if (!site->target && !frame_is_system_code(site->symbol->name, site->symbol->module))
			return true;
	}
	return false;
}

/*
 * Now and then, left-over frames pass for a call that ended long ago. A few such looks must not make a row, so the
 * first are held back. Returns how many count now.
 */
static unsigned confirmed_looks(struct kernel_knowledge *knowledge, struct sighted_place place)
{
	const struct symbol *innermost[] = {place.depth ? place.frames[0] : NULL,
					    place.depth > 1 ? place.frames[1] : NULL};
	unsigned *looks = map_obtain(&knowledge->places, innermost, sizeof(innermost), sizeof(*looks));

	return ++*looks == SURE_SIGHTINGS + 1 ? *looks : *looks > SURE_SIGHTINGS;
}

static void add_sighting(struct kernel_thread *thread, struct kernel_knowledge *knowledge, struct sighted_place place,
			 bool by_pointer, double weight, double fault_rate)
{
	if (!(weight > 0))
		return;
	function_looks_count(&thread->functions, place.frames, place.depth, weight);
	unsigned looks = place.kind == KERNEL_SYSTEM_CALL ? confirmed_looks(knowledge, place) : 1;

	thread->held_back = fmax(0, thread->held_back + weight - looks * weight);
	weight *= looks;
	if (!looks)
		return;
	struct sighting *sighting = sightings_obtain(&thread->sightings, place);

	sighting->by_pointer |= by_pointer;
	sighting->weight += weight;
	sighting->samples += weight;
	sighting->faults_per_second += (fault_rate - sighting->faults_per_second) * weight / sighting->weight;
}

/* Python's frames are read from the interpreter, and so are never left over. The depth if there are none. */
static size_t innermost_python_line(const struct unwound *stack)
{
	size_t frame = 0;

	while (frame < stack->depth &&
	       !python_line_of_frame(stack->symbols[frame]->name, stack->symbols[frame]->module) &&
	       strcmp(stack->symbols[frame]->name, FUNCTION_PYTHON) != 0)
		frame++;
	return frame;
}

/* For faults that perf events have seen in none of the frames. The depth if it is in doubt. */
static size_t likeliest_frame(const struct kernel_thread *thread, const struct known_faults *known,
			      const struct thread_samples *samples, const struct unwound *stack, bool by_pointer)
{
	size_t line = innermost_python_line(stack);

	if (line < stack->depth || (by_pointer && map_count(&known->faulting)))
		return line;
	return function_looks_working_frame(&thread->functions, samples, stack, by_pointer);
}

static bool gets_memory(const char *call)
{
	return !fnmatch("@(mmap|mremap|mprotect|madvise|brk)", call, FNM_EXTMATCH);
}

static bool changes_memory_map(const char *call)
{
	return gets_memory(call) || !fnmatch("@(munmap|mlock*|*fork|clone*|exec*)", call, FNM_EXTMATCH);
}

static void note_chain(struct kernel_thread *thread, const struct running_look *look, const struct call_chain *chain,
		       const struct callee *callee, struct kernel_knowledge *knowledge, struct sampler *sampler)
{
	pid_t pid = look->id.pid;
	uint64_t target = chain->calls[0].site->target;
	const struct callee *wrapper = target ? callee_calling_kernel(&knowledge->sites, pid, target) : NULL;
	struct fault_rate rate = measure_faults(&knowledge->faults, look, chain);
	double faults = share_of_faults(rate), fault_rate = faults ? rate.faults / rate.seconds : 0;
	struct unwound stack;

	thread->blind_looks += !target;
	if (!wrapper)
		function_looks_count_in_user_code(&thread->functions, chain, callee, 1 - faults);
	if (!wrapper && !faults)
		return;
	knowledge->sightings += wrapper ? 1 : faults;
	unwind_chain(sampler, look, chain, wrapper, &stack);
	const char *call = wrapper ? name_of_call(&knowledge->sites, pid, chain, wrapper) : "";
	/* Otherwise the thread may only just have come from what held up the look. */
	if (look->is_delayed && !faults && !changes_memory_map(call))
		return;
	/* Until faults have been counted here, the call cannot be told from those that follow it. */
	if (look->thread_faults && !rate.looks && gets_memory(call))
		return;
	size_t frame = faults ? faulting_frame(&knowledge->faults, sampler, &stack) : 0;
	/* The kernel takes these faults itself, as it fills the buffer. */
	bool in_call = frame == stack.depth && (strstr(call, "read") || strstr(call, "recv"));
	bool by_pointer = goes_through_pointer(chain);
	/* Below a pointer, a chain that the unwind rules do not bear out is left over. */
	if (by_pointer && !stack.complete)
		return;
	if (faults && frame == stack.depth)
		frame = likeliest_frame(thread, &knowledge->faults, samples_of(&sampler->samples, look->id.tid), &stack,
					by_pointer);
	add_sighting(thread, knowledge,
		     (struct sighted_place){KERNEL_PAGE_FAULT, "", "", stack.symbols + frame, stack.depth - frame,
					    stack.complete},
		     by_pointer, in_call || frame == stack.depth ? 0 : faults, faults ? fault_rate / faults : 0);
	add_sighting(thread, knowledge,
		     (struct sighted_place){KERNEL_SYSTEM_CALL, call, "", stack.symbols, stack.depth, stack.complete,
					    outside_stack_site(sampler, pid, &stack)},
		     by_pointer,
		     in_call   ? 1
		     : wrapper ? 1 - faults
			       : 0,
		     in_call ? fault_rate : 0);
}

void kernel_note(struct kernel_thread *thread, const struct running_look *look, struct kernel_knowledge *knowledge,
		 struct sampler *sampler)
{
	struct call_chain chain;

	transfers_follow(&thread->transfers, look->id);
	thread->looks += look->counts;
	outside_stack_refresh_maps(sampler, look->id, thread->last_return);
	running_stack_find(&knowledge->sites, look->id.pid, look->stack, &chain);
	if (!chain.depth) {
		stack_window_fit(&thread->window, &chain, 0);
		thread->blind_looks += look->counts;
		if (look->queued)
			run_queue_note(&thread->queued, NULL);
		return;
	}
	if (chain.in_doubt)
		map_obtain(&knowledge->in_doubt, &chain.in_doubt, sizeof(chain.in_doubt), 1);
	thread->last_return = chain.calls[0].return_address;
	uint64_t target = chain.calls[0].site->target;
	const struct callee *callee = target ? callee_at(&knowledge->sites, look->id.pid, target) : NULL;
	stack_window_fit(&thread->window, &chain, chain.calls[0].slot - (callee ? callee->frame_bytes : 0));
	bool on_other_stack = callee && strstr(callee->symbol->name, "swapcontext");
	if (look->counts && !on_other_stack)
		note_chain(thread, look, &chain, callee, knowledge, sampler);
	if (!look->queued)
		return;
	struct unwound stack;
	unwind_chain(sampler, look, &chain, NULL, &stack);
	run_queue_note(&thread->queued,
		       on_other_stack || (thread->hidden > SURE_SIGHTINGS && goes_through_pointer(&chain)) ? NULL
													   : &stack);
}
