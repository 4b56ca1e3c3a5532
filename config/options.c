#include "config/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(name) offsetof(struct settings, name)
#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define PID_LIMIT 4194304 /* the kernel's PID_MAX_LIMIT */

_Static_assert(sizeof(enum mode) == sizeof(int), "keywords are stored through an int pointer");

/* clang-format off */
static const struct keyword yes_or_no[] = {
	{"yes", true, false}, {"no", false, false}, {"true", true, true}, {"false", false, true},
	{"on", true, true}, {"off", false, true}, {"1", true, true}, {"0", false, true}, {0}};
static const struct keyword modes[] = {
	{"op", MODE_OP, false}, {"mem", MODE_MEM, false}, {"pipeline", MODE_PIPELINE, false},
	{"vector-op", MODE_OP, true}, {"vector-mem", MODE_MEM, true}, {0}};
static const struct keyword levels[] = {
	{"detail", PROGINF_DETAIL, false}, {"yes", PROGINF_YES, false}, {"no", PROGINF_NO, false}, {0}};
static const struct keyword sources[] = {
	{"auto", COUNTS_AUTO, false}, {"counters", COUNTS_COUNTERS, false}, {"replay", COUNTS_REPLAY, false}, {0}};
static const struct keyword formats[] = {
	{"proginf", FORMAT_PROGINF, false}, {"pipeline", FORMAT_PIPELINE, false}, {"json", FORMAT_JSON, false}, {0}};

static const struct option_info options[OPTION_COUNT] = {
	[OPTION_PID] = {
		.flag = "pid", .letter = 'p', .argument = "PID,...", .scope = FOR_MONITORING, .kind = KIND_PIDS,
		.help = "attach to these processes and their descendants"},
	[OPTION_BATCH] = {
		.flag = "batch", .letter = 'b', .implied = "yes", .key = "batch", .initial = "no",
		.kind = KIND_SWITCH, .field = FIELD(batch), .keywords = yes_or_no,
		.help = "no screen, only the final report"},
	[OPTION_DURATION] = {
		.flag = "duration", .letter = 't', .argument = "SEC", .key = "duration", .initial = "0",
		.scope = FOR_MONITORING, .kind = KIND_NUMBER, .field = FIELD(duration), .most = 31536000, .unit = "s",
		.help = "detach after this long; 0 is no limit"},
	[OPTION_DELAY] = {
		.flag = "delay", .letter = 'd', .argument = "SEC", .key = "delay", .initial = "1",
		.scope = FOR_MONITORING, .kind = KIND_NUMBER, .field = FIELD(delay), .least = 0.05, .most = 3600,
		.unit = "s", .help = "refresh interval"},
	[OPTION_FREQUENCY] = {
		.flag = "freq", .letter = 'F', .argument = "HZ", .key = "freq", .initial = "499",
		.scope = FOR_MONITORING, .kind = KIND_NUMBER, .field = FIELD(frequency), .least = 1, .most = 20000,
		.unit = "Hz", .help = "samples per second of a thread's CPU time"},
	[OPTION_MODE] = {
		.flag = "mode", .letter = 'm', .argument = "MODE", .variable = "VE_PERF_MODE", .key = "mode",
		.initial = "op", .kind = KIND_KEYWORD, .field = FIELD(mode), .keywords = modes,
		.help = "which columns and report lines to show"},
	[OPTION_EVENT] = {
		.flag = "event", .letter = 'e', .argument = "NAME", .key = "event", .scope = FOR_MONITORING,
		.kind = KIND_EVENTS, .help = "add a column for any libpfm4 event; repeatable"},
	[OPTION_PROGINF] = {
		.flag = "proginf", .argument = "LEVEL", .variable = "VE_PROGINF", .key = "proginf", .initial = "detail",
		.kind = KIND_KEYWORD, .field = FIELD(proginf), .keywords = levels,
		.help = "how much of the final report to print"},
	[OPTION_PROGINF_COMPAT] = {
		.variable = "VE_PROGINF_COMPAT", .key = "proginf_compat", .initial = "no",
		.kind = KIND_SWITCH, .field = FIELD(proginf_compat), .keywords = yes_or_no,
		.help = "1 drops the report's Non Swappable line"},
	[OPTION_OUTPUT] = {
		.flag = "output", .letter = 'o', .argument = "FILE", .key = "output",
		.scope = FOR_MONITORING, .kind = KIND_PATH, .field = FIELD(output),
		.help = "also save a snapshot, or the report if FILE is *.txt"},
	[OPTION_REPLAY] = {
		.flag = "no-replay", .implied = "no", .variable = "VE_PROGINF_USE_SIGNAL", .key = "replay",
		.initial = "yes", .scope = FOR_MONITORING, .kind = KIND_SWITCH, .field = FIELD(replay),
		.keywords = yes_or_no, .help = "never pause or signal the target"},
	[OPTION_BUDGET] = {
		.flag = "budget", .argument = "PCT", .key = "budget", .initial = "5",
		.scope = FOR_MONITORING, .kind = KIND_NUMBER, .field = FIELD(budget_percent), .least = 0.1, .most = 100,
		.unit = "%", .help = "most CPU that replay may use, in % of one core"},
	[OPTION_SOURCE] = {
		.flag = "source", .argument = "SOURCE", .key = "source", .initial = "auto",
		.scope = FOR_MONITORING, .kind = KIND_KEYWORD, .field = FIELD(source), .keywords = sources,
		.help = "where instruction counts come from"},
	[OPTION_REPEAT] = {
		.flag = "repeat", .argument = "N", .initial = "1", .scope = FOR_MONITORING, .kind = KIND_COUNT,
		.field = FIELD(repeat), .least = 1, .most = REPEAT_LIMIT, .unit = "runs",
		.help = "run the command N times; report the mean and spread"},
	[OPTION_EXACT] = {
		.flag = "exact", .implied = "yes", .scope = FOR_MONITORING, .kind = KIND_SWITCH, .field = FIELD(exact),
		.keywords = yes_or_no, .help = "run the command again under Valgrind for exact counts"},
	[OPTION_FORMAT] = {
		.flag = "format", .argument = "FORMAT", .key = "format", .initial = "proginf",
		.scope = FOR_REPORT, .kind = KIND_KEYWORD, .field = FIELD(format), .keywords = formats,
		.help = "what 'pftop report' prints"},
	[OPTION_COLOR] = {
		.flag = "no-color", .implied = "no", .variable = "NO_COLOR", .variable_implies = true, .key = "color",
		.initial = "yes", .kind = KIND_SWITCH, .field = FIELD(color), .keywords = yes_or_no,
		.help = "draw the screen without colours"},
	[OPTION_CONFIG] = {
		.flag = "config", .argument = "FILE", .kind = KIND_COMMAND_LINE,
		.help = "read this instead of ~/.config/pftop/pftop.conf"},
	[OPTION_HELP] = {.flag = "help", .letter = 'h', .kind = KIND_COMMAND_LINE, .help = "print this help"},
	[OPTION_VERSION] = {.flag = "version", .letter = 'V', .kind = KIND_COMMAND_LINE, .help = "print the version"},
};
/* clang-format on */

const struct option_info *option_info(enum option_id id)
{
	return &options[id];
}

static int folded(char letter)
{
	if (letter >= 'A' && letter <= 'Z')
		return letter - 'A' + 'a';
	return letter == '_' ? '-' : letter;
}

bool same_word(const char *a, const char *b)
{
	for (; *a && folded(*a) == folded(*b); a++)
		b++;
	return !*a && !*b;
}

bool check_ascii(const char *text, const char *origin, struct error *error)
{
	for (; *text; text++)
		if (!isascii((unsigned char)*text))
			return fail(error, STATUS_USAGE,
				    "%s has a non-ASCII character, such as a pasted space or quote; type it again",
				    origin);
	return true;
}

/* The values that an option takes, as "op, mem or pipeline" or "1 to 20000". */
static char *accepted_values(const struct option_info *option)
{
	if (!option->keywords)
		return string_format("%.10g to %.10g", option->least, option->most);
	char *list = string_copy(option->keywords->word);
	for (const struct keyword *next = option->keywords + 1; next->word && !next->alias; next++) {
		AUTO_FREE char *shorter = list;

		list = string_format("%s%s%s", shorter, next[1].word && !next[1].alias ? ", " : " or ", next->word);
	}
	return list;
}

static bool set_keyword(void *field, const struct option_info *option, const char *text, const char *origin,
			struct error *error)
{
	for (const struct keyword *keyword = option->keywords; keyword->word; keyword++) {
		if (!same_word(keyword->word, text))
			continue;
		if (option->kind == KIND_SWITCH)
			*(bool *)field = keyword->meaning;
		else
			*(int *)field = keyword->meaning;
		return true;
	}
	AUTO_FREE char *choices = accepted_values(option);
	return fail(error, STATUS_USAGE, "%s: '%.60s' is not a choice; use %s", origin, text, choices);
}

static bool set_number(double *field, const struct option_info *option, const char *text, const char *origin,
		       struct error *error)
{
	AUTO_FREE char *range = accepted_values(option);
	char *end;
	double number = strtod(text, &end);
	bool decimal = end > text && end <= text + strspn(text, DIGITS "+-.eE");

	if (*end == ',' && end[1] && strchr(DIGITS, end[1]))
		return fail(error, STATUS_USAGE, "%s: '%.60s' has a comma; write numbers like 0.5 or 1000", origin,
			    text);
	end += strspn(end, SPACES);
	if (!decimal || (*end && !same_word(end, option->unit)))
		return fail(error, STATUS_USAGE, "%s: '%.60s' is not a plain number; give one from %s (%s)", origin,
			    text, range, option->unit);
	if (number < option->least || number > option->most)
		return fail(error, STATUS_USAGE, "%s: %.60s is out of range; give a number from %s (%s)", origin, text,
			    range, option->unit);
	*field = number;
	return true;
}

static bool set_count(int *field, const struct option_info *option, const char *text, const char *origin,
		      struct error *error)
{
	double number = 0;

	if (!set_number(&number, option, text, origin, error))
		return false;
	*field = (int)number;
	return *field == number ||
	       fail(error, STATUS_USAGE, "%s: %.60s has a fraction; give a whole number", origin, text);
}

static void add_pid(struct settings *settings, pid_t pid)
{
	ARRAY_FOR_EACH (known, settings->pids)
		if (*known == pid)
			return;
	*ARRAY_PUSH(settings->pids) = pid;
}

static bool add_pids(struct settings *settings, const char *text, const char *origin, struct error *error)
{
	AUTO_FREE char *list = string_copy(text);
	char *rest, *word = strtok_r(list, "," SPACES, &rest);

	if (!word && !settings->pids.count)
		return fail(error, STATUS_USAGE, "%s: the list is empty; give a process id, as in -p 1234", origin);
	for (; word; word = strtok_r(NULL, "," SPACES, &rest)) {
		long pid = word[strspn(word, DIGITS)] ? 0 : strtol(word, NULL, 10);

		if (pid < 1 || pid > PID_LIMIT)
			return fail(error, STATUS_USAGE,
				    "%s: '%.60s' is not a process id; give a number from 1 to %d, which pgrep can find",
				    origin, word, PID_LIMIT);
		add_pid(settings, (pid_t)pid);
	}
	return true;
}

static void add_event(struct settings *settings, const char *start, size_t length)
{
	ARRAY_FOR_EACH (known, settings->events)
		if (strlen(*known) == length && !strncasecmp(*known, start, length))
			return;
	*ARRAY_PUSH(settings->events) = string_format("%.*s", (int)length, start);
}

/* As in perf, a comma between slashes belongs to its name. */
static size_t event_name_length(const char *text)
{
	size_t length = 0;

	for (bool inside = false; text[length] && (inside || !strchr("," SPACES, text[length])); length++)
		inside ^= text[length] == '/';
	return length;
}

static bool add_events(struct settings *settings, const char *text, const char *origin, struct error *error)
{
	if (!text[strspn(text, "," SPACES)])
		return fail(error, STATUS_USAGE, "%s: the list is empty; name an event, as in -e branch-misses",
			    origin);
	while (*(text += strspn(text, "," SPACES))) {
		size_t length = event_name_length(text);

		add_event(settings, text, length);
		text += length;
	}
	return true;
}

void forget_events(struct settings *settings)
{
	while (settings->events.count)
		free(settings->events.items[--settings->events.count]);
}

static bool set_path(char **field, const char *text, const char *origin, struct error *error)
{
	if (!*text)
		return fail(error, STATUS_USAGE, "%s: the name is empty; give a file name", origin);
	free(*field);
	*field = string_copy(text);
	return true;
}

static char *trimmed(const char *text)
{
	char *copy = string_copy(text + strspn(text, SPACES));

	for (size_t length = strlen(copy); length && strchr(SPACES, copy[length - 1]); length--)
		copy[length - 1] = '\0';
	return copy;
}

bool option_set(struct settings *settings, const struct option_info *option, const char *text, const char *origin,
		struct error *error)
{
	void *field = (char *)settings + option->field;
	AUTO_FREE char *word = trimmed(text);

	switch (option->kind) {
	case KIND_SWITCH:
	case KIND_KEYWORD:
		return check_ascii(word, origin, error) && set_keyword(field, option, word, origin, error);
	case KIND_NUMBER:
		return check_ascii(word, origin, error) && set_number(field, option, word, origin, error);
	case KIND_COUNT:
		return check_ascii(word, origin, error) && set_count(field, option, word, origin, error);
	case KIND_PATH:
		return set_path(field, text, origin, error);
	case KIND_PIDS:
		return add_pids(settings, text, origin, error);
	case KIND_EVENTS:
		return check_ascii(word, origin, error) && add_events(settings, word, origin, error);
	case KIND_COMMAND_LINE:
		break;
	}
	return true;
}

static void print_flag(FILE *stream, const struct option_info *option)
{
	AUTO_FREE char *letter = option->letter ? string_format("-%c,", option->letter) : string_copy("");
	AUTO_FREE char *name = string_format("--%s %s", option->flag, option->argument ? option->argument : "");

	fprintf(stream, "  %-3s %-19s %s\n", letter, name, option->help);
	if (option->argument && option->initial) {
		AUTO_FREE char *values = accepted_values(option);

		fprintf(stream, "%26s(%s; default %s)\n", "", values, option->initial);
	}
}

static void print_variable(FILE *stream, const struct option_info *option)
{
	fprintf(stream, "  %-23s ", option->variable);
	if (!option->flag)
		fprintf(stream, "%s\n", option->help);
	else if (option->argument)
		fprintf(stream, "like --%s\n", option->flag);
	else
		fprintf(stream, "%s is like --%s\n", option->variable_implies ? "any value" : option->implied,
			option->flag);
}

void settings_print_usage(FILE *stream)
{
	fputs("Usage: pftop [OPTION...] -p PID[,PID...]      watch running processes\n"
	      "       pftop [OPTION...] -- COMMAND [ARG...]  start a command and watch it\n"
	      "       pftop report [OPTION...] FILE...       print snapshots, merged\n"
	      "\n"
	      "Shows CPI, vector ratio, cache-miss time and throttling, live, for each thread\n"
	      "and function, and prints a PROGINF report at the end.\n"
	      "\nOptions:\n",
	      stream);
	for (const struct option_info *option = options; option < options + OPTION_COUNT; option++)
		if (option->flag)
			print_flag(stream, option);
	fputs("\nEnvironment (flags beat it, and it beats the file):\n", stream);
	for (const struct option_info *option = options; option < options + OPTION_COUNT; option++)
		if (option->variable)
			print_variable(stream, option);
	fputs("\nExit status: the command's own, or 0; 2 for a usage error; 125 if pftop fails.\n", stream);
}
