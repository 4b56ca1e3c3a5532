#include "report/output.h"

#include "base/save.h"
#include "config/rank_identity.h"
#include "report/formats.h"
#include "snapshot/snapshot.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

char *output_expand(const char *pattern, pid_t pid)
{
	struct text_buffer path;
	FILE *stream = text_buffer_open(&path);

	for (const char *at = pattern; *at; at++) {
		int code = *at == '%' && at[1] && strchr("pr%", at[1]) ? *++at : 0;

		if (code == 'p' || code == 'r')
			fprintf(stream, "%d", code == 'p' ? pid : identity_of_self().id.number);
		else
			fputc(*at, stream);
	}
	return text_buffer_close(&path);
}

bool output_has_code(const char *pattern, char code)
{
	for (const char *at = pattern; at && (at = strchr(at, '%')) && *++at; at++)
		if (*at == code)
			return true;
	return false;
}

enum report_format output_format(const char *name, const struct settings *settings)
{
	const char *dot = strrchr(name, '.') ?: "";

	if (settings->format_flag)
		return settings->format;
	if (!strcasecmp(dot, ".csv"))
		return FORMAT_CSV;
	if (!strcasecmp(dot, ".html"))
		return FORMAT_HTML;
	if (!strcasecmp(dot, ".txt"))
		return FORMAT_PROGINF;
	if (settings->action != ACTION_REPORT || !strcasecmp(dot, ".json"))
		return FORMAT_JSON;
	if (!strcasecmp(dot, ".pprof") || !fnmatch("*.pb.gz", name, FNM_CASEFOLD))
		return FORMAT_PPROF;
	return !strcasecmp(dot, ".folded") ? FORMAT_FOLDED : settings->format;
}

static const char *remedy_for(int error_number)
{
	switch (error_number) {
	case ENOENT:
		return "create its directory first";
	case EISDIR:
		return "name a file inside it";
	case ENOSPC:
	case EDQUOT:
		return "free some space or use another disk";
	case EFBIG:
		return "raise 'ulimit -f'";
	case ENXIO:
	case EPIPE:
		return "keep a reader on it";
	default:
		return "choose a place that you can write to";
	}
}

bool output_cannot_write(const char *path, struct error *error)
{
	if (errno == EXDEV)
		return fail(error, STATUS_FAILURE,
			    "cannot write %s: another user's link or FIFO is in the way; give the real path, or "
			    "another name",
			    path);
	return fail(error, STATUS_FAILURE, "cannot write %s: %m; %s", path, remedy_for(errno));
}

struct output {
	const struct profile *profile;
	enum report_format format;
	const struct settings *settings;
};

static bool write_output(FILE *stream, const void *context)
{
	const struct output *output = context;

	return format_write(stream, output->profile, output->format, output->settings);
}

/* Rank 1 speaks for all. A name with its number in it may have got that from a script. */
void output_warn_if_ranks_share(const char *pattern)
{
	struct identity own = identity_of_self();
	AUTO_FREE char *path = output_expand(pattern, 0);
	AUTO_FREE char *text = string_format(
		"If other ranks write %s too, only the last one's figures stay; put %%r in the name.", pattern);

	if (own.id.number == 1 && !own.interactive && strcmp(path, "-") != 0 && !output_has_code(pattern, 'p') &&
	    !strchr(path, '1'))
		warning_print(text);
}

bool output_check(const char *pattern, struct error *error)
{
	AUTO_FREE char *path = output_expand(pattern, getpid());

	return save_check(path) || output_cannot_write(pattern, error);
}

bool output_write(const char *pattern, const struct profile *profile, const struct settings *settings,
		  struct error *error)
{
	AUTO_FREE char *path = output_expand(pattern, profile->run.pid);
	const struct output output = {profile, output_format(path, settings), settings};

	return save(path, (struct content){write_output, &output}) || output_cannot_write(path, error);
}

bool output_write_keeping_previous(const char *path, const struct profile *profile, struct error *error)
{
	return save_keeping_previous(path, snapshot_content(profile)) || output_cannot_write(path, error);
}

char *output_write_new_snapshot(const struct profile *profile, struct error *error)
{
	char stamp[32];
	struct tm now;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &now));
	for (int attempt = 1;; attempt++) {
		AUTO_FREE char *suffix = attempt > 1 ? string_format("-%d", attempt) : string_copy("");
		AUTO_FREE char *name = string_format("pftop-%d-%s%s.json", profile->run.pid, stamp, suffix);

		if (save_new(name, snapshot_content(profile)))
			return string_copy(name);
		if (errno != EEXIST) {
			fail(error, STATUS_FAILURE,
			     "cannot write %s: %m; start pftop in a directory with room to write", name);
			return NULL;
		}
	}
}
