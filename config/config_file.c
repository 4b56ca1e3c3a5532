#include "config/config_file.h"

#include "config/config_text.h"
#include "config/options.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct reading {
	struct settings *settings;
	const char *path, *rest;
	int line;
	bool refused;
	struct error *error;
};

/* inih would join an indented line to the one above and cut a long one in two, so it gets neither. */
static char *next_line(char *line, int size, void *context)
{
	struct reading *reading = context;

	if (!*reading->rest || reading->refused)
		return NULL;
	const char *start = reading->rest + strspn(reading->rest, " \t"), *end = start + strcspn(start, "\r\n");
	int length = *start == '#' || *start == ';' ? 0 : (int)(end - start);

	reading->rest = config_text_next_line(end);
	reading->line++;
	while (length && strchr(" \t", start[length - 1]))
		length--;
	if (length >= size - 1) {
		fail(reading->error, STATUS_USAGE, "%s:%d: the line is longer than %d bytes; shorten it", reading->path,
		     reading->line, size - 2);
		reading->refused = true;
		return NULL;
	}
	snprintf(line, size, "%.*s", length, start);
	return line;
}

/* The value without its quotes or a comment after it; NULL if a quote is left open or text follows it. */
static char *bare_value(char *value)
{
	if (*value == '"' || *value == '\'') {
		char *closing = strchr(value + 1, *value);

		if (!closing || !strchr("#;", closing[1 + strspn(closing + 1, " \t")]))
			return NULL;
		*closing = '\0';
		return value + 1;
	}
	for (char *at = value; *at; at++)
		if (at[strspn(at, " \t")] == '#' && (at == value || *at != '#')) {
			*at = '\0';
			break;
		}
	return value;
}

static bool refuse_key(const char *origin, const char *name, struct error *error)
{
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const struct option_info *option = option_info(id);

		if (!option->flag || !same_word(option->flag, name + strspn(name, "-")))
			continue;
		if (!option->key)
			return fail(error, STATUS_USAGE, "%s is not a key; give --%s on the command line", origin,
				    option->flag);
		return fail(error, STATUS_USAGE, "%s is not a key; write '%s = %s'", origin, option->key,
			    option->implied ? option->implied : option->argument);
	}
	return fail(error, STATUS_USAGE, "%s is not a key; the keys are named after the options in 'pftop --help'",
		    origin);
}

static bool apply_pair(const struct reading *reading, const char *section, const char *name, const char *value)
{
	AUTO_FREE char *origin = string_format("%s:%d: '%s'", reading->path, reading->line, name);
	AUTO_FREE char *copy = string_copy(value);
	const char *bare = bare_value(copy);

	if (*section && !same_word(section, "pftop"))
		return fail(reading->error, STATUS_USAGE, "%s is in the unknown section [%s]; remove that heading",
			    origin, section);
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const struct option_info *option = option_info(id);

		if (!option->key || !same_word(option->key, name))
			continue;
		if (!bare)
			return fail(reading->error, STATUS_USAGE,
				    "%s: the quotes do not enclose the value; close or remove them", origin);
		return option_set(reading->settings, option, bare, origin, reading->error);
	}
	return check_ascii(name, origin, reading->error) && refuse_key(origin, name, reading->error);
}

static int on_pair(void *context, const char *section, const char *name, const char *value)
{
	struct reading *reading = context;

	reading->refused = !apply_pair(reading, section, name, value);
	return !reading->refused;
}

static bool apply_file(struct settings *settings, const char *path, struct error *error)
{
	AUTO_FREE char *text = config_text_read(path, error);
	struct reading reading = {.settings = settings, .path = path, .rest = text, .error = error};

	if (!text)
		return false;
	int bad_line = ini_parse_stream(next_line, &reading, on_pair, &reading);
	if (bad_line && (!reading.refused || bad_line < reading.line))
		return fail(error, STATUS_USAGE, "%s:%d: this is not 'key = value'; correct it, or start it with #",
			    path, bad_line);
	return !reading.refused;
}

bool config_file_apply(struct settings *settings, const char *path, struct error *error)
{
	if (path)
		return apply_file(settings, path, error);
	AUTO_FREE char *own = config_file_path("pftop.conf");
	return !own || access(own, F_OK) || apply_file(settings, own, error);
}
