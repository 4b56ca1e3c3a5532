#include "report/csv.h"

#include "snapshot/json_rows.h"

#include <string.h>

/* Keys of a row, of one of its metrics, and again of the row. A new column goes at the end. */
static const char *const row_columns[] = {"name", "module", "pid", "tid", "universe", "rank", "host"};
static const char *const metric_columns[] = {"value", "source", "error", "reason"};
static const char *const last_columns[] = {"thread_universe", "thread_rank", "line", "address", "cause"};

/* A spreadsheet would run it as a formula, or turn it into a number or a date. */
static bool needs_apostrophe(const char *text)
{
	const char *start = text + strspn(text, " ");

	return *start && (strchr("=+-@'", *start) ||
			  (!start[strspn(start, "0123456789 .,:/+-eE%$()")] && strpbrk(start, "0123456789")));
}

/* Semicolons are quoted too, since in many countries they are what a spreadsheet splits at. */
static void write_text(FILE *stream, const char *text)
{
	const char *quote = strpbrk(text, "\",; ") ? "\"" : "";

	fprintf(stream, "%s%s", quote, needs_apostrophe(text) ? "'" : "");
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', stream);
		fputc(*text, stream);
	}
	fputs(quote, stream);
}

static void write_fields(FILE *stream, const json_t *object, const char *const *keys, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const json_t *field = json_object_get(object, keys[i]);

		fputc(',', stream);
		if (json_is_string(field))
			write_text(stream, json_string_value(field));
		else if (json_is_integer(field))
			fprintf(stream, "%" JSON_INTEGER_FORMAT, json_integer_value(field));
		else if (json_is_real(field))
			fprintf(stream, "%.12g", json_real_value(field));
	}
}

static void write_row(enum row_scope scope, json_t *row, void *stream)
{
	static const char *const scopes[ROW_SCOPE_COUNT] = {"total", "thread", "function", "region", "rank", "loop"};
	json_t *metrics = json_object_get(row, "metrics");

	if (scope == ROW_LOOP)
		json_object_set(row, "name", json_object_get(row, "function"));
	for (void *at = json_object_iter(metrics); at; at = json_object_iter_next(metrics, at)) {
		fputs(scopes[scope], stream);
		write_fields(stream, row, row_columns, COUNT_OF(row_columns));
		fputc(',', stream);
		write_text(stream, json_object_iter_key(at));
		write_fields(stream, json_object_iter_value(at), metric_columns, COUNT_OF(metric_columns));
		write_fields(stream, row, last_columns, COUNT_OF(last_columns));
		fputc('\n', stream);
	}
}

static void write_headings(FILE *stream, const char *const *keys, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fprintf(stream, ",%s", keys[i]);
}

bool csv_write(FILE *stream, const struct profile *profile)
{
	fputs("scope", stream);
	write_headings(stream, row_columns, COUNT_OF(row_columns));
	fputs(",metric", stream);
	write_headings(stream, metric_columns, COUNT_OF(metric_columns));
	write_headings(stream, last_columns, COUNT_OF(last_columns));
	fputc('\n', stream);
	visit_json_rows(profile, write_row, stream);
	return !fflush(stream) && !ferror(stream);
}
