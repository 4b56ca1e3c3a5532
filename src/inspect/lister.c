#include "inspect/lister.h"

#include "inspect/build.h"
#include "inspect/code.h"
#include "inspect/flow.h"
#include "inspect/loop_places.h"
#include "inspect/places.h"
#include "inspect/sources.h"
#include "symbols/generated/jit_image.h"

#include <string.h>

/* NULL if the samples came from a file. */
static const char *reason_for_no_file(const struct query *query)
{
	if (!query->path && !strcmp(query->function, FUNCTION_KERNEL))
		return "This is time in the kernel, which pftop does not sample. `strace -f -c` shows the system "
		       "calls.";
	if (!query->path)
		return "No sample fell here, so there is no code to show.";
	if (!strcmp(query->path, "[vdso]"))
		return query->live ? NULL : "This code came from the kernel, and can only be shown while it runs.";
	if (*query->path == '[' && strcmp(query->path, MODULE_JIT) != 0)
		return "This code is in no file: it was made while the program ran. Its runtime's own tools can list "
		       "it.";
	return NULL;
}

static void explain_missing_lines(struct listing *listing, const struct query *query, bool has_debug_information)
{
	if (!strcmp(query->path, MODULE_JIT))
		listing_complain(listing, "No source: its compiler gave no lines. For Numba, set NUMBA_DEBUGINFO=1.");
	else if (*query->path == '[')
		listing_complain(listing, "No source: this code comes from the kernel.");
	else if (!strcmp(query->function, "[plt]"))
		listing_complain(listing, "No source: these are the linker's stubs for calls into libraries.");
	else if (has_debug_information)
		listing_complain(listing, "No source: this part of %s has no line information. Compile it with -g.",
				 query->module);
	else if (module_is_of_system(query->path))
		listing_complain(listing,
				 "No source: %s has no debug information. Install its package's -dbgsym, -dbg or "
				 "-debuginfo package, and open this again.",
				 query->module);
	else
		listing_complain(listing,
				 "No source: %s has no debug information. Build it with -g and do not strip it, or put "
				 "its debug file beside it.",
				 query->module);
}

static void read_lines(struct listing *listing, const struct query *query, const struct module_file *module)
{
	Dwarf_Addr bias;
	Dwarf *dwarf = elf_file_dwarf(module->elf, &bias);

	listing->has_debug_information = dwarf;
	if (dwarf)
		places_read(listing, module->elf, dwarf, bias);
	build_read(listing, module);
	sources_read(listing, module);
	if (elf_file_problem(module->elf))
		listing_complain(listing, "%s", elf_file_problem(module->elf));
	else if (!listing->rows.count)
		explain_missing_lines(listing, query, dwarf);
}

struct listing *lister_read(const struct query *query, struct module_file **module)
{
	struct listing *listing = allocate(sizeof(*listing));
	const char *reason = reason_for_no_file(query);

	listing->function = string_copy(query->function);
	if (reason) {
		listing_complain(listing, "%s", reason);
		return listing;
	}
	listing->path = string_copy(query->path);
	listing->build_id = string_copy(query->build_id);
	*module = module_file_find(query, *module, listing);
	if (!*module)
		return listing;
	code_read(listing, query, *module);
	if (listing->steps.count)
		read_lines(listing, query, *module);
	else
		listing_complain(listing, "%s has no code where the samples fell.", query->path);
	loop_places_read(listing, *module);
	flow_analyse(listing);
	return listing;
}
