#include "collectors/openmp/openers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NEIGHBOURS 128 /* openings that are looked at, on each side */
/* A few periods of the stack timer. A stack that is like the one sought is worth going so much further for. */
#define NEAR_SECONDS 0.03
#define FAR_SECONDS 0.25

static const struct symbol unknown_opener = {FUNCTION_UNKNOWN_OPENER, ""};

struct path {
	const struct stack_entry *frames;
	size_t depth;
	bool complete;
};

struct known_path {
	struct path path; /* owns its frames */
	pid_t tid;
	bool one_of_several;
};

struct body_levels {
	bool outer, inner;
};

struct opening {
	double time;
	struct member *member;
	struct timed_stack *stack;
	size_t level;
	const struct symbol *body; /* NULL if unknown */
};

struct search {
	struct openers *openers;
	ARRAY(struct opening) openings;
	size_t master_count;
};

void openers_deinit(struct openers *openers)
{
	MAP_FOR_EACH (struct known_path, known, &openers->paths)
		free((void *)known->path.frames);
	map_clear(&openers->paths);
	map_clear(&openers->bodies);
	map_clear(&openers->levels);
}

static void note_levels(struct openers *openers, const timed_stacks *stacks)
{
	ARRAY_FOR_EACH (stack, *stacks)
		for (size_t i = 0; i < stack->position.opening_count; i++) {
			const struct symbol *body = stack->position.openings[i].body;
			struct body_levels *levels = map_obtain(&openers->levels, &body, sizeof(body), sizeof(*levels));

			*(i || stack->position.worker_frames ? &levels->inner : &levels->outer) = true;
		}
}

void openers_find_outer_workers(struct openers *openers, const member_list *members)
{
	ARRAY_FOR_EACH (member, *members) {
		note_levels(openers, &(*member)->running);
		note_levels(openers, &(*member)->blocked);
	}
	ARRAY_FOR_EACH (member, *members)
		ARRAY_FOR_EACH (stack, (*member)->running) {
			const struct symbol *body = stack->position.worker_frames ? stack->position.body.symbol : NULL;
			const struct body_levels *levels =
				body ? map_find(&openers->levels, &body, sizeof(body)) : NULL;

			(*member)->is_outer |= levels && levels->outer;
			openers->has_inner_workers |= levels && !levels->outer;
		}
}

static struct path path_to(const struct opening *opening)
{
	const struct timed_stack *stack = opening->stack;
	size_t frame = stack->position.openings[opening->level].frame;

	return (struct path){stack->frames + frame, stack->depth - frame, stack->complete};
}

static bool same_path(struct path a, struct path b)
{
	for (size_t i = 0; a.depth == b.depth && i < a.depth; i++)
		if (a.frames[i].symbol != b.frames[i].symbol)
			return false;
	return a.depth == b.depth;
}

static void remember(struct openers *openers, const struct opening *opening)
{
	struct known_path *known = map_obtain(&openers->paths, &opening->body, sizeof(opening->body), sizeof(*known));
	struct path path = path_to(opening);
	size_t size = path.depth * sizeof(*path.frames);

	if (!known->tid) {
		*known = (struct known_path){path, opening->member->note.tid};
		known->path.frames = memcpy(allocate(size), path.frames, size);
	}
	known->one_of_several |=
		opening->member->is_worker || known->tid != opening->member->note.tid || !same_path(known->path, path);
}

static void add_openings(struct search *search, struct member *member, const timed_stacks *stacks)
{
	ARRAY_FOR_EACH (stack, *stacks)
		for (size_t level = 0; level < stack->position.opening_count; level++) {
			struct opening opening = {stack->time, member, stack, level,
						  stack->position.openings[level].body};
			uint64_t call = path_to(&opening).frames->address;

			*ARRAY_PUSH(search->openings) = opening;
			search->openers->nests |= level || member->is_worker;
			if (opening.body)
				*(const struct symbol **)map_obtain(&search->openers->bodies, &call, sizeof(call),
								    sizeof(opening.body)) = opening.body;
		}
}

static double distance(const struct opening *opening, double time)
{
	return fmax(0, fmax(opening->time - time, time - opening->stack->until));
}

/*
 * Regions may be far shorter than the time between stacks. The nearest is then a fair draw from the callers, provided
 * that the opener did then what it does now.
 */
static double cost(const struct opening *opening, const struct timed_stack *stack)
{
	bool waits = opening->stack->doing.activity == ACTIVITY_BARRIER;
	bool both_work = !waits && !stack->doing.wait;
	int differences =
		(waits != stack->opener_waited) + (both_work && opening->stack->position.leaf != stack->position.leaf);

	return distance(opening, stack->time) + differences * NEAR_SECONDS;
}

/* libomp hands the threads of inner teams from one opener to another. */
static bool may_have_opened(const struct search *search, const struct opening *opening, const struct member *worker,
			    const struct timed_stack *stack)
{
	const struct symbol *body = stack->position.body.symbol;
	bool keeps_to_parent = worker->parent && (!search->openers->nests || stack->position.keeps_master);

	if (opening->member == worker || (body && opening->body != body))
		return false;
	return keeps_to_parent && (search->master_count > 1 || search->openers->nests)
		       ? opening->member->note.tid == worker->parent
		       : true;
}

static void seek_callers(struct search *search, struct member *worker, struct timed_stack *stack);

static struct path whole_path_to(struct search *search, const struct opening *opening)
{
	seek_callers(search, opening->member, opening->stack);
	return path_to(opening);
}

/* NULL if there is none. Sets *disputed if another thread had the same region open, under other callers. */
static const struct opening *likeliest_opening(struct search *search, const struct member *worker,
					       const struct timed_stack *stack, bool *disputed)
{
	size_t next = FIRST_FROM(search->openings, stack->time);
	size_t first = next > NEIGHBOURS ? next - NEIGHBOURS : 0;
	size_t end = next + NEIGHBOURS < search->openings.count ? next + NEIGHBOURS : search->openings.count;
	const struct opening *best = NULL, *openings = search->openings.items;

	for (size_t i = first; i < end; i++)
		if (may_have_opened(search, &openings[i], worker, stack) &&
		    (!best || cost(&openings[i], stack) < cost(best, stack)))
			best = &openings[i];
	for (size_t i = first; best && i < end && !*disputed; i++) {
		const struct opening *rival = &openings[i];

		*disputed = rival->member != best->member && may_have_opened(search, rival, worker, stack) &&
			    distance(rival, stack->time) < FAR_SECONDS &&
			    !same_path(whole_path_to(search, rival), whole_path_to(search, best));
	}
	return best;
}

/* The outermost frames of a worker's own give way to the path. Without one, they stay, and a mark follows them. */
static void graft(struct timed_stack *stack, const struct path *path)
{
	size_t own = stack->depth - stack->position.worker_frames;
	size_t depth = path ? own + path->depth : stack->depth + 1;

	if (depth > STACK_DEPTH_LIMIT)
		return;
	stack->frames = reallocate(stack->frames, depth > stack->depth ? depth : stack->depth, sizeof(*stack->frames));
	if (path) {
		memcpy(stack->frames + own, path->frames, path->depth * sizeof(*stack->frames));
		stack->complete = path->complete;
	} else {
		memmove(stack->frames + own + 1, stack->frames + own, (stack->depth - own) * sizeof(*stack->frames));
		stack->frames[own] = (struct stack_entry){&unknown_opener};
	}
	stack->depth = depth;
}

static void seek_callers(struct search *search, struct member *worker, struct timed_stack *stack)
{
	if (stack->has_callers || !stack->position.worker_frames || stack->doing.wait == OPENMP_IDLE)
		return;
	stack->has_callers = true;
	bool disputed = false;
	const struct opening *opening = likeliest_opening(search, worker, stack, &disputed);
	const struct symbol *body = stack->position.body.symbol;
	const struct known_path *known = map_find(&search->openers->paths, &body, sizeof(body));

	if (opening && !disputed && distance(opening, stack->time) < FAR_SECONDS) {
		struct path path = whole_path_to(search, opening);

		graft(stack, &path);
		worker->master = opening->member->note.tid;
	} else {
		graft(stack, known && !known->one_of_several && search->master_count == 1 ? &known->path : NULL);
	}
}

void openers_give_callers(struct openers *openers, const member_list *members)
{
	struct search search = {openers};

	ARRAY_FOR_EACH (member, *members) {
		add_openings(&search, *member, &(*member)->running);
		add_openings(&search, *member, &(*member)->blocked);
		search.master_count += (*member)->is_master;
	}
	ARRAY_FOR_EACH (opening, search.openings) {
		uint64_t call = path_to(opening).frames->address;
		const struct symbol *const *body = map_find(&openers->bodies, &call, sizeof(call));

		opening->body = opening->body ?: body ? *body : NULL;
		if (opening->body)
			remember(openers, opening);
	}
	SORT_BY_TIME(search.openings);
	ARRAY_FOR_EACH (member, *members)
		ARRAY_FOR_EACH (stack, (*member)->running)
			seek_callers(&search, *member, stack);
	free(search.openings.items);
}

void openers_learn(struct openers *openers, struct member *member, struct timed_stack *stack)
{
	for (size_t level = 0; level < stack->position.opening_count; level++)
		if (stack->position.openings[level].body)
			remember(openers, &(struct opening){stack->time, member, stack, level,
							    stack->position.openings[level].body});
}

void openers_complete(const struct openers *openers, struct unwound *unwound)
{
	size_t own = unwound->depth - unwound->openmp.worker_frames;

	if (!unwound->openmp.in_region)
		return;
	const struct symbol *body = unwound->symbols[own - 1];
	const struct known_path *known = map_find(&openers->paths, &body, sizeof(body));
	struct timed_stack stack = {.frames = reallocate(NULL, unwound->depth, sizeof(*stack.frames)),
				    .depth = unwound->depth,
				    .complete = unwound->complete,
				    .position = unwound->openmp};

	for (size_t i = 0; i < stack.depth; i++)
		stack.frames[i] = (struct stack_entry){unwound->symbols[i], unwound->addresses[i]};
	graft(&stack, known && !known->one_of_several ? &known->path : NULL);
	timed_stack_unpack(&stack, unwound);
	free(stack.frames);
}
