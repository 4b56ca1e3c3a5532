#include "base/memory.h"
#include "report/stream_sink.h"
#include "tests/unit/base/scratch.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#define LINE_BYTES (1 << 20)
#define LINES_THAT_FIT (SINK_BACKLOG_LIMIT / LINE_BYTES)
#define AMPLE_SECONDS 100

/* Counts the lines that come whole and in order. */
static void *read_lines(void *count)
{
	AUTO_FCLOSE FILE *fifo = fopen("fifo", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	long *lines = count;

	while (fifo && getline(&line, &capacity, fifo) == LINE_BYTES && strtol(line, NULL, 10) == *lines)
		++*lines;
	return NULL;
}

static void a_late_reader_gets_the_backlog_and_no_more(UNUSED_STATE)
{
	pthread_t reader;
	long lines = 0;

	assert_int_equal(mkfifo("fifo", 0600), 0);
	struct sink *sink = sink_open("fifo");
	assert_non_null(sink);
	for (int i = 0; i < 2 * LINES_THAT_FIT; i++)
		sink_offer(sink, string_format("%-*d\n", LINE_BYTES - 1, i));
	assert_int_equal(pthread_create(&reader, NULL, read_lines, &lines), 0);
	struct sink_outcome outcome = sink_close(sink, AMPLE_SECONDS);
	pthread_join(reader, NULL);
	assert_int_equal(lines, LINES_THAT_FIT);
	assert_int_equal(outcome.lines, LINES_THAT_FIT);
	assert_int_equal(outcome.error_number, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {scratch_test(a_late_reader_gets_the_backlog_and_no_more)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
