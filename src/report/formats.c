#include "report/formats.h"

#include "report/csv.h"
#include "report/folded.h"
#include "report/ftrace/list.h"
#include "report/html/html.h"
#include "report/pprof/pprof.h"
#include "report/proginf/loops.h"
#include "report/proginf/pipeline.h"
#include "snapshot/snapshot.h"

#define LISTED_FOR_SEVERAL_FILES 10

struct proginf_style proginf_style_of(const struct settings *settings)
{
	return (struct proginf_style){.mode = settings->mode,
				      .detail = settings->proginf != PROGINF_YES,
				      .compat = settings->proginf_compat,
				      .full_names = settings->full_names};
}

/* As on NEC's machines, the list is in the mode of the run unless the user says otherwise. */
static struct ftrace_style ftrace_style_of(const struct settings *settings, const struct run *run)
{
	size_t usual = settings->operands[0] && settings->operands[1] ? LISTED_FOR_SEVERAL_FILES : SIZE_MAX;

	return (struct ftrace_style){.mode = settings->mode_chosen ? settings->mode : run->mode,
				     .functions = settings->listed ? (size_t)settings->listed : usual};
}

static bool write_text(FILE *stream, char *text)
{
	AUTO_FREE char *owned = text;

	return fputs(owned, stream) != EOF;
}

static bool write_page(FILE *stream, const struct profile *profile, const struct settings *settings)
{
	struct line_tables lines = line_tables_of(profile, settings->with_source);
	bool written = html_write(stream, profile, &lines, proginf_style_of(settings));

	line_tables_deinit(&lines);
	return written;
}

static bool write_pprof(FILE *stream, const struct profile *profile, const struct settings *settings)
{
	struct function_lines lines = function_lines_of(profile);
	bool written = pprof_write(stream, profile, &lines, settings->folded_time);

	function_lines_deinit(&lines);
	return written;
}

bool format_write(FILE *stream, const struct profile *profile, enum report_format format,
		  const struct settings *settings)
{
	switch (format) {
	case FORMAT_JSON:
		return snapshot_write(stream, profile);
	case FORMAT_CSV:
		return csv_write(stream, profile);
	case FORMAT_HTML:
		return write_page(stream, profile, settings);
	case FORMAT_PIPELINE:
		return write_text(stream, pipeline_text(profile, settings->full_names));
	case FORMAT_LOOPS:
		return write_text(stream, loops_text(profile, settings->full_names));
	case FORMAT_FOLDED:
		return write_text(stream, folded_text(profile, settings->folded_time));
	case FORMAT_PPROF:
		return write_pprof(stream, profile, settings);
	case FORMAT_FTRACE:
		ftrace_print(stream, profile, ftrace_style_of(settings, &profile->run));
		return !ferror(stream);
	default:
		return write_text(stream, proginf_text(profile, proginf_style_of(settings)));
	}
}
