#include "report/command.h"

#include "model/merge.h"
#include "report/pipeline.h"
#include "report/snapshot.h"

struct proginf_style proginf_style_of(const struct settings *settings)
{
	return (struct proginf_style){
		.mode = settings->mode, .detail = settings->proginf != PROGINF_YES, .compat = settings->proginf_compat};
}

static struct profile *read_merged(char *const *paths, struct error *error)
{
	struct profile *merged = snapshot_read(*paths, error);

	while (merged && *++paths) {
		struct profile *next = snapshot_read(*paths, error);

		if (!next) {
			profile_destroy(merged);
			return NULL;
		}
		profile_merge(merged, next);
		profile_destroy(next);
		profile_note(merged, "merge", false,
			     "Several runs are merged as if side by side: times and counts add up, while elapsed time "
			     "and peaks are the largest of any run. The command and the machine are the first run's.");
	}
	return merged;
}

static bool print_text(const struct profile *profile, const struct settings *settings)
{
	AUTO_FREE char *text = settings->format == FORMAT_PIPELINE ? pipeline_text(profile)
								   : proginf_text(profile, proginf_style_of(settings));

	return fputs(text, stdout) != EOF && !fflush(stdout);
}

bool report_command(const struct settings *settings, struct error *error)
{
	struct profile *profile = read_merged(settings->operands, error);

	if (!profile)
		return false;
	bool printed =
		settings->format == FORMAT_JSON ? snapshot_write(stdout, profile) : print_text(profile, settings);
	if (!printed)
		fail(error, STATUS_FAILURE, "cannot write the report: %m; send it to a place with room for it");
	profile_destroy(profile);
	return printed;
}
