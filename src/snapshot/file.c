#include "snapshot/file.h"

#include "snapshot/format.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define GIVE_A_SNAPSHOT "give a file that 'pftop -o FILE.json' wrote"
#define RECORD_AGAIN "copy or record it again"
#define QUOTED_TO_EACH_SIDE 20

struct place {
	size_t offset, line, line_offset;
};

struct file {
	const char *path;
	struct parser *parser;
	struct error *error;
	char *chunk; /* the bytes last read */
	size_t size;
	struct place start; /* of the chunk */
};

static struct place place_in_chunk(const struct file *file, size_t offset)
{
	struct place place = file->start;
	const char *end = file->chunk + offset;

	for (const char *at = file->chunk; (at = memchr(at, '\n', end - at)); place.line++)
		place.line_offset = file->start.offset + (++at - file->chunk);
	place.offset += offset;
	return place;
}

static bool is_in_word(char character)
{
	return !strchr("{}[],: \t\r\n", character);
}

static bool refuse_syntax(const struct file *file, size_t taken, const char *complaint)
{
	struct place place = place_in_chunk(file, taken);
	size_t first = taken, end = taken;

	while (first && taken - first < QUOTED_TO_EACH_SIDE && (first == taken || is_in_word(file->chunk[first - 1])))
		first--;
	while (end < file->size && end - taken < QUOTED_TO_EACH_SIDE && is_in_word(file->chunk[end]))
		end++;
	return fail(file->error, STATUS_FAILURE, "%s:%zu:%zu: bad JSON near '%.*s' (%s); " GIVE_A_SNAPSHOT, file->path,
		    place.line, place.offset - place.line_offset, (int)(end - first), file->chunk + first, complaint);
}

static bool is_object(const struct file *file)
{
	return node_is(parser_root(file->parser), PARSED_OBJECT);
}

static bool refuse_foreign(const struct file *file)
{
	return fail(file->error, STATUS_FAILURE, "%s is not a pftop snapshot; " GIVE_A_SNAPSHOT, file->path);
}

static bool refuse_chunk(const struct file *file, enum parse_result result)
{
	const char *path = file->path, *zero = memchr(file->chunk, '\0', file->size);
	size_t taken = parser_bytes_taken(file->parser);
	struct error *error = file->error;

	if (!file->start.offset && file->size >= 2 &&
	    (!memcmp(file->chunk, "\xFF\xFE", 2) || !memcmp(file->chunk, "\xFE\xFF", 2)))
		return fail(error, STATUS_FAILURE, "%s is UTF-16; save it as UTF-8", path);
	if (!file->start.offset && file->size >= 2 && !memcmp(file->chunk, "\x1F\x8B", 2))
		return fail(error, STATUS_FAILURE, "%s is compressed; unpack it with gunzip", path);
	if (!is_object(file))
		return refuse_foreign(file);
	if (zero)
		return fail(error, STATUS_FAILURE, "%s has a zero byte after %zu bytes; " RECORD_AGAIN, path,
			    file->start.offset + (zero - file->chunk));
	if (result == PARSE_TOO_DEEP)
		return fail(error, STATUS_FAILURE, "%s nests beyond the limit of depth %d; " GIVE_A_SNAPSHOT, path,
			    PARSER_DEPTH_LIMIT);
	if (result == PARSE_TOO_LARGE)
		return fail(error, STATUS_FAILURE,
			    "%s has a string or an object over the limit of %d MiB; " GIVE_A_SNAPSHOT, path,
			    PARSER_ITEM_LIMIT_MIB);
	if (result == PARSE_TEXT_FOLLOWS)
		return fail(error, STATUS_FAILURE,
			    "%s:%zu: text follows the end of the JSON; keep one snapshot to a file", path,
			    place_in_chunk(file, taken).line);
	AUTO_FREE char *complaint =
		result == PARSE_OVERFLOW ? string_copy("the number overflows") : parser_complaint(file->parser);
	return refuse_syntax(file, taken, complaint);
}

static bool check_ending(const struct file *file)
{
	size_t size = file->start.offset + file->size;
	enum parse_result result = parser_finish(file->parser);

	if (result == PARSE_OK)
		return true;
	if (!size)
		return fail(file->error, STATUS_FAILURE, "%s is empty; " GIVE_A_SNAPSHOT, file->path);
	if (!is_object(file) || result == PARSE_TEXT_FOLLOWS)
		return refuse_chunk(file, result);
	return fail(file->error, STATUS_FAILURE, "%s is cut off after %zu bytes; " RECORD_AGAIN, file->path, size);
}

static bool refuse_unreadable(const struct file *file)
{
	return fail(file->error, STATUS_FAILURE, "cannot read %s: %m; " GIVE_A_SNAPSHOT, file->path);
}

static bool parse_stream(struct file *file, FILE *stream)
{
	const size_t mark_size = strlen(BYTE_ORDER_MARK);

	for (;; file->start = place_in_chunk(file, file->size)) {
		size_t wanted = parser_appetite(file->parser);

		file->chunk = reallocate(file->chunk, wanted, 1);
		file->size = fread(file->chunk, 1, wanted, stream);
		if (ferror(stream))
			return refuse_unreadable(file);
		if (!file->start.offset && file->size >= mark_size && !memcmp(file->chunk, BYTE_ORDER_MARK, mark_size))
			memset(file->chunk, ' ', mark_size);
		enum parse_result result = parser_feed(file->parser, file->chunk, file->size);
		if (result != PARSE_OK)
			return refuse_chunk(file, result);
		if (file->size < wanted)
			return check_ending(file);
		if (parser_root(file->parser).json && !is_object(file))
			return refuse_foreign(file);
	}
}

static bool check_header(const char *path, const struct node *root, struct error *error)
{
	struct node format = node_member(root, "format"), version = node_member(root, "version");
	double number = node_is(version, PARSED_NUMBER) ? version.json->number : 0;

	if (!node_is(format, PARSED_TEXT) || strcasecmp(node_text(format), SNAPSHOT_FORMAT) != 0)
		return fail(error, STATUS_FAILURE, "%s is JSON, but not a pftop snapshot; " GIVE_A_SNAPSHOT, path);
	if (number > SNAPSHOT_VERSION)
		return fail(error, STATUS_FAILURE,
			    "%s is a version %g snapshot, and this pftop reads version %d; use a newer pftop", path,
			    number, SNAPSHOT_VERSION);
	return number == SNAPSHOT_VERSION ||
	       fail(error, STATUS_FAILURE, "%s has no valid version number; " GIVE_A_SNAPSHOT, path);
}

/* A socket, or another user's pipe, can be read but not opened again. */
bool snapshot_file_is_stdin(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdin");
}

bool snapshot_file_parse(const char *path, struct parser *parser, uid_t *owner, struct error *error)
{
	bool is_stdin = snapshot_file_is_stdin(path);
	AUTO_FCLOSE FILE *own = is_stdin ? NULL : fopen(path, "re");
	FILE *stream = is_stdin ? stdin : own;
	struct file file = {.path = path, .parser = parser, .error = error, .start.line = 1};
	struct stat status = {0};
	bool parsed =
		stream && !fstat(fileno(stream), &status) ? parse_stream(&file, stream) : refuse_unreadable(&file);
	struct node root = parser_root(parser);

	*owner = status.st_uid;
	free(file.chunk);
	return parsed && check_header(path, &root, error);
}
