#include "inspect/build.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Unoptimised code reaches a local variable in more than one instruction out of so many. */
#define FRAME_SPACING 4
#define LONGEST_RECORD ((size_t)1 << 20)

static size_t count_steps(const struct listing *listing, const char *pattern)
{
	size_t count = 0;

	ARRAY_FOR_EACH (step, listing->steps)
		count += step->text && !fnmatch(pattern, step->text, 0);
	return count;
}

/* An optimiser spills only once it has run out of registers. */
static bool looks_optimised(const struct listing *listing)
{
	return FRAME_SPACING * count_steps(listing, "*\\[rbp-*") < listing->steps.count ||
	       count_steps(listing, "* r1[2-5]*") + count_steps(listing, "*mm[7-9]*");
}

/* Code with no vector register does not tell. */
static bool may_have_avx(const struct listing *listing)
{
	return count_steps(listing, "v*mm[0-9]*") || !count_steps(listing, "*xmm[0-9]*");
}

static const Elf_Data *section_named(Elf *elf, const char *wanted)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && !strcmp(elf_strptr(elf, names, header.sh_name) ?: "", wanted))
			return elf_getdata(section, NULL);
	return NULL;
}

/* The section has the command lines of all the file's units, and does not say which is whose. */
static struct build_flags flags_of_all_units(Elf *elf)
{
	const Elf_Data *data = section_named(elf, ".GCC.command.line");
	struct build_flags common = {0};

	if (!data || !data->d_buf || data->d_size > LONGEST_RECORD)
		return common;
	AUTO_FREE char *lines = memcpy(allocate(data->d_size + 1), data->d_buf, data->d_size);
	for (const char *line = lines; line < lines + data->d_size; line += strlen(line) + 1) {
		const struct build_flags unit = build_flags_recorded(line);
		AUTO_FREE char *text = unit.text;

		if (text && common.text && strcmp(text, common.text) != 0) {
			free(common.text);
			return (struct build_flags){0};
		}
		build_flags_merge(&common, &unit);
	}
	return common;
}

/* A pragma, an attribute or the link may have optimised what the command line did not. */
static bool contradicts_the_code(const struct listing *listing)
{
	bool keeps_a_frame = count_steps(listing, "mov rbp, rsp");

	return build_optimisation(&listing->flags) == OPTIMISATION_NONE && count_steps(listing, "*r[a-d]x*") &&
	       !keeps_a_frame;
}

void build_read(struct listing *listing, const struct module_file *module)
{
	enum compiler of_unit = listing->flags.compiler;

	if (!listing->flags.text)
		listing->flags = flags_of_all_units(dwfl_module_getelf(elf_file_module(module->elf), &(Dwarf_Addr){0}));
	if (!listing->flags.text || contradicts_the_code(listing)) {
		free(listing->flags.text);
		listing->flags = build_flags_from_code(looks_optimised(listing), may_have_avx(listing));
	}
	listing->flags.compiler = of_unit ?: listing->flags.compiler;
}
