/*
 * The stack of a thread that runs, and whose registers /proc therefore withholds. Each call writes its return address
 * where the caller's previous call had its own. So of all the return addresses in a copy of the stack, one chain leads
 * from the thread's start through calls that fit each other. It ends with the function that runs or, if that has made
 * no call since, goes on into the last call that has returned.
 */
#pragma once

#include "collectors/waits/call_sites.h"
#include "collectors/waits/outside_stack.h"

struct call_chain {
	struct {
		uint64_t slot, return_address;
		const struct call_site *site;
	} calls[STACK_DEPTH_LIMIT]; /* from the innermost; any further out are left off */
	uint64_t start_slot;	    /* of the outermost */
	size_t depth;		    /* 0 if none was found */
	/* Beyond the copy: it ends in a call through a pointer, or before any of the program's own frames. */
	bool may_go_on;
	/* A function that may be left over in the arrays of another, which fits as well; or NULL. */
	const struct symbol *in_doubt;
	uint64_t rivals_slot;
};

void running_stack_find(struct call_sites *sites, pid_t pid, struct stack_bytes stack, struct call_chain *chain);
