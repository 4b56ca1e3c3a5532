#include "collectors/openmp/doings.h"

#include <stdlib.h>
#include <string.h>

struct lender {
	double time;
	struct timed_stack *stack;
};

/* The stacks that may stand in for one kind of sample. */
struct lenders {
	ARRAY(struct lender) list;
	bool disagree;
};

/* Who may lend: one thread, or else all workers or all others; with one innermost function, or else with any. */
struct lending_key {
	const struct member *member;
	const struct symbol *leaf;
	uint32_t among_workers, waiting;
};

void places_deinit(struct places *places)
{
	map_clear(&places->all);
	map_clear(&places->opening_loops);
}

static const struct openmp_place *intern(struct places *places, struct openmp_place like)
{
	const uint64_t key[] = {like.kind, (uintptr_t)like.location.symbol, (uintptr_t)like.location.path,
				(uintptr_t)like.location.build_id, like.location.offset};
	struct openmp_place *place = map_obtain(&places->all, key, sizeof(key), sizeof(*place));

	*place = like;
	return place;
}

static const struct machine_loop *loop_at(struct surroundings around, pid_t pid, uint64_t address)
{
	struct location location = address_spaces_locate(around.spaces, pid, address);

	return around.stacks->loops ? loop_finder_at(around.stacks->loops, around.spaces, pid, address, &location)
				    : NULL;
}

static bool opens_regions(const struct places *places, const struct machine_loop *loop)
{
	return map_find(&places->opening_loops, &loop, sizeof(loop));
}

static void note_opening_loops(struct surroundings around, pid_t pid, const struct timed_stack *stack)
{
	for (size_t i = stack->position.openings[0].frame; stack->position.opening_count && i < stack->depth; i++)
		for (const struct machine_loop *loop = loop_at(around, pid, stack->frames[i].address); loop;
		     loop = loop->outer)
			map_obtain(&around.places->opening_loops, &loop, sizeof(loop), 1);
}

/* The executable's, or that of a library built with OpenMP: what the user could make parallel. */
static bool is_programs_code(struct surroundings around, pid_t pid, const struct timed_stack *stack, size_t index)
{
	const struct stack_entry *frame = &stack->frames[index];

	if (!frame->address || frame_is_system_code(frame->symbol->name, frame->symbol->module) ||
	    *frame->symbol->name == '[')
		return false;
	return (stack->complete && frame->symbol->module == stack->frames[stack->depth - 1].symbol->module) ||
	       openmp_is_used_by(&around.stacks->openmp.calls, around.spaces, pid, frame->address);
}

/* Waiting for other ranks is not work that threads could share. */
static bool is_mpi_call(const char *name)
{
	return !strncasecmp(name, "MPI_", strlen("MPI_")) || !strncasecmp(name, "PMPI_", strlen("PMPI_"));
}

/* The whole nest of the innermost loop, short of any that holds regions too. */
static const struct openmp_place *serial_place(struct surroundings around, pid_t pid, const struct timed_stack *stack)
{
	const struct stack_entry *innermost = NULL;

	for (size_t i = 0; i < stack->depth; i++) {
		if (is_mpi_call(stack->frames[i].symbol->name))
			return NULL;
		if (!is_programs_code(around, pid, stack, i))
			continue;
		const struct machine_loop *loop = loop_at(around, pid, stack->frames[i].address);
		innermost = innermost ?: &stack->frames[i];
		if (!loop)
			continue;
		if (opens_regions(around.places, loop))
			break;
		while (loop->outer && !opens_regions(around.places, loop->outer))
			loop = loop->outer;
		return intern(around.places, (struct openmp_place){PARALLEL_SERIAL_LOOP, loop->location});
	}
	if (!innermost)
		return NULL;
	struct location location = address_spaces_locate(around.spaces, pid, innermost->address);
	location.offset -= location.into_function == UINT64_MAX ? 0 : location.into_function;
	return intern(around.places, (struct openmp_place){PARALLEL_SERIAL_CODE, location});
}

static const struct openmp_place *lock_place(struct surroundings around, pid_t pid, const struct timed_stack *stack)
{
	enum openmp_call wait = stack->position.wait;

	if (stack->depth < 2 || !stack->frames[1].address)
		return NULL;
	return intern(around.places,
		      (struct openmp_place){wait == OPENMP_CRITICAL ? PARALLEL_CRITICAL
					    : wait == OPENMP_LOCK   ? PARALLEL_LOCK
								    : PARALLEL_ORDERED,
					    address_spaces_locate(around.spaces, pid, stack->frames[1].address)});
}

static enum activity activity_of(const struct member *member, const struct timed_stack *stack)
{
	enum openmp_call wait = stack->position.wait;

	if (wait)
		return wait == OPENMP_IDLE ? ACTIVITY_FREE : wait == OPENMP_BARRIER ? ACTIVITY_BARRIER : ACTIVITY_LOCK;
	if (stack->position.in_region || member->is_worker)
		return ACTIVITY_PARALLEL;
	return stack->complete ? ACTIVITY_SERIAL : ACTIVITY_UNKNOWN;
}

static void read_stack(struct surroundings around, const struct member *member, struct timed_stack *stack)
{
	struct doing *doing = &stack->doing;

	*doing = (struct doing){activity_of(member, stack), stack->position.wait, .overhead = stack->position.overhead};
	if (stack->position.body.symbol)
		doing->region = intern(around.places, (struct openmp_place){PARALLEL_REGION, stack->position.body});
	if (doing->activity == ACTIVITY_SERIAL || doing->activity == ACTIVITY_UNKNOWN)
		doing->place = serial_place(around, member->pid, stack);
	else if (doing->activity == ACTIVITY_LOCK)
		doing->place = lock_place(around, member->pid, stack);
}

enum { OWN_LEAF, PEERS_LEAF, OWN_ANY, PEERS_ANY, CHOICE_COUNT };

/* From the best to the worst. The last two know only whether the sample fell in the runtime. */
static void list_choices(struct lending_key keys[CHOICE_COUNT], const struct member *member, const struct symbol *leaf,
			 bool waiting)
{
	keys[OWN_LEAF] = (struct lending_key){member, leaf};
	keys[PEERS_LEAF] = (struct lending_key){NULL, leaf, member->is_worker};
	keys[OWN_ANY] = (struct lending_key){member, NULL, .waiting = waiting};
	keys[PEERS_ANY] = (struct lending_key){NULL, NULL, member->is_worker, waiting};
}

static void offer(struct map *offers, const struct member *member, struct timed_stack *stack)
{
	struct lending_key keys[CHOICE_COUNT];

	list_choices(keys, member, stack->position.leaf, stack->doing.wait);
	for (size_t i = 0; i < CHOICE_COUNT; i++) {
		struct lenders *lenders = map_obtain(offers, &keys[i], sizeof(keys[i]), sizeof(*lenders));
		const struct doing *first = lenders->list.count ? &lenders->list.items[0].stack->doing : &stack->doing;

		lenders->disagree |= first->activity != stack->doing.activity || first->region != stack->doing.region ||
				     first->place != stack->doing.place;
		*ARRAY_PUSH(lenders->list) = (struct lender){stack->time, stack};
	}
}

static bool is_runtime_or_system(const struct symbol *symbol)
{
	return frame_is_system_code(symbol->name, symbol->module) || openmp_is_runtime(symbol);
}

/* Without a stack that ends in it, a function of the runtime is known to wait if it spins, or did so earlier. */
static void borrow(struct surroundings around, const struct map *offers, const struct member *member,
		   struct timed_sample *sample)
{
	struct lending_key keys[CHOICE_COUNT];
	bool waiting = (sample->spinning && openmp_is_runtime(sample->leaf)) ||
		       openmp_last_wait(&around.stacks->openmp, sample->leaf);

	list_choices(keys, member, sample->leaf, waiting);
	/* A master's short share of a region often has no stack, and one from its serial code would mislead. */
	if (!map_find(offers, &keys[PEERS_LEAF], sizeof(*keys)) && !waiting && !is_runtime_or_system(sample->leaf))
		keys[PEERS_LEAF].among_workers = true;
	for (size_t i = 0; i < CHOICE_COUNT; i++) {
		const struct lenders *lenders = map_find(offers, &keys[i], sizeof(keys[i]));
		const struct lender *lender = lenders ? NEAREST(lenders->list, sample->time) : NULL;

		if (!lender)
			continue;
		lender->stack->borrowers++;
		lender->stack->is_doubtful |= lenders->disagree;
		sample->stack = lender->stack;
		sample->doing = lender->stack->doing;
		if (lender->stack->position.leaf != sample->leaf && !is_runtime_or_system(sample->leaf))
			sample->doing.overhead = OPENMP_NO_CALL;
		break;
	}
	if (!sample->stack && waiting)
		sample->doing = member->is_worker ? (struct doing){ACTIVITY_FREE, OPENMP_IDLE}
						  : (struct doing){ACTIVITY_BARRIER, OPENMP_BARRIER};
	else if (!sample->stack)
		sample->doing = (struct doing){member->is_worker ? ACTIVITY_PARALLEL : ACTIVITY_UNKNOWN};
}

/* A sample in a region's own body needs no stack, unless that is an inner region or a task. */
static void prefer_own_body(struct surroundings around, const struct member *member, struct timed_sample *sample)
{
	if ((sample->stack && sample->stack->position.leaf == sample->leaf) || !is_outlined_name(sample->leaf->name))
		return;
	struct location location = address_spaces_locate(around.spaces, member->pid, sample->address);
	if (location.symbol != sample->leaf)
		return;
	location.offset -= location.into_function;
	sample->stack = NULL;
	sample->doing = (struct doing){
		ACTIVITY_PARALLEL, .region = intern(around.places, (struct openmp_place){PARALLEL_REGION, location})};
}

void doings_find(struct surroundings around, const member_list *members)
{
	struct map offers = {0};

	ARRAY_FOR_EACH (member, *members)
		ARRAY_FOR_EACH (stack, (*member)->running)
			note_opening_loops(around, (*member)->pid, stack);
	ARRAY_FOR_EACH (member, *members) {
		ARRAY_FOR_EACH (stack, (*member)->blocked)
			read_stack(around, *member, stack);
		ARRAY_FOR_EACH (stack, (*member)->running) {
			read_stack(around, *member, stack);
			offer(&offers, *member, stack);
		}
	}
	MAP_FOR_EACH (struct lenders, lenders, &offers)
		SORT_BY_TIME(lenders->list);
	ARRAY_FOR_EACH (member, *members)
		ARRAY_FOR_EACH (sample, (*member)->samples) {
			borrow(around, &offers, *member, sample);
			prefer_own_body(around, *member, sample);
		}
	MAP_FOR_EACH (struct lenders, lenders, &offers)
		free(lenders->list.items);
	map_clear(&offers);
}
