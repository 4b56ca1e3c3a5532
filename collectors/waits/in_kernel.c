#include "collectors/waits/in_kernel.h"

#include "base/debug.h"
#include "collectors/waits/call_names.h"
#include "procfs/process_files.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Where faults come at least this often, they are what takes the time. Elsewhere each gets the least it can cost. */
#define DENSE_FAULT_SECONDS 10e-6
#define QUICKEST_FAULT_SECONDS 0.5e-6
/* Of the faults in any function of a stack, for a function further in to be taken as their place. */
#define NOTABLE_FAULTS 0.1
/* What is kept of the evidence from one interval to the next. */
#define MEMORY 0.8
#define FORGOTTEN 0.05
#define NEARLY_ALL 0.9
/* With fewer, a guess would be no better than none. */
#define LEAST_SIGHTINGS 2.5
#define CHANCE_DEVIATIONS 2
/* Looks that find the kernel so many times too often are of a stack that the thread has left for another. */
#define TOO_OFTEN 4
/* With so many expected, it is no accident if no look finds the thread in the kernel. */
#define SURE_SIGHTINGS 5
/* Faults that were measured in passing are scaled up to the kernel's count by no more than this. */
#define MOST_FAULT_SCALING 3

struct fault_rate {
	double looks, seconds, faults, pages;
};

struct function_looks {
	const struct symbol *symbol;
	double through, innermost; /* looks */
	double user;		   /* the looks that its own user time accounts for */
};

void kernel_knowledge_deinit(struct kernel_knowledge *knowledge)
{
	call_sites_deinit(&knowledge->sites);
	map_clear(&knowledge->fault_rates);
	map_clear(&knowledge->faulting);
}

void kernel_knowledge_age(struct kernel_knowledge *knowledge, const struct samples *samples, double now)
{
	call_sites_age(&knowledge->sites, now);
	knowledge->sightings *= MEMORY;
	MAP_FOR_EACH (struct fault_rate, rate, &knowledge->fault_rates) {
		*rate = (struct fault_rate){rate->looks * MEMORY, rate->seconds * MEMORY, rate->faults * MEMORY,
					    rate->pages * MEMORY};
		if (rate->looks < FORGOTTEN)
			map_remove(&knowledge->fault_rates, rate);
	}
	MAP_FOR_EACH (const struct overflow, overflow, &samples_on_channel(samples, CHANNEL_FAULTS)->overflows)
		*(double *)map_obtain(&knowledge->faulting, &overflow->symbol, sizeof(overflow->symbol),
				      sizeof(double)) += overflow->events;
	MAP_FOR_EACH (double, faults, &knowledge->faulting)
		if ((*faults *= MEMORY) < 1)
			map_remove(&knowledge->faulting, faults);
}

void kernel_thread_deinit(struct kernel_thread *thread)
{
	sightings_deinit(&thread->sightings);
	sightings_deinit(&thread->queued);
	map_clear(&thread->functions);
}

static struct function_looks *looks_at(struct kernel_thread *thread, const struct symbol *symbol)
{
	struct function_looks *looks = map_obtain(&thread->functions, &symbol, sizeof(symbol), sizeof(*looks));

	looks->symbol = symbol;
	return looks;
}

static void count_frames(struct kernel_thread *thread, const struct symbol *const *frames, size_t depth, double weight)
{
	for (size_t i = 0; i < depth; i++) {
		struct function_looks *looks = looks_at(thread, frames[i]);

		looks->through += weight;
		looks->innermost += i ? 0 : weight;
	}
}

static void count_user_look(struct kernel_thread *thread, const struct call_chain *chain, const struct callee *callee,
			    double weight)
{
	if (callee)
		count_frames(thread, &callee->symbol, 1, weight);
	for (size_t i = 0; i < chain->depth; i++)
		looks_at(thread, chain->calls[i].site->symbol)->through += weight;
}

static struct fault_rate measure_faults(struct kernel_knowledge *knowledge, const struct running_look *look,
					const struct call_chain *chain)
{
	const uint64_t key[] = {look->id.pid, chain->calls[0].return_address,
				chain->depth > 1 ? chain->calls[1].return_address : 0,
				chain->depth > 2 ? chain->calls[2].return_address : 0};
	struct fault_rate *rate = map_find(&knowledge->fault_rates, key, sizeof(key));

	if (look->seconds > 0 && running_look_stayed(look, chain)) {
		rate = map_obtain(&knowledge->fault_rates, key, sizeof(key), sizeof(*rate));
		*rate = (struct fault_rate){rate->looks + 1, rate->seconds + look->seconds, rate->faults + look->faults,
					    rate->pages + look->pages};
	}
	return rate ? *rate : (struct fault_rate){0};
}

static double share_of_faults(struct fault_rate rate)
{
	if (!(rate.faults > 0))
		return 0;
	return rate.pages * DENSE_FAULT_SECONDS >= rate.seconds ? 1
								: rate.pages * QUICKEST_FAULT_SECONDS / rate.seconds;
}

static double faults_seen_in(const struct kernel_knowledge *knowledge, const struct sampler *sampler,
			     const struct symbol *symbol)
{
	const double *earlier = map_find(&knowledge->faulting, &symbol, sizeof(symbol));
	double faults = earlier ? *earlier : 0;

	MAP_FOR_EACH (const struct overflow, overflow,
		      &samples_on_channel(&sampler->samples, CHANNEL_FAULTS)->overflows)
		faults += overflow->symbol == symbol ? overflow->events : 0;
	return faults;
}

/* The frame whose own code takes the faults, since those further in may have returned; the depth if it is unknown. */
static size_t faulting_frame(const struct kernel_knowledge *knowledge, const struct sampler *sampler,
			     const struct unwound *stack)
{
	double faults[STACK_DEPTH_LIMIT], most = 0;
	size_t frame = 0;

	for (size_t i = 0; i < stack->depth; i++)
		most = fmax(most, faults[i] = faults_seen_in(knowledge, sampler, stack->symbols[i]));
	while (frame < stack->depth && !(faults[frame] > NOTABLE_FAULTS * most))
		frame++;
	return frame;
}

static bool has_user_samples(struct kernel_thread *thread, const struct thread_samples *samples,
			     const struct symbol *symbol)
{
	MAP_FOR_EACH (const struct hit, hit, &samples->hits)
		if (hit->location.symbol == symbol)
			return true;
	return looks_at(thread, symbol)->user > 0;
}

/* With no perf events: a function that takes many faults does some work between them, unlike one that got it memory. */
static size_t working_frame(struct kernel_thread *thread, const struct thread_samples *samples,
			    const struct unwound *stack)
{
	size_t first_own = stack->depth;

	for (size_t frame = 0; frame < stack->depth; frame++) {
		const struct symbol *symbol = stack->symbols[frame];

		if (frame_is_system_code(symbol->name, symbol->module))
			continue;
		if (has_user_samples(thread, samples, symbol))
			return frame;
		first_own = MIN(first_own, frame);
	}
	return first_own < stack->depth ? first_own : 0;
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
	memmove(stack->symbols + 1, stack->symbols, stack->depth++ * sizeof(*stack->symbols));
	stack->symbols[0] = last->symbol;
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

static void add_sighting(struct kernel_thread *thread, struct sighted_place place, bool by_pointer, double weight,
			 double fault_rate)
{
	if (!(weight > 0))
		return;
	struct sighting *sighting = sightings_obtain(&thread->sightings, place);

	sighting->by_pointer |= by_pointer;
	sighting->weight += weight;
	sighting->samples += weight;
	sighting->faults_per_second += (fault_rate - sighting->faults_per_second) * weight / sighting->weight;
	count_frames(thread, place.frames, place.depth, weight);
}

static void note_chain(struct kernel_thread *thread, const struct running_look *look, const struct call_chain *chain,
		       const struct callee *callee, struct kernel_knowledge *knowledge, struct sampler *sampler)
{
	pid_t pid = look->id.pid;
	uint64_t target = chain->calls[0].site->target;
	const struct callee *wrapper = target ? callee_calling_kernel(&knowledge->sites, pid, target) : NULL;
	struct fault_rate rate = measure_faults(knowledge, look, chain);
	double faults = share_of_faults(rate), fault_rate = faults ? rate.faults / rate.seconds : 0;
	struct unwound stack;

	thread->blind_looks += !target;
	if (!wrapper)
		count_user_look(thread, chain, callee, 1 - faults);
	if (!wrapper && !faults)
		return;
	knowledge->sightings += wrapper ? 1 : faults;
	unwind_chain(sampler, look, chain, wrapper, &stack);
	const char *call = wrapper ? name_of_call(&knowledge->sites, pid, chain, wrapper) : "";
	size_t frame = faults ? faulting_frame(knowledge, sampler, &stack) : 0;
	/* The kernel takes these faults itself, as it fills the buffer. */
	bool in_call = frame == stack.depth && (strstr(call, "read") || strstr(call, "recv"));
	bool by_pointer = goes_through_pointer(chain);
	/* Perf events see the faults elsewhere. */
	bool foreign = frame == stack.depth && by_pointer && map_count(&knowledge->faulting);
	if (frame == stack.depth)
		frame = wrapper ? working_frame(thread, samples_of(&sampler->samples, look->id.tid), &stack) : 0;
	add_sighting(thread,
		     (struct sighted_place){KERNEL_PAGE_FAULT, "", "", stack.symbols + frame, stack.depth - frame,
					    stack.complete},
		     by_pointer, in_call || foreign ? 0 : faults, faults ? fault_rate / faults : 0);
	add_sighting(thread,
		     (struct sighted_place){KERNEL_SYSTEM_CALL, call, "", stack.symbols, stack.depth, stack.complete},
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

	if (!thread->has_transfers)
		thread_read_transfers(look->id.pid, look->id.tid, &thread->transfers[TRANSFER_READ].so_far,
				      &thread->transfers[TRANSFER_WRITE].so_far);
	thread->has_transfers = true;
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

static void add_user_time(struct kernel_thread *thread, const struct thread *row, const struct profile *interval,
			  double looks_per_second)
{
	MAP_FOR_EACH (struct function_looks, looks, &thread->functions) {
		const struct function *function =
			profile_find_function(interval, looks->symbol->name, looks->symbol->module);
		const struct cell *cell = function ? map_find(&row->cells, &function, sizeof(function)) : NULL;

		looks->user += cell ? tally_sum(&cell->tally, Q_USER_TIME) * looks_per_second : 0;
	}
}

/* The looks that were due to functions which run much and which no look has seen, less those that named none. */
static double hidden_looks(const struct kernel_thread *thread, const struct thread *row, double looks_per_second)
{
	double hidden = -thread->blind_looks;

	MAP_FOR_EACH (const struct cell, cell, &row->cells) {
		double due = tally_sum(&cell->tally, Q_USER_TIME) * looks_per_second;
		bool seen = due < LEAST_SIGHTINGS;

		MAP_FOR_EACH (const struct function_looks, looks, &thread->functions) {
			if (seen)
				break;
			seen = looks->through > 0 && !strcmp(looks->symbol->name, cell->function->name);
		}
		hidden += seen ? 0 : due;
	}
	return hidden;
}

/* If hidden functions make the looks find the kernel too often, returns the share of those that stay in no doubt. */
static double drop_doubtful_sightings(struct kernel_thread *thread)
{
	double all = 0, sure = 0;

	if (thread->hidden <= SURE_SIGHTINGS ||
	    thread->found <= thread->expected + CHANCE_DEVIATIONS * sqrt(thread->expected))
		return 1;
	ARRAY_FOR_EACH (sighting, thread->sightings.all) {
		all += (*sighting)->weight;
		if ((*sighting)->by_pointer)
			(*sighting)->weight = (*sighting)->samples = (*sighting)->earlier_weight = 0;
		sure += (*sighting)->weight;
	}
	return all > 0 ? fmin(1, sure / all * thread->found / thread->expected) : 1;
}

/* The share of the looks at a place that were neither its own user time nor, after it had returned, a caller's. */
static double share_in_kernel(struct kernel_thread *thread, const struct sighted_place *place)
{
	double share = 1;

	for (size_t i = 0; i < place->depth; i++) {
		const struct function_looks *looks = looks_at(thread, place->frames[i]);
		double user = i ? looks->user - looks->innermost : looks->user;
		double out_of = i ? looks->through - looks->innermost : looks->innermost;

		if (user > 0 && out_of > 0)
			share *= fmax(0, 1 - user / out_of);
	}
	return share;
}

/* The share of the kernel's figure that the looks account for: all of it, if any shortfall can be chance. */
static double coverage(const struct kernel_thread *thread)
{
	double chance = CHANCE_DEVIATIONS * sqrt(thread->expected);

	if (thread->found > TOO_OFTEN * (thread->expected + chance + 1))
		return 0;
	return thread->found >= thread->expected - chance ? 1 : thread->found / thread->expected;
}

static void forget_a_little(struct kernel_thread *thread)
{
	thread->looks = thread->blind_looks = 0;
	thread->hidden *= MEMORY;
	thread->found *= MEMORY;
	thread->expected *= MEMORY;
	MAP_FOR_EACH (struct function_looks, looks, &thread->functions) {
		*looks = (struct function_looks){looks->symbol, looks->through * MEMORY, looks->innermost * MEMORY,
						 looks->user * MEMORY};
		if (looks->through < FORGOTTEN)
			map_remove(&thread->functions, looks);
	}
}

struct share {
	struct stack_time *row;
	struct time_amount amount;
};

struct booking {
	struct sighting_writer *writer;
	ARRAY(struct share) shares;
	double faults;
};

static void book_share(void *context, const struct sighting *sighting, struct time_amount amount)
{
	struct booking *booking = context;
	struct stack_time *row = sighting_write(booking->writer, &sighting->place, amount);

	amount.faults = amount.seconds * sighting->faults_per_second;
	booking->faults += amount.faults;
	*ARRAY_PUSH(booking->shares) = (struct share){row, amount};
}

static enum transfer transfer_of(const char *call)
{
	if (fnmatch("?(p)read?(v|v2|64)", call, FNM_EXTMATCH) == 0)
		return TRANSFER_READ;
	return fnmatch("?(p)write?(v|v2|64)", call, FNM_EXTMATCH) == 0 ? TRANSFER_WRITE : TRANSFER_COUNT;
}

/* The kernel's count is of the whole thread, so it is given only to a function that has nearly all of that time. */
static void count_transfers(struct kernel_thread *thread, enum transfer transfer, double growth,
			    struct booking *booking)
{
	const struct function *owner = NULL;
	double all = 0, own = 0, most = 0;

	ARRAY_FOR_EACH (share, booking->shares) {
		if (transfer_of(share->row->place.call) != transfer)
			continue;
		all += share->amount.seconds;
		owner = share->amount.seconds > most ? time_place_owner(&share->row->place) : owner;
		most = fmax(most, share->amount.seconds);
	}
	ARRAY_FOR_EACH (share, booking->shares)
		if (transfer_of(share->row->place.call) == transfer && time_place_owner(&share->row->place) == owner)
			own += share->amount.seconds;
	if (!(all > 0 && own >= NEARLY_ALL * all))
		return;
	if (growth >= 0)
		thread->transfers[transfer].per_second = growth / all;
	ARRAY_FOR_EACH (share, booking->shares)
		if (transfer_of(share->row->place.call) == transfer && time_place_owner(&share->row->place) == owner)
			share->row->amount.calls += share->amount.seconds * thread->transfers[transfer].per_second;
}

static void count_calls(struct kernel_thread *thread, struct thread_id id, struct booking *booking)
{
	double now[TRANSFER_COUNT] = {NAN, NAN};

	if (thread->looks)
		thread_read_transfers(id.pid, id.tid, &now[TRANSFER_READ], &now[TRANSFER_WRITE]);
	for (enum transfer transfer = 0; transfer < TRANSFER_COUNT; transfer++) {
		count_transfers(thread, transfer,
				thread->has_transfers ? now[transfer] - thread->transfers[transfer].so_far : NAN,
				booking);
		thread->transfers[transfer].so_far = now[transfer];
	}
	thread->has_transfers = thread->looks;
}

static void charge_owner(struct profile *interval, const struct stack_time *row, struct time_amount amount)
{
	const struct function *owner = time_place_owner(&row->place);
	double relative_variance = amount.variance / (amount.seconds * amount.seconds);

	if (!*owner->module)
		return;
	struct tally *tally = &profile_function(interval, owner->name, owner->module)->tally;
	if (!tally_find(tally, Q_CPU_TIME))
		tally_add(tally, Q_CPU_TIME, (struct amount){.source = SOURCE_SAMPLED});
	tally_add(tally, Q_KERNEL_TIME,
		  (struct amount){.sum = amount.seconds, .variance = amount.variance, .source = SOURCE_SAMPLED});
	tally_add(&interval->total, Q_KERNEL_TIME, (struct amount){.sum = amount.seconds, .source = SOURCE_SAMPLED});
	if (amount.faults > 0)
		tally_add(tally, Q_PAGE_FAULTS,
			  (struct amount){.sum = amount.faults,
					  .variance = relative_variance * amount.faults * amount.faults,
					  .source = SOURCE_SAMPLED});
}

void kernel_book(struct kernel_thread *thread, const struct kernel_knowledge *knowledge, bool watched,
		 struct thread *row, struct profile *interval, struct sighting_writer *writer)
{
	double cpu = tally_sum(&row->tally, Q_CPU_TIME), system = tally_sum(&row->tally, Q_SYSTEM_TIME);
	double looks_per_second = cpu > 0 ? thread->looks / cpu : 0, expected = fmax(0, system) * looks_per_second;
	struct booking booking = {writer};

	add_user_time(thread, row, interval, looks_per_second);
	ARRAY_FOR_EACH (sighting, thread->sightings.all) {
		double share = share_in_kernel(thread, &(*sighting)->place);

		(*sighting)->weight *= share;
		/* A difference is as noisy as the larger figure. */
		(*sighting)->samples *= share * share;
		thread->found += (*sighting)->weight;
	}
	thread->expected += expected;
	thread->hidden += hidden_looks(thread, row, looks_per_second);
	double undoubted = drop_doubtful_sightings(thread);
	if (thread->looks)
		debug_log("waits",
			  "thread %d: of %.0f looks, %.1f were expected in the kernel; lately %.1f of %.1f were",
			  row->id.tid, thread->looks, expected, thread->found, thread->expected);
	bool by_chance = watched && expected <= SURE_SIGHTINGS;
	if (knowledge->sightings >= LEAST_SIGHTINGS)
		sightings_share_out(&thread->sightings, system * coverage(thread) * undoubted,
				    by_chance && undoubted == 1, (struct share_receiver){book_share, &booking});
	else
		sightings_put_off(&thread->sightings, system, by_chance);
	ARRAY_FOR_EACH (share, booking.shares) {
		if (share->amount.faults > 0)
			share->amount.faults *=
				fmin(MOST_FAULT_SCALING, tally_sum(&row->tally, Q_PAGE_FAULTS) / booking.faults);
		share->row->amount.faults += share->amount.faults;
		charge_owner(interval, share->row, share->amount);
	}
	count_calls(thread, row->id, &booking);
	free(booking.shares.items);
	forget_a_little(thread);
}
