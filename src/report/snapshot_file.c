#include "report/snapshot_file.h"

#include "report/snapshot_format.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define MEBIBYTE (1024L * 1024)
#define SIZE_LIMIT (512 * MEBIBYTE)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define GIVE_A_SNAPSHOT "give a file that 'pftop -o FILE.json' wrote"

/* Read once from start to end, so that a pipe will do. */
struct input {
	FILE *stream;
	long size;
	int error_number;
	bool exhausted, wide, opens_object;
};

static size_t read_more(void *buffer, size_t room, void *context)
{
	struct input *input = context;
	char *bytes = buffer;
	size_t size = input->size > SIZE_LIMIT ? 0 : fread(bytes, 1, room - 1, input->stream);

	if (ferror(input->stream) && !input->error_number)
		input->error_number = errno;
	bytes[size] = '\0';
	if (!input->size) {
		if (!strncmp(bytes, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
			memset(bytes, ' ', strlen(BYTE_ORDER_MARK));
		input->wide = !strncmp(bytes, "\xFF\xFE", 2) || !strncmp(bytes, "\xFE\xFF", 2);
		input->opens_object = bytes[strspn(bytes, " \t\r\n")] == '{';
	}
	input->size += (long)size;
	input->exhausted = !size;
	return size;
}

static bool explain_bad_json(const char *path, const struct input *input, const json_error_t *problem,
			     struct error *error)
{
	if (!input->size)
		return fail(error, STATUS_FAILURE, "%s is empty; " GIVE_A_SNAPSHOT, path);
	if (input->wide)
		return fail(error, STATUS_FAILURE, "%s is UTF-16; save it as UTF-8", path);
	if (!input->opens_object)
		return fail(error, STATUS_FAILURE, "%s is not a pftop snapshot; " GIVE_A_SNAPSHOT, path);
	if (json_error_code(problem) == json_error_end_of_input_expected)
		return fail(error, STATUS_FAILURE,
			    "%s:%d: text follows the end of the JSON; keep one snapshot to a file", path,
			    problem->line);
	if (input->exhausted)
		return fail(error, STATUS_FAILURE, "%s is cut off after %ld bytes; copy or record it again", path,
			    input->size);
	return fail(error, STATUS_FAILURE, "%s:%d:%d: bad JSON (%s); " GIVE_A_SNAPSHOT, path, problem->line,
		    problem->column, problem->text);
}

static bool check_header(const char *path, const json_t *root, struct error *error)
{
	const char *format = json_string_value(json_object_get(root, "format"));
	double version = json_number_value(json_object_get(root, "version"));

	if (!format || strcmp(format, SNAPSHOT_FORMAT) != 0)
		return fail(error, STATUS_FAILURE, "%s is JSON, but not a pftop snapshot; " GIVE_A_SNAPSHOT, path);
	if (version > SNAPSHOT_VERSION)
		return fail(error, STATUS_FAILURE,
			    "%s is a version %g snapshot, and this pftop reads version %d; use a newer pftop", path,
			    version, SNAPSHOT_VERSION);
	return version == SNAPSHOT_VERSION ||
	       fail(error, STATUS_FAILURE, "%s has no valid version number; " GIVE_A_SNAPSHOT, path);
}

json_t *snapshot_file_parse(const char *path, struct error *error)
{
	/* A socket, or another user's pipe, can be read but not opened again. */
	bool is_stdin = !strcmp(path, "-") || !strcmp(path, "/dev/stdin");
	AUTO_FCLOSE FILE *own = is_stdin ? NULL : fopen(path, "re");
	struct input input = {.stream = is_stdin ? stdin : own};
	json_auto_t *root = NULL;
	json_error_t problem = {0};
	struct stat status;

	if (!input.stream || fstat(fileno(input.stream), &status))
		input.error_number = errno;
	else if (status.st_size > SIZE_LIMIT)
		input.size = status.st_size;
	else
		root = json_load_callback(read_more, &input, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES,
					  &problem);

	if (input.error_number)
		fail(error, STATUS_FAILURE, "cannot read %s: %s; " GIVE_A_SNAPSHOT, path, strerror(input.error_number));
	else if (input.size > SIZE_LIMIT)
		fail(error, STATUS_FAILURE, "%s is over the limit of %ld MiB for a snapshot; " GIVE_A_SNAPSHOT, path,
		     SIZE_LIMIT / MEBIBYTE);
	else if (root ? check_header(path, root, error) : explain_bad_json(path, &input, &problem, error))
		return json_incref(root);
	return NULL;
}
