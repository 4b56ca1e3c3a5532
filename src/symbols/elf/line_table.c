#include "symbols/elf/line_table.h"

#include <dwarf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH_SIZE 4
#define ADDRESS_SIZE 8
#define HEADER_LENGTH_AT 8

void line_program_deinit(struct line_program *program)
{
	ARRAY_FOR_EACH (file, program->files)
		free(*file);
	free(program->files.items);
	free(program->rows.items);
}

/* In the signed form, which for a number that is not negative is a valid unsigned one too. */
static void put_leb128(FILE *stream, int64_t value)
{
	for (bool more = true; more; value >>= 7) {
		more = value < -64 || value > 63;
		fputc((int)(value & 0x7f) | more << 7, stream);
	}
}

/* The field says how far it is from its own end to `end`. */
static void fill_in_length(const struct image_section *section, size_t field, size_t end)
{
	uint32_t length = end - field - LENGTH_SIZE;

	memcpy((char *)section->bytes + field, &length, sizeof(length));
}

static void put_extended(FILE *stream, int opcode, uint64_t operand, size_t size)
{
	fputc(0, stream);
	put_leb128(stream, (int64_t)size + 1);
	fputc(opcode, stream);
	put_number(stream, operand, size);
}

static void put_rows(FILE *stream, const struct line_program *program)
{
	int64_t line = 1;

	ARRAY_FOR_EACH (row, program->rows) {
		put_extended(stream, DW_LNE_set_address, row->address, ADDRESS_SIZE);
		fputc(DW_LNS_set_file, stream);
		put_leb128(stream, row->file);
		fputc(DW_LNS_advance_line, stream);
		put_leb128(stream, row->line - line);
		fputc(DW_LNS_copy, stream);
		line = row->line;
	}
	put_extended(stream, DW_LNE_set_address, program->end, ADDRESS_SIZE);
	put_extended(stream, DW_LNE_end_sequence, 0, 0);
}

/* Version 5, as only that has a file 0. */
static void add_lines(struct elf_image *image, const struct line_program *program)
{
	static const unsigned char start[] = {0, 0, 0, 0, 5, 0, ADDRESS_SIZE, 0, 0, 0, 0, 0};
	static const unsigned char encoding[] = {1, 1, 1, 0, 1, DW_LNS_set_file + 1, 0, 1, 1, 1};
	static const unsigned char directories[] = {1, DW_LNCT_path, DW_FORM_string, 1, '.', 0};
	static const unsigned char file_format[] = {2, DW_LNCT_path, DW_FORM_string, DW_LNCT_directory_index,
						    DW_FORM_udata};
	struct text_buffer buffer;
	FILE *stream = text_buffer_open(&buffer);

	fwrite(start, 1, sizeof(start), stream);
	fwrite(encoding, 1, sizeof(encoding), stream);
	fwrite(directories, 1, sizeof(directories), stream);
	fwrite(file_format, 1, sizeof(file_format), stream);
	put_leb128(stream, (int64_t)program->files.count);
	ARRAY_FOR_EACH (file, program->files) {
		put_string(stream, *file);
		put_leb128(stream, 0);
	}
	size_t header_end = ftell(stream);
	put_rows(stream, program);
	const struct image_section *section = elf_image_take_text(image, ".debug_line", &buffer);
	fill_in_length(section, 0, section->size);
	fill_in_length(section, HEADER_LENGTH_AT, header_end);
}

static void put_attribute(FILE *abbreviations, FILE *unit, struct unit_attribute attribute)
{
	put_leb128(abbreviations, attribute.name);
	put_leb128(abbreviations, attribute.form);
	if (attribute.form == DW_FORM_string)
		put_string(unit, attribute.text);
	else
		put_number(unit, attribute.number, attribute.form == DW_FORM_sec_offset ? LENGTH_SIZE : ADDRESS_SIZE);
}

void elf_image_add_unit(struct elf_image *image, const struct unit_attribute *attributes, size_t count,
			const struct line_program *lines)
{
	static const unsigned char abbreviation[] = {1, DW_TAG_compile_unit, DW_CHILDREN_no};
	static const unsigned char version_4_unit[] = {0, 0, 0, 0, 4, 0, 0, 0, 0, 0, ADDRESS_SIZE, 1};
	struct text_buffer abbreviations, unit;

	fwrite(abbreviation, 1, sizeof(abbreviation), text_buffer_open(&abbreviations));
	fwrite(version_4_unit, 1, sizeof(version_4_unit), text_buffer_open(&unit));
	put_attribute(abbreviations.stream, unit.stream, (struct unit_attribute){DW_AT_stmt_list, DW_FORM_sec_offset});
	for (size_t i = 0; i < count; i++)
		put_attribute(abbreviations.stream, unit.stream, attributes[i]);
	/* Two zeros end the attributes, and one the abbreviations. */
	put_number(abbreviations.stream, 0, 3);
	elf_image_take_text(image, ".debug_abbrev", &abbreviations);
	const struct image_section *section = elf_image_take_text(image, ".debug_info", &unit);
	fill_in_length(section, 0, section->size);
	add_lines(image, lines);
}
