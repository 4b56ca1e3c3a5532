#include "loops/code_image.h"

#include <fnmatch.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define STUB_SIZE 16
#define FATAL_FUNCTION_LIMIT 2048 /* bytes; a longer function is taken to return */

/* Only what the C, C++ and Fortran runtimes declare so. */
static bool is_fatal(const char *name)
{
	static const char *const patterns[] = {
		"abort",
		"exit",
		"_[Ee]xit",
		"quick_exit",
		"pthread_exit",
		"*longjmp*",
		"__assert_*fail",
		"__*chk_fail",
		"err",
		"errx",
		"_Unwind_Resume",
		"__cxa_*throw*",
		"__cxa_bad_*",
		"_ZSt9terminatev",
		"_ZSt[0-9][0-9]__throw_*",
		"_ZSt21__glibcxx_assert_fail*",
		"_gfortran_*stop_*",
		"_gfortran_os_error*",
		"_gfortran_runtime_error*",
	};

	for (size_t i = 0; name && i < COUNT_OF(patterns); i++)
		if ((*patterns[i] == '*' ? strstr(name, "longjmp") != NULL : *patterns[i] == *name) &&
		    !fnmatch(patterns[i], name, 0))
			return true;
	return false;
}

static void read_fatal_slots(struct code_image *image, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Shdr symbols_header;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!gelf_getshdr(symbols, &symbols_header))
		return;
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		unsigned type = GELF_R_TYPE(relocation.r_info);

		if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
		    gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(relocation.r_info), &symbol) &&
		    is_fatal(elf_strptr(elf, symbols_header.sh_link, symbol.st_name)))
			map_obtain(&image->fatal_slots, &relocation.r_offset, sizeof(uint64_t), 1);
	}
}

bool code_image_init(struct code_image *image, int file, const struct function_table *table)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(file, ELF_C_READ, NULL);
	GElf_Ehdr header;
	GElf_Phdr segment;
	GElf_Shdr section_header;
	bool usable = gelf_getehdr(elf, &header) && isa_disassembles(header.e_machine);

	*image = (struct code_image){file, table};
	for (int i = 0; usable && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*ARRAY_PUSH(image->segments) =
				(struct segment){segment.p_offset, segment.p_filesz, segment.p_vaddr};
	for (Elf_Scn *section = NULL; usable && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &section_header) && section_header.sh_type == SHT_RELA &&
		    section_header.sh_flags & SHF_ALLOC)
			read_fatal_slots(image, elf, section, &section_header);
	elf_end(elf);
	return usable;
}

void code_image_deinit(struct code_image *image)
{
	free(image->segments.items);
	map_clear(&image->fatal_slots);
	map_clear(&image->verdicts);
}

size_t code_image_read(const struct code_image *image, uint64_t address, void *bytes, size_t size)
{
	ARRAY_FOR_EACH (segment, image->segments) {
		uint64_t into = address - segment->address;

		if (into >= segment->size)
			continue;
		ssize_t got =
			pread(image->file, bytes, MIN(size, segment->size - into), (off_t)(segment->offset + into));
		return MAX(got, 0);
	}
	return 0;
}

void code_decode(const unsigned char *code, size_t size, uint64_t address, control_list *list)
{
	for (size_t at = 0; at < size; at += list->items[list->count - 1].size)
		*ARRAY_PUSH(*list) = isa_control(code + at, size - at, address + at);
}

void code_image_decode(const struct code_image *image, uint64_t start, uint64_t end, control_list *list)
{
	AUTO_FREE unsigned char *code = allocate(end - start);

	code_decode(code, code_image_read(image, start, code, end - start), start, list);
}

static bool is_fatal_slot(const struct code_image *image, uint64_t slot)
{
	return map_find(&image->fatal_slots, &slot, sizeof(slot));
}

/* A stub's first jump says where it leads. Any other function returns if it has a way out. */
static bool has_no_way_out(const struct code_image *image, uint64_t start, uint64_t end, bool is_stub)
{
	control_list list = {0};
	bool fatal = !is_stub;

	code_image_decode(image, start, end, &list);
	ARRAY_FOR_EACH (control, list) {
		bool jumps = control->flow == FLOW_JUMP || control->flow == FLOW_BRANCH;

		if (control->flow == FLOW_RETURN || control->flow == FLOW_UNKNOWN ||
		    (jumps && (is_stub || control->target - start >= end - start))) {
			fatal = is_fatal_slot(image, control->slot);
			break;
		}
	}
	free(list.items);
	return fatal && list.count;
}

static bool judge_callee(const struct code_image *image, uint64_t address)
{
	const struct function_range *range = function_table_floor(image->table, address);

	if (!range || address >= range->end)
		return false;
	if (range->name && !strcmp(range->name, "[plt]"))
		return has_no_way_out(image, address, address + STUB_SIZE, true);
	return is_fatal(range->name) || (address == range->start && range->end - address <= FATAL_FUNCTION_LIMIT &&
					 has_no_way_out(image, address, range->end, false));
}

bool code_image_never_returns(struct code_image *image, const struct control *call)
{
	if (!call->target)
		return is_fatal_slot(image, call->slot);
	bool *verdict = map_find(&image->verdicts, &call->target, sizeof(call->target));
	if (!verdict) {
		verdict = map_obtain(&image->verdicts, &call->target, sizeof(call->target), sizeof(*verdict));
		*verdict = judge_callee(image, call->target);
	}
	return *verdict;
}
