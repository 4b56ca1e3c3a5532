#include "commands/report.h"

#include "inspect/hot_lines.h"
#include "report/formats.h"
#include "report/output.h"
#include "snapshot/merge.h"

#include <sys/stat.h>
#include <unistd.h>

static bool check_spares_snapshots(const struct settings *settings, pid_t pid, struct error *error)
{
	AUTO_FREE char *path = output_expand(settings->output, pid);
	struct stat output, input;

	if (stat(path, &output) || !S_ISREG(output.st_mode))
		return true;
	for (char *const *name = settings->operands; *name; name++)
		if (!stat(*name, &input) && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
			return fail(error, STATUS_USAGE,
				    "%s is a snapshot that is being read; give the report another name", path);
	return true;
}

static bool deliver(const struct profile *profile, enum report_format format, const struct settings *settings,
		    struct error *error)
{
	if (settings->output)
		return check_spares_snapshots(settings, profile->run.pid, error) &&
		       output_write(settings->output, profile, settings, error);
	return (format_write(stdout, profile, format, settings) && !fflush(stdout)) ||
	       fail(error, STATUS_FAILURE, "cannot write the report: %m; send it to a place with room for it");
}

bool report_command(const struct settings *settings, struct error *error)
{
	static char *const usual_file[] = {"ftrace.out", NULL};
	enum report_format format =
		settings->action == ACTION_FTRACE ? FORMAT_FTRACE : output_format(settings->output ?: "", settings);

	if (settings->metric && format != FORMAT_FOLDED && format != FORMAT_PPROF)
		return fail(error, STATUS_USAGE, "--metric chooses the time in stacks; add --format folded or pprof");
	if (format == FORMAT_PPROF && !settings->output && isatty(STDOUT_FILENO))
		return fail(error, STATUS_USAGE, "pprof's format is no text; write it to a file with -o FILE");
	struct profile *profile = snapshots_read_merged(*settings->operands ? settings->operands : usual_file, error);
	if (!profile)
		return false;
	if (format == FORMAT_PROGINF || format == FORMAT_LOOPS || format == FORMAT_CSV || format == FORMAT_HTML ||
	    format == FORMAT_JSON)
		hot_lines_complete(profile);
	bool delivered = deliver(profile, format, settings, error);
	profile_destroy(profile);
	return delivered;
}
