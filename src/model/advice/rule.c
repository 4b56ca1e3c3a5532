#include "model/advice/rule.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct advice advise(const char *kind, const char *cause, const char *remedy, const char *format, ...)
{
	struct advice advice = {.kind = kind, .cause = cause, .gain = value_missing("the gain cannot be told")};
	va_list arguments;

	snprintf(advice.remedy, sizeof(advice.remedy), "%s", remedy);
	va_start(arguments, format);
	vsnprintf(advice.finding, sizeof(advice.finding), format, arguments);
	va_end(arguments);
	return advice;
}

struct advice advice_for_callers(struct advice advice)
{
	static const char *const in_the_code[] = {"aliasing",	"cache_conflicts", "dependency_chain", "divides",
						  "math_calls", "narrow_vectors",  "strided_access",   "unoptimised"};

	for (size_t i = 0; i < COUNT_OF(in_the_code); i++)
		if (advice.cause && !strcmp(advice.cause, in_the_code[i]))
			return (struct advice){0};
	return advice;
}

void add_advice(struct advice_list *list, struct advice advice)
{
	if (advice.kind)
		*ARRAY_PUSH(*list) = advice;
}

bool is_installed_library(const char *path)
{
	return !fnmatch("@(?(/usr)/lib*/*|*/lib?(64)/*/site-packages/*)", path, FNM_EXTMATCH);
}

bool clearly_reaches(struct value value, double threshold)
{
	return value_known(value) && value.number >= threshold && value.number - value.error >= threshold / 2;
}

bool has_cpu_share(const struct profile *profile, const struct tally *row, double percent)
{
	return 100 * tally_sum(row, Q_CPU_TIME) >= percent * tally_sum(&profile->total, Q_CPU_TIME);
}

struct advice more_gainful(struct advice a, struct advice b)
{
	return b.kind && (!a.kind || advice_gain(&b) >= advice_gain(&a)) ? b : a;
}

bool time_is_worth_advice(const struct profile *profile, double seconds)
{
	return 100 * seconds >= SHARE_WORTH_ADVICE * tally_sum(&profile->total, Q_CPU_TIME);
}
