#include "config/settings.h"

#include "config/config_file.h"
#include "config/options.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OPERAND 1 /* getopt's code for a word that is no option */
#define FIRST_LONG_CODE 256
#define HOW_TO_START "use 'pftop -p PID' or 'pftop -- COMMAND'"

struct command {
	const char *word, *usage;
	enum action action;
	unsigned scope;
	size_t least_files, most_files;
};

static const struct command commands[] = {
	{"report", "FILE...", ACTION_REPORT, FOR_REPORT, 1, SIZE_MAX},
	{"view", "FILE...", ACTION_VIEW, 0, 1, SIZE_MAX},
	{"diff", "OLD NEW", ACTION_DIFF, FOR_DIFF, 2, 2},
	{"ftrace", "-f FILE...", ACTION_FTRACE, FOR_FTRACE, 0, SIZE_MAX},
	{"doctor", NULL, ACTION_DOCTOR, FOR_DOCTOR, 0, 0},
};

struct flag {
	enum option_id id;
	const char *value;
};

/* The command line is taken apart first, since it names the file, and applied last, since it beats the file. */
struct command_line {
	ARRAY(struct flag) flags;
	size_t operand_count;
	const struct command *command; /* NULL when monitoring */
	bool dashes;
};

struct getopt_tables {
	char letters[2 * OPTION_COUNT + 3];
	struct option names[OPTION_COUNT + 1];
};

static struct getopt_tables getopt_tables(void)
{
	/* Operands come back in their place, and a missing argument as ':'. */
	struct getopt_tables tables = {.letters = "-:"};
	char *letter = strchr(tables.letters, '\0');
	struct option *name = tables.names;

	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const struct option_info *option = option_info(id);

		if (option->flag)
			*name++ = (struct option){option->flag, option->argument ? required_argument : no_argument,
						  NULL, FIRST_LONG_CODE + (int)id};
		if (option->letter)
			*letter++ = option->letter;
		if (option->letter && option->argument)
			*letter++ = ':';
	}
	return tables;
}

static enum option_id option_of_code(int code)
{
	enum option_id id = 0;

	while (id < OPTION_COUNT && code != FIRST_LONG_CODE + (int)id && (!code || code != option_info(id)->letter))
		id++;
	return id;
}

static bool take_flag(struct settings *settings, struct command_line *line, int code, const char *word,
		      struct error *error)
{
	enum option_id id = option_of_code(code == ':' || code == '?' ? optopt : code);
	bool is_long = word[1] == '-';
	int length = (int)strcspn(word, "=");

	if (id == OPTION_COUNT && !is_long)
		return fail(error, STATUS_USAGE, "unknown option -%c; see 'pftop --help'", optopt);
	/* An abbreviation would stop working as soon as another option began the same way. */
	if (id == OPTION_COUNT || (is_long && length != 2 + (int)strlen(option_info(id)->flag)))
		return fail(error, STATUS_USAGE, "unknown option %.*s; see 'pftop --help'", length, word);
	const struct option_info *option = option_info(id);
	if (code == '?')
		return fail(error, STATUS_USAGE, "--%s takes no value; leave out '%s'", option->flag, word + length);
	if (code == ':' || (option->argument && !strcmp(optarg, "--")))
		return fail(error, STATUS_USAGE, "--%s needs a value; write --%s %s", option->flag, option->flag,
			    option->argument);
	*ARRAY_PUSH(line->flags) = (struct flag){id, option->argument ? optarg : option->implied};
	if (id == OPTION_FILE)
		settings->operands[line->operand_count++] = optarg;
	return true;
}

static const struct command *command_named(const char *word)
{
	for (const struct command *command = commands; command < commands + COUNT_OF(commands); command++)
		if (same_word(word, command->word))
			return command;
	return NULL;
}

/* One letter wrong, missing or extra, or two swapped. */
static bool one_slip_apart(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	if (!*a || !*b)
		return strlen(a) + strlen(b) == 1;
	return !strcmp(a + 1, b + 1) || !strcmp(a + 1, b) || !strcmp(a, b + 1) ||
	       (a[0] == b[1] && a[1] == b[0] && !strcmp(a + 2, b + 2));
}

static const char *command_resembling(const char *word)
{
	for (const struct command *command = commands; command < commands + COUNT_OF(commands); command++)
		if (one_slip_apart(word, command->word))
			return command->word;
	return NULL;
}

static bool is_numbers(const char *word)
{
	return *word && !word[strspn(word, "0123456789, ")];
}

static bool names_a_program(const struct command_line *line, const char *word)
{
	return !line->command && !command_named(word) && !is_numbers(word);
}

static bool take_operand(struct settings *settings, struct command_line *line, char *word, struct error *error)
{
	bool follows_pid = line->flags.count && line->flags.items[line->flags.count - 1].id == OPTION_PID;

	if (line->command)
		settings->operands[line->operand_count++] = word;
	else if (command_named(word))
		line->command = command_named(word);
	else if (follows_pid) /* as from -p $(pgrep name) */
		*ARRAY_PUSH(line->flags) = (struct flag){OPTION_PID, word};
	else
		return fail(error, STATUS_USAGE, "'%s' is not a pftop command; to attach, use 'pftop -p %s'", word,
			    word);
	return true;
}

/* NEC's ftrace command writes these with one dash. */
static void respell_ftrace_flag(const struct command_line *line, char **word)
{
	if (!*word || !line->command ||
	    (line->command->action != ACTION_FTRACE && line->command->action != ACTION_REPORT))
		return;
	if (!strcmp(*word, "-all"))
		*word = "--all";
	else if (!strcmp(*word, "-num"))
		*word = "--num";
}

static bool take_apart(struct settings *settings, struct command_line *line, int argc, char **argv, struct error *error)
{
	struct getopt_tables tables = getopt_tables();
	int code, word = 1;

	optind = 0;
	for (; (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1; word = optind) {
		if (code == OPERAND && names_a_program(line, optarg)) {
			settings->resembled = command_resembling(optarg);
			break;
		}
		if (!(code == OPERAND ? take_operand(settings, line, optarg, error)
				      : take_flag(settings, line, code, argv[word], error)))
			return false;
		respell_ftrace_flag(line, &argv[optind]);
	}
	line->dashes = code == -1 && word < argc;
	for (word += line->dashes; word < argc; word++)
		settings->operands[line->operand_count++] = argv[word];
	return true;
}

static const struct flag *last_flag(const struct command_line *line, enum option_id id)
{
	const struct flag *last = NULL;

	ARRAY_FOR_EACH (flag, line->flags)
		if (flag->id == id)
			last = flag;
	return last;
}

static bool check_file_count(const struct command *command, size_t count, struct error *error)
{
	if (count >= command->least_files && count <= command->most_files)
		return true;
	if (!command->usage)
		return fail(error, STATUS_USAGE, "'pftop %s' takes no arguments; leave them out", command->word);
	return fail(error, STATUS_USAGE, "%s given; use 'pftop %s %s'",
		    !count			   ? "no snapshot was"
		    : count < command->least_files ? "only one snapshot was"
						   : "too many snapshots were",
		    command->word, command->usage);
}

static bool choose_action(struct settings *settings, const struct command_line *line, struct error *error)
{
	bool processes = settings->pids.count || settings->process_name, attach = processes || settings->cgroup;

	if (line->command) {
		settings->action = line->command->action;
		return check_file_count(line->command, line->operand_count, error);
	}
	if (processes && settings->cgroup)
		return fail(error, STATUS_USAGE, "both a pid and a cgroup were given; leave one of them out");
	if (attach && line->operand_count)
		return fail(error, STATUS_USAGE, "both a %s and a command were given; " HOW_TO_START,
			    settings->cgroup ? "cgroup" : "pid");
	if (!attach && !line->operand_count && (line->dashes || settings->batch))
		return fail(error, STATUS_USAGE, "%s; " HOW_TO_START ", or see 'pftop --help'",
			    line->dashes ? "no command follows --" : "nothing to watch");
	settings->action = line->operand_count		       ? ACTION_LAUNCH
			   : attach && !settings->process_name ? ACTION_ATTACH
							       : ACTION_PICK;
	return true;
}

static bool apply_defaults(struct settings *settings, struct error *error)
{
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const struct option_info *option = option_info(id);

		if (option->initial && !option_set(settings, option, option->initial, option->key, error))
			return false;
	}
	return true;
}

static bool apply_environment(struct settings *settings, struct error *error)
{
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const struct option_info *option = option_info(id);
		const char *value = option->variable ? getenv(option->variable) : NULL;

		if (value && *value &&
		    !option_set(settings, option, option->variable_implies ? option->implied : value, option->variable,
				error))
			return false;
	}
	return true;
}

static bool check_scope(const struct command_line *line, enum option_id id, struct error *error)
{
	const struct option_info *option = option_info(id);
	const struct command *owner = commands;

	if (!option->scope || option->scope & (line->command ? line->command->scope : FOR_MONITORING))
		return true;
	if (line->command)
		return fail(error, STATUS_USAGE, "--%s does not apply to 'pftop %s'; %s", option->flag,
			    line->command->word,
			    id == OPTION_OUTPUT ? "redirect its output with > FILE" : "leave it out");
	while (!(owner->scope & option->scope))
		owner++;
	return fail(error, STATUS_USAGE, "--%s applies only to 'pftop %s'; save a run with -o FILE", option->flag,
		    owner->word);
}

static bool apply_flags(struct settings *settings, const struct command_line *line, struct error *error)
{
	if (last_flag(line, OPTION_EVENT))
		forget_events(settings);
	/* The file's output is where runs are saved, which a report must not overwrite. */
	if (line->command) {
		free(settings->output);
		settings->output = NULL;
	}
	settings->format_flag = last_flag(line, OPTION_FORMAT);
	ARRAY_FOR_EACH (flag, line->flags) {
		const struct option_info *option = option_info(flag->id);
		AUTO_FREE char *origin = string_format("--%s", option->flag);

		if (!check_scope(line, flag->id, error) || !option_set(settings, option, flag->value, origin, error))
			return false;
	}
	return true;
}

/* A ban on pausing the target holds wherever it was written. */
static bool settle_replay(struct settings *settings, const struct command_line *line, struct error *error)
{
	if (settings->replay || settings->source != COUNTS_REPLAY)
		return true;
	if (last_flag(line, OPTION_SOURCE))
		return fail(error, STATUS_USAGE, "--source replay contradicts %s; drop one of them",
			    last_flag(line, OPTION_REPLAY) ? "--no-replay"
							   : "VE_PROGINF_USE_SIGNAL=NO or the file's 'replay = no'");
	settings->source = COUNTS_AUTO;
	return true;
}

/* Both need whole runs of a command. */
static bool settle_reruns(struct settings *settings, struct error *error)
{
	const char *flag = settings->exact ? "--exact" : "--repeat";

	if (settings->repeat == 1 && !settings->exact)
		return true;
	if (settings->action != ACTION_LAUNCH)
		return fail(error, STATUS_USAGE, "%s cannot start a running process again; use 'pftop %s%s -- COMMAND'",
			    flag, flag, settings->exact ? "" : " N");
	if (settings->duration > 0)
		return fail(error, STATUS_USAGE, "%s needs whole runs, but a duration is set; use -t 0", flag);
	settings->batch |= settings->repeat > 1;
	return true;
}

static bool settle_folded_time(struct settings *settings, struct error *error)
{
	static const enum quantity times[] = {Q_CPU_TIME, Q_BLOCKED_TIME, Q_SYSTEM_TIME};

	settings->folded_time = Q_CPU_TIME;
	if (settings->action != ACTION_REPORT || !settings->metric)
		return true;
	for (size_t i = 0; i < COUNT_OF(times); i++)
		if (!strcasecmp(settings->metric, quantity_info(times[i])->key)) {
			settings->folded_time = times[i];
			return true;
		}
	return fail(error, STATUS_USAGE, "--metric: stacks have no '%s'; use cpu_time, blocked_time or system_time",
		    settings->metric);
}

static bool same_name(const char *a, const char *b)
{
	return a && b && !strcmp(a, b);
}

static bool check_debug_file(const struct settings *settings, struct error *error)
{
	return !(same_name(settings->debug, settings->output) || same_name(settings->debug, settings->stream)) ||
	       fail(error, STATUS_USAGE, "--debug: %s is to hold the figures; give the log a file of its own",
		    settings->debug);
}

static bool apply_all(struct settings *settings, const struct command_line *line, struct error *error)
{
	const struct flag *config = last_flag(line, OPTION_CONFIG);

	/* These two must work even when the file is broken. */
	if (last_flag(line, OPTION_HELP) || last_flag(line, OPTION_VERSION)) {
		settings->action = last_flag(line, OPTION_HELP) ? ACTION_HELP : ACTION_VERSION;
		return true;
	}
	return config_file_apply(settings, config ? config->value : NULL, error) &&
	       apply_environment(settings, error) && apply_flags(settings, line, error) &&
	       settle_replay(settings, line, error) && choose_action(settings, line, error) &&
	       settle_reruns(settings, error) && settle_folded_time(settings, error) &&
	       check_debug_file(settings, error);
}

bool settings_init(struct settings *settings, int argc, char **argv, struct error *error)
{
	struct command_line line = {0};

	*settings = (struct settings){
		.words = argv, .operands = allocate((argc + 1) * sizeof(char *)), .fail_above = NAN, .fail_below = NAN};
	bool valid = apply_defaults(settings, error) && take_apart(settings, &line, argc, argv, error) &&
		     apply_all(settings, &line, error);
	free(line.flags.items);
	return valid;
}

void settings_deinit(struct settings *settings)
{
	free(settings->pids.items);
	forget_events(settings);
	free(settings->events.items);
	free(settings->operands);
	free(settings->output);
	free(settings->process_name);
	free(settings->cgroup);
	free(settings->stream);
	free(settings->debug);
	free(settings->metric);
	free(settings->function);
	*settings = (struct settings){0};
}
