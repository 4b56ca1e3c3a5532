#include "model/advice/rule.h"

#include <stdarg.h>
#include <stdio.h>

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

void add_advice(struct advice_list *list, struct advice advice)
{
	if (advice.kind)
		*ARRAY_PUSH(*list) = advice;
}

bool clearly_reaches(struct value value, double threshold)
{
	return value_known(value) && value.number >= threshold && value.number - value.error >= threshold / 2;
}

bool has_cpu_share(const struct profile *profile, const struct tally *row, double percent)
{
	return 100 * tally_sum(row, Q_CPU_TIME) >= percent * tally_sum(&profile->total, Q_CPU_TIME);
}
