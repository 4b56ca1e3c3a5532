#include "inspect/text/python_source.h"

#include "inspect/text/source_text.h"
#include "symbols/target_file.h"

#include <stdlib.h>
#include <sys/stat.h>

#define SIZE_LIMIT ((off_t)4 << 20)
#define LINE_LIMIT 100000
/* A process's start is known only to a clock tick. */
#define START_SLACK_SECONDS 0.02

void python_source_read(struct python_source *source, const struct python_code *code)
{
	const struct viewpoint viewpoint = {.user = code->user, .group = code->user ? PYTHON_UNKNOWN_USER : 0};
	AUTO_CLOSE int file = *code->path == '/' ? target_file_open(&viewpoint, code->path, SIZE_LIMIT) : -1;
	struct source_text text;
	struct stat status;

	*source = (struct python_source){0};
	if (file < 0 || fstat(file, &status))
		return;
	source->may_differ = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec * 1e-9 >
			     code->process_start + START_SLACK_SECONDS;
	source_text_init(&text, file, status.st_size);
	for (int number = 1; (size_t)number <= text.lines.count && number <= LINE_LIMIT; number++)
		*ARRAY_PUSH(source->lines) = source_text_line(&text, number);
	source_text_deinit(&text);
}

void python_source_deinit(struct python_source *source)
{
	ARRAY_FOR_EACH (line, source->lines)
		free(*line);
	free(source->lines.items);
	*source = (struct python_source){0};
}
