#include "config/options.h"

#include <string.h>

#define HELP_COLUMN 26
#define USAGE_WIDTH 80

static void print_flag(FILE *stream, const struct option_info *option)
{
	AUTO_FREE char *letter = option->letter ? string_format("-%c,", option->letter) : string_copy("");
	AUTO_FREE char *name = string_format("--%s %s", option->flag, option->argument ? option->argument : "");

	fprintf(stream, "  %-3s %-19s %s\n", letter, name, option->help);
	if (option->argument && option->initial) {
		AUTO_FREE char *values = option_accepted_values(option);
		AUTO_FREE char *hint = string_format("(%s; default %s)", values, option->initial);
		const char *rest = hint;

		while (strlen(rest) > USAGE_WIDTH - HELP_COLUMN) {
			const char *space = memrchr(rest, ' ', USAGE_WIDTH - HELP_COLUMN);

			fprintf(stream, "%*s%.*s\n", HELP_COLUMN, "", (int)(space - rest), rest);
			rest = space + 1;
		}
		fprintf(stream, "%*s%s\n", HELP_COLUMN, "", rest);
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
	fputs("Usage: pftop [OPTION...] -p PID[,PID...]        watch running processes\n"
	      "       pftop [OPTION...] -p NAME                watch the process of that name\n"
	      "       pftop [OPTION...] [--] COMMAND [ARG...]  start a command and watch it\n"
	      "       pftop [OPTION...] --cgroup PATH          watch a container or a service\n"
	      "       pftop [OPTION...]                        pick a process from a list\n"
	      "       pftop report [OPTION...] FILE...         print snapshots, merged\n"
	      "       pftop view [OPTION...] FILE...           open snapshots on the screen\n"
	      "       pftop diff [OPTION...] OLD NEW           show what changed\n"
	      "       pftop ftrace [-f FILE...] [OPTION...]    print the FTRACE list\n"
	      "       pftop doctor                             say what can be measured here\n"
	      "\n"
	      "Shows CPI, vector ratio, cache-miss time and throttling, live, for each thread\n"
	      "and function, and prints a PROGINF report at the end.\n"
	      "\nOptions:\n",
	      stream);
	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		if (option_info(id)->flag)
			print_flag(stream, option_info(id));
	fputs("\nEnvironment (flags beat it, and it beats the file):\n", stream);
	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		if (option_info(id)->variable)
			print_variable(stream, option_info(id));
	fputs("\nExit status: the command's own, or 0; 1 if a diff fails its gate; 2 for a usage\nerror; 125 if pftop "
	      "fails.\n",
	      stream);
}
