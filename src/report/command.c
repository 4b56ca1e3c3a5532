#include "report/command.h"

#include "report/csv.h"
#include "report/folded.h"
#include "report/ftrace/list.h"
#include "report/html/html.h"
#include "report/pipeline.h"
#include "report/snapshot.h"
#include "report/snapshot_set.h"

#define LISTED_FOR_SEVERAL_FILES 10

struct proginf_style proginf_style_of(const struct settings *settings)
{
	return (struct proginf_style){
		.mode = settings->mode, .detail = settings->proginf != PROGINF_YES, .compat = settings->proginf_compat};
}

static size_t functions_to_list(const struct settings *settings)
{
	if (settings->listed)
		return settings->listed;
	return settings->operands[0] && settings->operands[1] ? LISTED_FOR_SEVERAL_FILES : SIZE_MAX;
}

static bool print_text(char *text)
{
	AUTO_FREE char *owned = text;

	return fputs(owned, stdout) != EOF;
}

static bool print(const struct profile *profile, const struct settings *settings)
{
	switch (settings->action == ACTION_FTRACE ? FORMAT_FTRACE : settings->format) {
	case FORMAT_JSON:
		return snapshot_write(stdout, profile);
	case FORMAT_CSV:
		return csv_write(stdout, profile);
	case FORMAT_HTML:
		return html_write(stdout, profile, proginf_style_of(settings));
	case FORMAT_PIPELINE:
		return print_text(pipeline_text(profile));
	case FORMAT_FOLDED:
		return print_text(folded_text(profile));
	case FORMAT_FTRACE:
		ftrace_print(stdout, profile, (struct ftrace_style){settings->mode, functions_to_list(settings)});
		return true;
	default:
		return print_text(proginf_text(profile, proginf_style_of(settings)));
	}
}

bool report_command(const struct settings *settings, struct error *error)
{
	static char *const usual_file[] = {"ftrace.out", NULL};
	struct profile *profile = snapshots_read_merged(*settings->operands ? settings->operands : usual_file, error);

	if (!profile)
		return false;
	bool printed = print(profile, settings) && !fflush(stdout) && !ferror(stdout);
	if (!printed)
		fail(error, STATUS_FAILURE, "cannot write the report: %m; send it to a place with room for it");
	profile_destroy(profile);
	return printed;
}
