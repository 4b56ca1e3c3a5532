/* What the user asked for. Flags beat the environment, which beats the file. */
#pragma once

#include "base/error.h"
#include "model/metrics/metric.h"

enum action {
	ACTION_ATTACH,
	ACTION_LAUNCH,
	ACTION_REPORT,
	ACTION_HELP,
	ACTION_VERSION,
	ACTION_PICK,
	ACTION_VIEW,
	ACTION_DIFF,
	ACTION_FTRACE,
	ACTION_DOCTOR
};
enum proginf_level { PROGINF_NO, PROGINF_YES, PROGINF_DETAIL };
enum count_source { COUNTS_AUTO, COUNTS_COUNTERS, COUNTS_REPLAY };
enum report_format {
	FORMAT_PROGINF,
	FORMAT_JSON,
	FORMAT_PIPELINE,
	FORMAT_FTRACE,
	FORMAT_CSV,
	FORMAT_LOOPS,
	FORMAT_FOLDED,
	FORMAT_HTML,
	FORMAT_PPROF
};

struct settings {
	ARRAY(pid_t) pids;	       /* ACTION_ATTACH; no two alike */
	char *process_name;	       /* ACTION_PICK: what -p gave in place of a pid, or NULL */
	char *cgroup;		       /* ACTION_ATTACH, in place of pids */
	ARRAY(char *) events;	       /* -e, as typed and in order; no two alike */
	char **operands;	       /* the command or the snapshot files: words of argv, ending in NULL */
	const char *resembled;	       /* the pftop command that a first word without -- is one slip away from */
	char **words;		       /* all of argv */
	char *output;		       /* NULL for none; %p and %r not yet expanded */
	char *stream;		       /* NULL for none */
	char *debug;		       /* likewise */
	char *metric, *function;       /* what 'diff' gates; NULL for CPU time and the total */
	double fail_above, fail_below; /* percentages; NAN for no gate */
	int listed;		       /* functions in the FTRACE list; 0 for its default */
	double duration;	       /* 0 for no limit */
	double delay;
	double frequency;
	double budget_percent;
	int repeat; /* how many times the command is run and measured */
	enum action action;
	enum mode mode;
	enum proginf_level proginf;
	enum count_source source;
	enum report_format format;
	enum quantity folded_time;	    /* by --metric */
	bool mode_chosen, frequency_chosen; /* rather than the default */
	bool format_flag;		    /* --format was given, and so beats the ending of a name */
	bool batch;
	bool exact;
	bool roofline;
	bool proginf_compat;
	bool replay;
	bool color;
	bool full_names;
	bool with_source;
	bool companion;		   /* libftrace started this pftop */
	bool expendable;	   /* another process of pftop reports if this one is killed */
	bool trial;		   /* the target is pftop doctor's own child */
	int ancestral_helper;	   /* a socket to replay's helper, if that waits above the command; else 0 */
	const char *why_no_replay; /* if it was not the user who turned it off */
};

/* Reads the file, the environment and the command line. Call settings_deinit() whether or not it succeeds. */
bool settings_init(struct settings *settings, int argc, char **argv, struct error *error);
void settings_deinit(struct settings *settings);
void settings_add_pid(struct settings *settings, pid_t pid);
void settings_print_usage(FILE *stream);
