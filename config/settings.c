#include "config/settings.h"

#include "config/config_file.h"
#include "config/options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define OPERAND 1 /* getopt's code for a word that is no option */
#define FIRST_LONG_CODE 256
#define HOW_TO_START "use 'pftop -p PID' or 'pftop -- COMMAND'"

struct flag {
	enum option_id id;
	const char *value;
};

/* The command line is taken apart first, since it names the file, and applied last, since it beats the file. */
struct command_line {
	ARRAY(struct flag) flags;
	size_t operand_count;
	bool report, dashes;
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

static bool take_flag(struct command_line *line, int code, const char *word, struct error *error)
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
	return true;
}

static bool take_operand(struct settings *settings, struct command_line *line, char *word, struct error *error)
{
	bool numbers = *word && !word[strspn(word, "0123456789, ")];
	bool follows_pid = line->flags.count && line->flags.items[line->flags.count - 1].id == OPTION_PID;

	if (line->report)
		settings->operands[line->operand_count++] = word;
	else if (same_word(word, "report"))
		line->report = true;
	else if (numbers && follows_pid) /* as from -p $(pgrep name) */
		*ARRAY_PUSH(line->flags) = (struct flag){OPTION_PID, word};
	else if (numbers)
		return fail(error, STATUS_USAGE, "'%s' is not a pftop command; to attach, use 'pftop -p %s'", word,
			    word);
	else
		return fail(error, STATUS_USAGE, "'%s' is not a pftop command; to run it, use 'pftop -- %s'", word,
			    word);
	return true;
}

static bool take_apart(struct settings *settings, struct command_line *line, int argc, char **argv, struct error *error)
{
	struct getopt_tables tables = getopt_tables();
	int code, word = 1;

	optind = 0;
	for (; (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1; word = optind)
		if (!(code == OPERAND ? take_operand(settings, line, optarg, error)
				      : take_flag(line, code, argv[word], error)))
			return false;
	line->dashes = word < argc;
	while (++word < argc)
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

static bool choose_action(struct settings *settings, const struct command_line *line, struct error *error)
{
	bool attach = last_flag(line, OPTION_PID);

	if (line->report) {
		settings->action = ACTION_REPORT;
		return line->operand_count ||
		       fail(error, STATUS_USAGE, "no snapshot to report on; use 'pftop report FILE...'");
	}
	if (attach && line->operand_count)
		return fail(error, STATUS_USAGE, "both a pid and a command were given; " HOW_TO_START);
	if (!attach && !line->operand_count)
		return fail(error, STATUS_USAGE, "%s; " HOW_TO_START ", or see 'pftop --help'",
			    line->dashes ? "no command follows --" : "nothing to watch");
	settings->action = attach ? ACTION_ATTACH : ACTION_LAUNCH;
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

static bool apply_flags(struct settings *settings, const struct command_line *line, struct error *error)
{
	if (last_flag(line, OPTION_EVENT))
		forget_events(settings);
	ARRAY_FOR_EACH (flag, line->flags) {
		const struct option_info *option = option_info(flag->id);
		AUTO_FREE char *origin = string_format("--%s", option->flag);

		if (option->scope == FOR_MONITORING && line->report)
			return fail(error, STATUS_USAGE, "%s does not apply to 'pftop report'; %s", origin,
				    flag->id == OPTION_OUTPUT ? "redirect its output with > FILE" : "leave it out");
		if (option->scope == FOR_REPORT && !line->report)
			return fail(error, STATUS_USAGE, "%s applies only to 'pftop report'; save a run with -o FILE",
				    origin);
		if (!option_set(settings, option, flag->value, origin, error))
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
	       settle_reruns(settings, error);
}

bool settings_init(struct settings *settings, int argc, char **argv, struct error *error)
{
	struct command_line line = {0};

	*settings = (struct settings){.operands = allocate((argc + 1) * sizeof(char *))};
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
	*settings = (struct settings){0};
}
