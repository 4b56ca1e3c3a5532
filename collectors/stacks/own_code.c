#include "collectors/stacks/own_code.h"

#include "base/memory.h"
#include "model/profile.h"
#include "runtime/shared/timer_segment.h"

#include <string.h>

#define SHARE_LIMIT 20000
/* A share follows about so many of the latest stacks. */
#define REMEMBERED_STACKS 32

static const struct symbol pftop_symbol = {FUNCTION_PFTOP, ""};

struct own_share {
	double share, stacks;
	double under_mpi; /* the share with an MPI call among the callers */
	double owed;	  /* the part of a sample that has yet to go to pftop */
};

void own_code_deinit(struct own_code *own)
{
	map_clear(&own->shares);
}

static bool begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool own_code_is_libftrace(const char *module)
{
	return !strcmp(module, LIBFTRACE_MODULE);
}

static bool is_mpi_layer(const char *module)
{
	return !strcmp(module, "libftrace-mpi.so") || begins_with(module, "adapter-libmpi");
}

static bool is_timer(const char *module)
{
	return !strcmp(module, TIMER_LIBRARY);
}

static bool is_own(const struct symbol *symbol)
{
	return is_mpi_layer(symbol->module) || is_timer(symbol->module) || own_code_is_libftrace(symbol->module);
}

/* Anything else that pftop's code calls is what the program asked for. */
static bool is_called_for_pftop(const struct symbol *callee, const struct symbol *caller)
{
	static const char *const queries[] = {"MPI_Type_size_x",     "MPI_Get_elements_x", "MPI_Test_cancelled",
					      "MPI_Comm_rank",	     "MPI_Comm_size",	   "MPI_Comm_remote_size",
					      "MPI_Comm_test_inter", "MPI_Topo_test"};

	if (strstr(callee->name, "clock_gettime") || !strcmp(callee->module, "[vdso]"))
		return true;
	if (!is_mpi_layer(caller->module))
		return false;
	for (size_t i = 0; i < COUNT_OF(queries); i++)
		if (!strcmp(callee->name + (*callee->name == 'P'), queries[i]))
			return true;
	return begins_with(callee->module, "libc.so") || begins_with(callee->module, "ld-linux");
}

static struct own_share *find_share(struct own_code *own, pid_t pid, const struct symbol *symbol, bool make)
{
	const uint64_t key[] = {pid, (uintptr_t)symbol};

	return make ? map_obtain(&own->shares, key, sizeof(key), sizeof(struct own_share))
		    : map_find(&own->shares, key, sizeof(key));
}

static void note_stack(struct own_code *own, pid_t pid, const struct symbol *innermost, bool for_pftop, bool under_mpi)
{
	if (map_count(&own->shares) >= SHARE_LIMIT)
		map_clear(&own->shares);
	struct own_share *known = find_share(own, pid, innermost, true);

	known->stacks += known->stacks < REMEMBERED_STACKS;
	known->share += (for_pftop - known->share) / known->stacks;
	known->under_mpi += (under_mpi - known->under_mpi) / known->stacks;
}

bool own_code_strip(struct own_code *own, pid_t pid, struct unwound *unwound)
{
	const struct symbol **frames = unwound->symbols;
	size_t first_own = 0, kept = 0;

	while (first_own < unwound->depth && !is_own(frames[first_own]))
		first_own++;
	bool has_own = first_own < unwound->depth;
	bool for_pftop = has_own && (!first_own || is_called_for_pftop(frames[first_own - 1], frames[first_own]));
	if (has_own || map_count(&own->shares))
		note_stack(own, pid, frames[0], for_pftop && first_own,
			   has_own && is_mpi_layer(frames[first_own]->module));
	for (size_t i = 0; i < unwound->depth; i++) {
		if (i >= first_own && is_own(frames[i]))
			continue;
		unwound->addresses[kept] = unwound->addresses[i];
		frames[kept++] = frames[i];
	}
	unwound->depth = kept;
	return !for_pftop;
}

bool own_code_is_under_mpi(struct own_code *own, pid_t pid, const struct symbol *symbol)
{
	const struct own_share *known = find_share(own, pid, symbol, false);

	return symbol == &pftop_symbol || (known && known->under_mpi > 0.5);
}

const struct symbol *own_code_rename(const struct symbol *symbol)
{
	return is_mpi_layer(symbol->module) || is_timer(symbol->module) ? &pftop_symbol : symbol;
}

const struct symbol *own_code_place_sample(struct own_code *own, pid_t pid, const struct symbol *symbol)
{
	struct own_share *known = find_share(own, pid, symbol, false);

	if (!known || (known->owed += known->share) < 0.5)
		return own_code_rename(symbol);
	known->owed--;
	return &pftop_symbol;
}
