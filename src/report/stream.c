#include "report/stream.h"

#include "base/clock.h"
#include "model/merge.h"
#include "report/output.h"
#include "report/stream_sink.h"
#include "snapshot/json_rows.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STREAM_FORMAT "pftop-stream"
#define STREAM_VERSION 1
#define NOTE_TOPIC "stream"
#define READER_PATIENCE_SECONDS 2.0

struct line_stream {
	struct sink *sink;
	char *path;
	double refresh_seconds;
	struct profile *pending; /* the intervals since the last line; NULL for none */
	double elapsed;		 /* in this run */
	int run;
	size_t lines;
};

static const char *const scope_keys[ROW_SCOPE_COUNT] = {"total", "threads", "functions", "regions", "ranks", "loops"};

struct line_stream *line_stream_open(const char *pattern, pid_t pid, double refresh_seconds, struct error *error)
{
	AUTO_FREE char *path = output_expand(pattern, pid);
	struct sink *sink = sink_open(path);

	if (!sink) {
		output_cannot_write(path, error);
		return NULL;
	}
	struct line_stream *stream = allocate(sizeof(*stream));
	*stream = (struct line_stream){
		.sink = sink, .path = string_copy(path), .refresh_seconds = refresh_seconds, .run = 1};
	return stream;
}

static void add_row(enum row_scope scope, json_t *row, void *line)
{
	if (scope == ROW_TOTAL)
		json_object_set(line, scope_keys[scope], row);
	else
		json_array_append(json_object_get(line, scope_keys[scope]), row);
}

static void write_pending(struct line_stream *stream)
{
	struct text_buffer text;
	double seconds = tally_sum(&stream->pending->total, Q_REAL_TIME);

	stream->elapsed += seconds;
	json_t *line = json_pack("{ss si sI si sf sf sf}", "format", STREAM_FORMAT, "version", STREAM_VERSION,
				 "sequence", (json_int_t)++stream->lines, "run", stream->run, "time",
				 clock_seconds(CLOCK_REALTIME), "elapsed", stream->elapsed, "interval", seconds);
	for (enum row_scope scope = 0; scope < ROW_SCOPE_COUNT; scope++)
		json_object_set_new(line, scope_keys[scope], json_array());
	visit_json_rows(stream->pending, add_row, line);
	json_dumpf(line, text_buffer_open(&text), JSON_COMPACT);
	fputc('\n', text.stream);
	sink_offer(stream->sink, text_buffer_close(&text));
	json_decref(line);
	profile_destroy(stream->pending);
	stream->pending = NULL;
}

void line_stream_add(struct line_stream *stream, const struct profile *interval)
{
	if (!stream)
		return;
	if (!stream->pending)
		stream->pending = profile_create();
	profile_append(stream->pending, interval);
	/* Intervals last at most a second. One more would overshoot by more than this falls short. */
	if (tally_sum(&stream->pending->total, Q_REAL_TIME) >=
	    stream->refresh_seconds - fmin(stream->refresh_seconds, 1) / 2)
		write_pending(stream);
}

void line_stream_end_run(struct line_stream *stream)
{
	if (!stream)
		return;
	if (stream->pending)
		write_pending(stream);
	stream->elapsed = 0;
	stream->run++;
}

void line_stream_prepare_fork(struct line_stream *stream)
{
	if (stream)
		sink_rest(stream->sink, READER_PATIENCE_SECONDS);
}

static const char *cause_of_loss(int error_number)
{
	if (!error_number)
		return "its reader did not keep up; stream to a file, or raise -d";
	return error_number == EPIPE ? "its reader went away" : strerror(error_number);
}

void line_stream_close(struct line_stream *stream, struct profile *whole)
{
	if (!stream)
		return;
	struct sink_outcome outcome = sink_close(stream->sink, READER_PATIENCE_SECONDS);
	if (outcome.lines < stream->lines) {
		AUTO_FREE char *text =
			string_format("--stream %s got %zu of %zu lines: %s. The run's own figures lack nothing.",
				      stream->path, outcome.lines, stream->lines, cause_of_loss(outcome.error_number));

		profile_note(whole, NOTE_TOPIC, true, text);
	}
	profile_destroy(stream->pending);
	free(stream->path);
	free(stream);
}

void line_stream_warn(const struct profile *whole)
{
	const struct note *note = profile_find_note(whole, NOTE_TOPIC);

	if (note)
		warning_print(note->text);
}
