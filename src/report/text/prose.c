#include "report/text/prose.h"

#include "model/metrics/metric.h"

#include <string.h>
#include <time.h>
#include <unistr.h>
#include <uniwidth.h>

#define MARGIN 4

static int width_of(const char *text, size_t length)
{
	return u8_width((const uint8_t *)text, length, "UTF-8");
}

int prose_width(const char *text)
{
	return width_of(text, strlen(text));
}

char *prose_clipped_with(const char *text, int columns, const char *ellipsis)
{
	const char *end = text;

	if (prose_width(text) <= columns)
		return string_copy(text);
	for (int room = columns - prose_width(ellipsis);;) {
		int length = u8_strmblen((const uint8_t *)end);

		if (length <= 0 || (room -= width_of(end, length)) < 0)
			break;
		end += length;
	}
	while (end > text && end[-1] == '.')
		end--;
	return string_format("%.*s%s", (int)(end - text), text, ellipsis);
}

char *prose_clipped(const char *text, int columns)
{
	return prose_clipped_with(text, columns, ELLIPSIS);
}

char *prose_date(double seconds)
{
	char date[64] = "n/a";
	struct tm local;

	if (seconds > 0 && localtime_r(&(time_t){(time_t)seconds}, &local))
		strftime(date, sizeof(date), "%a %b %e %H:%M:%S %Y %Z", &local);
	return string_copy(date);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && !starts_with(text, *starts))
		starts++;
	return *starts;
}

static bool starts_with_label(const char *text)
{
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (metric_info(id)->label && starts_with(text, metric_info(id)->label))
			return true;
	return false;
}

/* A command is in backquotes, or runs from the name of a well-known program to the end of its clause. */
static const char *end_of_word_or_command(const char *text)
{
	static const char *const programs[] = {"sudo ",	      "sysctl ",  "setcap ", "docker run ",
					       "podman run ", "ulimit -", "echo ",   NULL};
	static const char *const clause_ends[] = {"; ", ", ", ". ", " (", " or ", " and ", NULL};
	const char *end = text;

	if (*text == '`')
		end = strchrnul(text + 1, '`');
	else if (starts_with_any(text + strspn(text, "('\""), programs))
		while (*end && !starts_with_any(end, clause_ends))
			end++;
	return strchrnul(end, ' ');
}

static const char *next_break(const char *text)
{
	const char *end = end_of_word_or_command(text);

	while (*end && starts_with_label(end + strspn(end, " ")))
		end = end_of_word_or_command(end + strspn(end, " "));
	return end;
}

void prose_print(FILE *stream, char bullet, const char *text)
{
	int used = MARGIN - 1;

	fprintf(stream, "  %c", bullet);
	while (*(text += strspn(text, " "))) {
		size_t length = next_break(text) - text;
		int width = 1 + width_of(text, length);

		if (used >= MARGIN && used + width > REPORT_WIDTH) {
			used = MARGIN - 1;
			fprintf(stream, "\n%*s", used, "");
		}
		fprintf(stream, " %.*s", (int)length, text);
		used += width;
		text += length;
	}
	fputc('\n', stream);
}
