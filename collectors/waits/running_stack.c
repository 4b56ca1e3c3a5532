#include "collectors/waits/running_stack.h"

#include "base/search.h"
#include "collectors/stacks/step.h"
#include "model/stack_times.h"

#include <stdlib.h>
#include <string.h>

#define LINK_LIMIT 4096
/* Among so many links above its least place, a frame of varying size must find its caller. */
#define CALLERS_TRIED 16
#define NO_LINK SIZE_MAX
#define ALIGNMENT_BYTES 128
/* Such a frame has arrays, whose unused parts keep old words. */
#define LARGE_FRAME_BYTES 1024
#define DYNAMIC_LINKER "ld-linux"

/* A return address from which calls that fit lead to the thread's start. */
struct link {
	uint64_t slot, return_address;
	const struct call_site *site;
	size_t caller, callee;
	size_t lost_to;	      /* the link that was preferred to it or to a caller, though it fits no better */
	uint64_t large_rival; /* the slot of a large frame that lost to it, and may contain it; or 0 */
	enum { FITS_LOOSELY, FITS_BY_SIZE, FITS_BY_TARGET } fit; /* with its caller */
	bool leads_to_program;					 /* it and all its callers are system code */
};

struct search {
	struct call_sites *sites;
	pid_t pid;
	ARRAY(struct link) links; /* from the highest slot down */
};

/* How many links have a slot at this address or above. */
static size_t links_from(const struct search *search, uint64_t slot)
{
	return ARRAY_PARTITION_POINT(link, search->links, link->slot >= slot);
}

/*
 * A frame of varying size would fit below every call through a pointer, and old words stay for good in unused arrays.
 * So it may have grown only by its alignment, unless the C library called it, as it does main, and it is not the
 * dynamic linker's.
 */
static bool may_have_grown(const struct link *link, const struct link *caller, uint64_t bytes)
{
	const struct symbol *calling = caller->site->symbol;

	if (link->site->frame_varies && !strncmp(link->site->symbol->module, DYNAMIC_LINKER, strlen(DYNAMIC_LINKER)))
		return false;
	return bytes <= ALIGNMENT_BYTES || frame_is_system_code(calling->name, calling->module);
}

static bool find_caller(const struct search *search, struct link *link)
{
	uint64_t least = link->slot + link->site->frame_bytes;
	size_t above = links_from(search, least);

	for (size_t tried = 0; search->links.items && above-- && tried < CALLERS_TRIED; tried++) {
		const struct link *caller = &search->links.items[above];

		if (caller->slot != least && !link->site->frame_varies)
			break;
		/* Following tail calls takes decoding, and most of the words further up are left over. */
		enum reach reach = call_site_enters(caller->site, link->site) ? REACH_SURELY
				   : tried				      ? REACH_NEVER
					   : call_site_reaches(search->sites, search->pid, caller->site, link->site);
		if (reach == REACH_PERHAPS && !may_have_grown(link, caller, caller->slot - least))
			reach = REACH_NEVER;
		if (reach != REACH_NEVER) {
			link->caller = above;
			link->fit = reach == REACH_SURELY   ? FITS_BY_TARGET
				    : caller->slot == least ? FITS_BY_SIZE
							    : FITS_LOOSELY;
		}
		if (reach == REACH_SURELY || caller->slot == least)
			break;
	}
	return link->caller != NO_LINK;
}

static bool answers_for_nothing(const struct link *link)
{
	return frame_answers_for_nothing(link->site->symbol->name, link->site->symbol->module);
}

/*
 * Another function that was called from the same place may have left a return address too. Of two that fit equally, the
 * higher is taken: a live frame seldom keeps an old word in it, while what lies below it stays. The exception is the
 * program's first frame, whose arrays are full of what the system's start-up code left.
 */
static void offer_callee(struct search *search, size_t index)
{
	struct link *link = &search->links.items[index], *caller = &search->links.items[link->caller];
	const struct link *rival = caller->callee == NO_LINK ? NULL : &search->links.items[caller->callee];

	link->leads_to_program = caller->leads_to_program && answers_for_nothing(link);
	if (!rival || link->fit > rival->fit ||
	    (link->fit == rival->fit && rival->leads_to_program && !link->leads_to_program))
		caller->callee = index;
	link->lost_to = caller->lost_to;
	if (rival && caller->callee != index && link->fit == rival->fit && link->site->symbol != rival->site->symbol &&
	    !answers_for_nothing(rival))
		link->lost_to = caller->callee;
	if (link->lost_to != NO_LINK && link->site->frame_bytes >= LARGE_FRAME_BYTES)
		search->links.items[link->lost_to].large_rival = link->slot;
}

static void find_links(struct search *search, struct stack_bytes stack)
{
	for (size_t words = stack.size / WORD_BYTES; words-- && search->links.count < LINK_LIMIT;) {
		uint64_t word;

		memcpy(&word, stack.bytes + words * WORD_BYTES, WORD_BYTES);
		if (!word || word - stack.start < stack.size)
			continue;
		const struct call_site *site = call_site_at(search->sites, search->pid, word);
		if (!site)
			continue;
		struct link link = {stack.start + words * WORD_BYTES, word, site, NO_LINK, NO_LINK, NO_LINK};
		if (link.site->outermost) {
			link.leads_to_program = true;
			*ARRAY_PUSH(search->links) = link;
		} else if (find_caller(search, &link)) {
			*ARRAY_PUSH(search->links) = link;
			offer_callee(search, search->links.count - 1);
		}
	}
}

/* Once a program has threads, read() and its like make a call before they enter the kernel, and another after. */
static size_t past_helper(const struct search *search, size_t innermost)
{
	const struct link *link = innermost == NO_LINK ? NULL : &search->links.items[innermost];

	return link && link->fit == FITS_BY_TARGET && call_site_is_in_wrapper(search->sites, search->pid, link->site)
		       ? link->caller
		       : innermost;
}

void running_stack_find(struct call_sites *sites, pid_t pid, struct stack_bytes stack, struct call_chain *chain)
{
	struct search search = {sites, pid};
	size_t innermost = NO_LINK;

	find_links(&search, stack);
	/* Any other start is that of a thread whose stack lies below. */
	for (size_t i = 0; i < search.links.count && innermost == NO_LINK; i++) {
		innermost = search.links.items[i].callee;
		chain->start_slot = search.links.items[i].slot;
	}
	while (innermost != NO_LINK && search.links.items[innermost].callee != NO_LINK)
		innermost = search.links.items[innermost].callee;
	innermost = past_helper(&search, innermost);
	chain->may_go_on = innermost != NO_LINK && (!search.links.items[innermost].site->target ||
						    search.links.items[innermost].leads_to_program);
	chain->in_doubt = NULL;
	chain->rivals_slot = 0;
	for (chain->depth = 0; innermost != NO_LINK && chain->depth < STACK_DEPTH_LIMIT; chain->depth++) {
		const struct link *link = &search.links.items[innermost];

		chain->calls[chain->depth].slot = link->slot;
		chain->calls[chain->depth].return_address = link->return_address;
		chain->calls[chain->depth].site = link->site;
		if (link->large_rival) {
			chain->in_doubt = link->site->symbol;
			chain->rivals_slot = link->large_rival;
		}
		innermost = link->caller;
	}
	free(search.links.items);
}
