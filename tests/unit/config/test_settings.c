#include "config/options.h"
#include "tests/unit/base/scratch.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Parses words that are separated by '|', after putting those like NAME=value at the front in the environment. */
static bool parse(const char *words, struct settings *settings, struct error *error)
{
	static char line[1024];
	char *argv[32] = {"pftop"}, *rest = line;
	int argc = 1;

	clearenv();
	snprintf(line, sizeof(line), "%s", words);
	for (char *word; *words && (word = strsep(&rest, "|"));)
		if (argc == 1 && *word != '-' && strchr(word, '='))
			putenv(word);
		else
			argv[argc++] = word;
	return settings_init(settings, argc, argv, error);
}

static char *describe(const struct settings *s)
{
	struct text_buffer text;
	FILE *stream = text_buffer_open(&text);

	fprintf(stream, " action=%d batch=%d duration=%g delay=%g freq=%g mode=%s proginf=%d compat=%d output=%s ",
		s->action, s->batch, s->duration, s->delay, s->frequency, mode_name(s->mode), s->proginf,
		s->proginf_compat, s->output ? s->output : "");
	fprintf(stream, "replay=%d budget=%g source=%d format=%d color=%d pids=", s->replay, s->budget_percent,
		s->source, s->format, s->color);
	ARRAY_FOR_EACH (pid, s->pids)
		fprintf(stream, "%d,", *pid);
	fputs(" operands=", stream);
	for (char **operand = s->operands; *operand; operand++)
		fprintf(stream, "%s|", *operand);
	fputs(" events=", stream);
	ARRAY_FOR_EACH (event, s->events)
		fprintf(stream, "%s|", *event);
	fprintf(stream, " listed=%d ", s->listed);
	return text_buffer_close(&text);
}

static void assert_outcome(const char *words, bool valid, const char *expected)
{
	struct settings settings;
	struct error error = {0};
	bool parsed = parse(words, &settings, &error);
	AUTO_FREE char *outcome = parsed ? describe(&settings) : string_copy(error.message);

	settings_deinit(&settings);
	if (parsed != valid || !strstr(outcome, expected))
		fail_msg("%s gave '%s', not '%s'", words, outcome, expected);
	assert_true(valid || (error.status == STATUS_USAGE && strstr(outcome, "; ")));
}

static const char defaults[] = " batch=0 duration=0 delay=1 freq=499 mode=OP proginf=2 compat=0 output= replay=1 "
			       "budget=5 source=0 format=0 color=1 ";

static void the_shipped_file_holds_every_key_at_its_default(UNUSED_STATE)
{
	AUTO_FCLOSE FILE *stream = fopen("config/pftop.conf", "re");
	char text[4096] = "";

	assert_true(stream && fread(text, 1, sizeof(text) - 1, stream));
	assert_outcome("-p|1", true, defaults);
	assert_outcome("--config|config/pftop.conf|-p|1", true, defaults);
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const struct option_info *option = option_info(id);
		AUTO_FREE char *line = string_format("\n%s%s = ", option->initial ? "" : "#", option->key ?: "");

		assert_true(!option->key || strstr(text, line));
	}
}

static void a_file_of_release_0_1_0_keeps_every_setting(UNUSED_STATE)
{
	const char *words = "--config|tests/data/release-0.1.0/pftop.conf|-p|1";
	AUTO_FREE char *expected = string_format(
		" batch=1 duration=90 delay=0.5 freq=199 mode=MEM proginf=%d compat=1 output=pftop-%%p.json replay=0 "
		"budget=2.5 source=%d format=%d color=0 ",
		PROGINF_YES, COUNTS_COUNTERS, FORMAT_CSV);

	assert_outcome(words, true, expected);
	assert_outcome(words, true, " events=branch-misses|page-faults| ");
}

static void command_lines_mean_what_they_say(UNUSED_STATE)
{
	static const char *const cases[][2] = {
		{"-p|3, 1 ,2\n4|--pid=1|-p5", "pids=3,1,2,4,5, "},
		{"-p|1,|2|3|-b", "pids=1,2,3, "},
		{"-bt2.5|-d|.5s|-F|1e3|-m|MEM|--|ls|-p|--|report", "batch=1 duration=2.5 delay=0.5 freq=1000 mode=MEM"},
		{"--|ls|-p|--|report", "operands=ls|-p|--|report| "},
		{"-t|2|./prog|-x|--|report|-t|3", "operands=./prog|-x|--|report|-t|3| "},
		{"-t|2|./prog|-t|3", "action=1 batch=0 duration=2 "},
		{"--no-replay|--budget|10%|--source=Counters|--no-color|-p1",
		 "replay=0 budget=10 source=1 format=0 color=0"},
		{"--proginf|no|--output|a b.json|-p1", "proginf=0 compat=0 output=a b.json "},
		{"-m|mem|report|a|--format|JSON|report|-|--|-b", "format=1 color=1 pids= operands=a|report|-|-b| "},
		{"VE_PERF_MODE=VECTOR-MEM|VE_PROGINF=Yes|VE_PROGINF_COMPAT=1|-p1", "mode=MEM proginf=1 compat=1"},
		{"VE_PROGINF_USE_SIGNAL=NO|-p1", "replay=0"},
		{"NO_COLOR=0|-p1", "color=0"},
		{"NO_COLOR=|VE_PROGINF=|HOME=/nowhere|-p1", defaults},
		{"--config|/nowhere|-h", "action=3"},
		{"-e|a:u, b,|--event=A:U,cpu/x=1,y=2/,c|-p1", "events=a:u|b|cpu/x=1,y=2/|c| "},
		{"-e|1,2,3,4,5,6,7,8,9,10|-p1", "events=1|2|3|4|5|6|7|8|9|10| "},
		{"-V", "action=4"},
		{"", "action=5"},
		{"ftrace|-f|a|b|-all|-num|3", "operands=a|b| events= listed=3 "},
		{"ftrace|-num|3|-all", "operands= events= listed=1000000000 "},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_outcome(cases[i][0], true, cases[i][1]);
}

static void bad_command_lines_name_the_cause(UNUSED_STATE)
{
	static const char *const cases[][2] = {
		{"-b", "nothing to watch"},
		{"diff|a", "only one snapshot was given; use 'pftop diff OLD NEW'"},
		{"diff|a|b|c", "too many snapshots"},
		{"view", "no snapshot"},
		{"doctor|x", "takes no arguments"},
		{"--cgroup|/a|-p1", "both a pid and a cgroup"},
		{"--cgroup|/a|--|ls", "both a cgroup and a command"},
		{"ftrace|-num|0", "out of range"},
		{"ftrace|-num", "--num needs a value"},
		{"--fail-above|5|-p1", "only to 'pftop diff'"},
		{"view|a|-t|1", "does not apply to 'pftop view'"},
		{"--", "no command follows"},
		{"-p|1|ls", "both a pid and a command"},
		{"1234", "pftop -p 1234"},
		{"report", "no snapshot"},
		{"-p|1|--|ls", "both a pid and a command"},
		{"-p", "--pid needs a value"},
		{"-o|--|ls", "--output needs a value"},
		{"-p|", "list is empty"},
		{"-e|,|-p1", "name an event"},
		{"report|-e|cycles|a", "does not apply"},
		{"-p|0", "'0' is not a process id"},
		{"-p|-1", "'-1' is not a process id"},
		{"-p|7z|-p|xz", "'xz' is a second name"},
		{"-p|xz|--cgroup|/a", "both a pid and a cgroup"},
		{"-p|4294967297", "is not a process id"},
		{"-bx", "unknown option -x"},
		{"--steam=x", "unknown option --steam;"},
		{"--dur|1|-p1", "unknown option --dur;"},
		{"--batch=no|-p1", "takes no value"},
		{"-t|nan|-p1", "not a plain number"},
		{"-t|inf|-p1", "not a plain number"},
		{"-t|0x10|-p1", "not a plain number"},
		{"-t|5m|-p1", "not a plain number"},
		{"-t||-p1", "not a plain number"},
		{"-t|1e999|-p1", "out of range"},
		{"-t|-1|-p1", "out of range"},
		{"-d|0|-p1", "from 0.05 to 3600"},
		{"-F|1,000|-p1", "has a comma"},
		{"--budget|101|-p1", "out of range"},
		{"-m|fast|-p1", "op, mem or pipeline"},
		{"-o||-p1", "name is empty"},
		{"report|a|--format|xml", "csv, folded, html or pprof"},
		{"diff|a|b|-o|c", "> FILE"},
		{"--format|json|-p1", "only to 'pftop report'"},
		{"--source|replay|--no-replay|-p1", "contradicts --no-replay"},
		{"VE_PROGINF=maybe|-p1", "VE_PROGINF: 'maybe'"},
		{"--config|/nowhere|-p1", "/nowhere: No such file"},
		{"--config|/|-p1", "Is a directory"},
		{"--config|/dev/zero|-p1", "binary"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_outcome(cases[i][0], false, cases[i][1]);
}

static void flags_beat_the_environment_which_beats_the_file(void **state)
{
	AUTO_FREE char *by_xdg = string_format("XDG_CONFIG_HOME=%s/.config|HOME=/nowhere|-p1", (char *)*state);

	assert_false(mkdir(".config", 0700) || mkdir(".config/pftop", 0700));
	scratch_write(".config/pftop/pftop.conf", "mode = pipeline\nsource = replay\n");
	assert_outcome(by_xdg, true, "mode=PIPELINE");
	assert_outcome("HOME=.|-p1", true, "mode=PIPELINE");
	assert_outcome("HOME=.|VE_PERF_MODE=vector-mem|-p1", true, "mode=MEM");
	assert_outcome("HOME=.|VE_PERF_MODE=vector-mem|-mop|-p1", true, "mode=OP");
	assert_outcome("HOME=.|--no-replay|-p1", true, "replay=0 budget=5 source=0");
	assert_outcome("HOME=.|--config|/dev/null|-p1", true, defaults);
}

static void assert_file(const char *text, bool valid, const char *expected)
{
	scratch_write("a.conf", text);
	assert_outcome("--config|a.conf|-p1", valid, expected);
}

static void files_as_people_save_them_are_read_alike(UNUSED_STATE)
{
	AUTO_FREE char *long_comment = string_format("# %0999d mode = op\ndelay=2\nfreq=99%500s\nmode=mem", 0, "");
	const char *const files[] = {
		"delay = 2\nfreq = 99\nmode = mem\n",
		"\xEF\xBB\xBF# saved on Windows\r\ndelay = 2\r\nfreq = 99\r\nmode = mem",
		"# an old Mac\rdelay = 2\rfreq = 99\rmode = mem\r",
		"[PFTOP]\nDELAY=2.0\nFreq: 99 Hz\nMode\t=\tMEM  \n",
		"delay = 2\n    freq = 99\n\n\tmode = mem\n",
		"delay = \"2\"\nfreq = '99' # quoted\nmode = \"mem\" ; quoted\n",
		"delay = 2 # seconds\nfreq = 99 ; hertz\nmode = op\nmode = mem\n",
		long_comment,
	};

	for (size_t i = 0; i < COUNT_OF(files); i++)
		assert_file(files[i], true, " delay=2 freq=99 mode=MEM ");
	assert_file("output = \"run #1.json\"", true, "output=run #1.json ");
	assert_file("output = run#1.json # note", true, "output=run#1.json ");
}

static void bad_files_name_the_line_and_the_cause(UNUSED_STATE)
{
	AUTO_FREE char *long_line = string_format("\noutput = %0300d\n", 0);

	assert_file(long_line, false, "a.conf:2: the line is longer");
	assert_file("# note\r\n\r\ndelay = 0,5\r\n", false, "a.conf:3: 'delay': '0,5' has a comma");
	assert_file("mode = op\nmode mem\ndelay = x\n", false, "a.conf:2: this is not 'key = value'");
	assert_file("dealy = 1\nnonsense\n", false, "a.conf:1: 'dealy' is not a key");
	assert_file("no-replay = yes\n", false, "write 'replay = no'");
	assert_file("pid = 1\n", false, "give --pid on the command line");
	assert_file("mode = \"mem\n", false, "a.conf:1: 'mode': the quotes");
	assert_file("mode =\u00a0mem\n", false, "a.conf:1: 'mode' has a non-ASCII character");
	assert_file("mode\u00a0= mem\n", false, "has a non-ASCII character");
	assert_file("mode =\n", false, "a.conf:1: 'mode': '' is not a choice");
	assert_file("[other]\nmode = mem\n", false, "a.conf:2: 'mode' is in the unknown section [other]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_shipped_file_holds_every_key_at_its_default),
		cmocka_unit_test(a_file_of_release_0_1_0_keeps_every_setting),
		cmocka_unit_test(command_lines_mean_what_they_say),
		cmocka_unit_test(bad_command_lines_name_the_cause),
		scratch_test(flags_beat_the_environment_which_beats_the_file),
		scratch_test(files_as_people_save_them_are_read_alike),
		scratch_test(bad_files_name_the_line_and_the_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
