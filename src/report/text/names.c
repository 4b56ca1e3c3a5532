#include "report/text/names.h"

#include "report/text/prose.h"

#include <ctype.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#define SHORTEST_DETAIL 8

const char *module_to_print(const struct function *function)
{
	size_t length = strlen(function->module);

	return !strncmp(function->name, function->module, length) && function->name[length] == '+' ? ""
												   : function->module;
}

/* The empty end of the name if it has none. */
static const char *final_number(const char *name)
{
	const char *colon = strrchr(name, ':'), *region = strstr(name, "omp_");
	const char *dot = region ? strrchr(region, '.') : NULL;

	if (colon && isdigit((unsigned char)colon[1]))
		return colon;
	if (dot && isdigit((unsigned char)dot[1]) && !strchr(dot, '+'))
		return dot + 1;
	return strstr(name, "+0x") ?: strchr(name, '\0');
}

/* From the first scope of a qualified name to its last part; both NULL if there is none. */
struct scopes {
	const char *start, *end;
};

static struct scopes scopes_in(const char *text)
{
	struct scopes scopes = {0};
	const char *word = text;
	int depth = 0;

	for (const char *at = text; *at; at++) {
		depth += !!strchr("<({[", *at) - !!strchr(">)}]", *at);
		if (!depth && *at == ' ')
			word = at + 1;
		if (!depth && at[0] == ':' && at[1] == ':')
			scopes = (struct scopes){word, at + strlen("::")};
	}
	return scopes;
}

static char *with_scopes_cut(const char *name, int columns, const char *ellipsis)
{
	struct scopes scopes = scopes_in(name);
	const char *kept = scopes.start;
	int excess = prose_width(name) + prose_width(ellipsis) - columns;

	while (kept != scopes.end && (excess > 0 || *kept == ':')) {
		int length = u8_mblen((const uint8_t *)kept, scopes.end - kept);

		length = length > 0 ? length : 1;
		excess -= u8_width((const uint8_t *)kept, length, "UTF-8");
		kept += length;
	}
	if (!kept)
		return string_copy(name);
	return string_format("%.*s%s%s", (int)(scopes.start - name), name, ellipsis, kept);
}

char *name_clipped(const char *name, int columns, const char *ellipsis)
{
	const char *number = final_number(name);

	if (prose_width(name) <= columns)
		return string_copy(name);
	if (prose_width(number) + prose_width(ellipsis) > columns)
		number = strchr(name, '\0');
	columns -= prose_width(number);
	AUTO_FREE char *before = string_format("%.*s", (int)(number - name), name);
	AUTO_FREE char *unscoped = with_scopes_cut(before, columns, ellipsis);
	AUTO_FREE char *clipped = prose_clipped_with(unscoped, columns, ellipsis);
	return string_format("%s%s", clipped, number);
}

char *row_title(const char *name, const char *detail, int room)
{
	int left = room - prose_width(name) - prose_width(" ()");

	if (!*detail || (left < prose_width(detail) && left < SHORTEST_DETAIL))
		return name_clipped(name, room, ELLIPSIS);
	AUTO_FREE char *short_detail = name_clipped(detail, left, ELLIPSIS);
	return string_format("%s (%s)", name, short_detail);
}

char *ending_text(const struct run *run)
{
	const char *signal_name = sigabbrev_np(run->ending_code);

	switch (run->ending) {
	case ENDING_EXITED:
		return string_format("exited with status %d", run->ending_code);
	case ENDING_SIGNALED:
		return signal_name ? string_format("was killed by signal %d (SIG%s)", run->ending_code, signal_name)
				   : string_format("was killed by signal %d", run->ending_code);
	case ENDING_DETACHED:
		return string_copy("was still running when pftop detached");
	case ENDING_GONE:
		return string_copy(run->pid ? "ended; only its parent knows its status" : "has no processes left");
	default:
		return string_copy("was still running");
	}
}
