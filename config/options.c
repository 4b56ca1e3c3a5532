#include "config/options.h"

#define FIELD(name) offsetof(struct settings, name)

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
	{"proginf", FORMAT_PROGINF, false}, {"ftrace", FORMAT_FTRACE, false}, {"pipeline", FORMAT_PIPELINE, false},
	{"loops", FORMAT_LOOPS, false},
	{"json", FORMAT_JSON, false}, {"csv", FORMAT_CSV, false}, {"folded", FORMAT_FOLDED, false},
	{"html", FORMAT_HTML, false}, {"pprof", FORMAT_PPROF, false}, {0}};

static const struct option_info options[OPTION_COUNT] = {
	[OPTION_PID] = {
		.flag = "pid", .letter = 'p', .argument = "PID,...", .scope = FOR_MONITORING, .kind = KIND_PIDS,
		.help = "attach to these, or one by name, with descendants"},
	[OPTION_CGROUP] = {
		.flag = "cgroup", .argument = "PATH", .scope = FOR_MONITORING, .kind = KIND_NAME,
		.field = FIELD(cgroup), .help = "attach to every process in a cgroup"},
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
		.scope = FOR_MONITORING | FOR_REPORT, .kind = KIND_NAME, .field = FIELD(output),
		.help = "save as *.json, *.txt, *.csv or *.html"},
	[OPTION_STREAM] = {
		.flag = "stream", .argument = "FILE", .scope = FOR_MONITORING, .kind = KIND_NAME,
		.field = FIELD(stream), .help = "write one JSON line per interval; - is stdout"},
	[OPTION_REPLAY] = {
		.flag = "no-replay", .implied = "no", .variable = "VE_PROGINF_USE_SIGNAL", .key = "replay",
		.initial = "yes", .scope = FOR_MONITORING, .kind = KIND_SWITCH, .field = FIELD(replay),
		.keywords = yes_or_no, .help = "never pause the target"},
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
	[OPTION_ROOFLINE] = {
		.flag = "roofline", .implied = "yes", .scope = FOR_MONITORING, .kind = KIND_SWITCH,
		.field = FIELD(roofline), .keywords = yes_or_no,
		.help = "afterwards, measure this machine's peak rates"},
	[OPTION_FORMAT] = {
		.flag = "format", .argument = "FORMAT", .key = "format", .initial = "proginf",
		.scope = FOR_REPORT, .kind = KIND_KEYWORD, .field = FIELD(format), .keywords = formats,
		.help = "what 'pftop report' prints"},
	[OPTION_WITH_SOURCE] = {
		.flag = "with-source", .implied = "yes", .scope = FOR_MONITORING | FOR_REPORT, .kind = KIND_SWITCH,
		.field = FIELD(with_source), .keywords = yes_or_no,
		.help = "quote the hottest source lines in an HTML report"},
	[OPTION_FILE] = {
		.flag = "file", .letter = 'f', .argument = "FILE...", .scope = FOR_FTRACE, .kind = KIND_COMMAND_LINE,
		.help = "ftrace: read these instead of ftrace.out"},
	[OPTION_ALL] = {
		.flag = "all", .implied = "1e9", .scope = FOR_FTRACE | FOR_REPORT, .kind = KIND_COUNT,
		.field = FIELD(listed), .most = 1e9, .help = "ftrace: list every function; also -all"},
	[OPTION_NUM] = {
		.flag = "num", .argument = "N", .scope = FOR_FTRACE | FOR_REPORT, .kind = KIND_COUNT,
		.field = FIELD(listed), .least = 1, .most = 1e9, .unit = "functions",
		.help = "ftrace: list the top N functions; also -num"},
	[OPTION_FAIL_ABOVE] = {
		.flag = "fail-above", .argument = "PCT", .scope = FOR_DIFF, .kind = KIND_NUMBER,
		.field = FIELD(fail_above), .most = 1e9, .unit = "%",
		.help = "diff: exit 1 if CPU time grew by more than this"},
	[OPTION_FAIL_BELOW] = {
		.flag = "fail-below", .argument = "PCT", .scope = FOR_DIFF, .kind = KIND_NUMBER,
		.field = FIELD(fail_below), .most = 100, .unit = "%",
		.help = "diff: exit 1 if it fell by more than this"},
	[OPTION_METRIC] = {
		.flag = "metric", .argument = "KEY", .scope = FOR_DIFF | FOR_REPORT, .kind = KIND_NAME,
		.field = FIELD(metric), .help = "diff, stacks: use this metric instead of cpu_time"},
	[OPTION_FUNCTION] = {
		.flag = "function", .argument = "NAME", .scope = FOR_DIFF, .kind = KIND_NAME,
		.field = FIELD(function), .help = "diff: gate this function instead of the total"},
	[OPTION_FULL_NAMES] = {
		.flag = "full-names", .implied = "yes", .key = "full_names", .initial = "no", .kind = KIND_SWITCH,
		.field = FIELD(full_names), .keywords = yes_or_no, .help = "do not shorten C++ names"},
	[OPTION_COLOR] = {
		.flag = "no-color", .implied = "no", .variable = "NO_COLOR", .variable_implies = true, .key = "color",
		.initial = "yes", .kind = KIND_SWITCH, .field = FIELD(color), .keywords = yes_or_no,
		.help = "draw the screen without colours"},
	[OPTION_DEBUG] = {
		.flag = "debug", .argument = "FILE", .scope = FOR_MEASURING, .kind = KIND_NAME, .field = FIELD(debug),
		.help = "log what the collectors do, for a bug report"},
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
