#include "report/command.h"

#include "report/folded.h"
#include "report/pipeline.h"
#include "report/snapshot.h"
#include "report/snapshot_set.h"

struct proginf_style proginf_style_of(const struct settings *settings)
{
	return (struct proginf_style){
		.mode = settings->mode, .detail = settings->proginf != PROGINF_YES, .compat = settings->proginf_compat};
}

static bool print_text(const struct profile *profile, const struct settings *settings)
{
	AUTO_FREE char *text = settings->format == FORMAT_PIPELINE ? pipeline_text(profile)
			       : settings->format == FORMAT_FOLDED ? folded_text(profile)
								   : proginf_text(profile, proginf_style_of(settings));

	return fputs(text, stdout) != EOF && !fflush(stdout);
}

bool report_command(const struct settings *settings, struct error *error)
{
	struct profile *profile = snapshots_read_merged(settings->operands, error);

	if (!profile)
		return false;
	bool printed =
		settings->format == FORMAT_JSON ? snapshot_write(stdout, profile) : print_text(profile, settings);
	if (!printed)
		fail(error, STATUS_FAILURE, "cannot write the report: %m; send it to a place with room for it");
	profile_destroy(profile);
	return printed;
}
