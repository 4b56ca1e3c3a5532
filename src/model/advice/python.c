#include "model/advice/python.h"

#include "model/advice/rule.h"
#include "model/metrics/metric.h"
#include "model/python.h"

#include <stdlib.h>

/* Percentages. */
#define MISSING 30		 /* of a line's user time */
#define INTERPRETED 60		 /* of a function's */
#define SHARE_WORTH_REWRITING 10 /* of all CPU time */

#define REPORTED_ROWS 3 /* of each kind */

static bool has_evidence(const struct profile *profile, const struct tally *row, double percent)
{
	return tally_sum(row, Q_SAMPLES) >= LEAST_SAMPLES && has_cpu_share(profile, row, percent);
}

static struct advice judge_line(const struct profile *profile, const struct function *line)
{
	struct value miss = metric_value(METRIC_MISS_PERCENT, profile, &line->python->tally);

	if (!has_evidence(profile, &line->python->tally, SHARE_WORTH_ADVICE) || !clearly_reaches(miss, MISSING))
		return (struct advice){0};
	struct advice advice =
		advise("memory", NULL,
		       "work on slices that fit the cache, along the axis that is stored in order, and "
		       "avoid temporary arrays with out= or a fused loop",
		       "the code that it calls waits for memory %s%% of the time", figure_rounded(miss).text);
	advice.line = line->name;
	return advice;
}

static struct advice judge_function(const struct profile *profile, const struct python_row *function)
{
	const struct tally *row = &function->row->python->tally;
	double percent = 100 * function->interpreted_seconds / tally_sum(row, Q_CPU_TIME);
	const struct function *line = python_hottest_line(profile, function->row);

	if (!has_evidence(profile, row, SHARE_WORTH_REWRITING) || percent < INTERPRETED)
		return (struct advice){0};
	struct advice advice = advise("interpreted", "interpreted",
				      "work on whole arrays or strings at once, or compile it with Numba or Cython",
				      "the interpreter itself takes %.0f%% of its time", percent < 100 ? percent : 100);
	advice.line = line ? line->name : NULL;
	return advice;
}

static struct advice judge(const struct profile *profile, const struct python_row *row)
{
	struct advice advice = row->row->python->line ? judge_line(profile, row->row) : judge_function(profile, row);

	advice.function = advice.kind ? row->function : NULL;
	return advice;
}

/* A function's is that on its hottest line, if there is any. */
struct advice advice_for_python(const struct profile *profile, const struct function *row)
{
	const struct function *line = row->python->line ? row : python_hottest_line(profile, row);
	struct advice advice = line ? judge_line(profile, line) : (struct advice){0};
	python_rows functions = advice.kind || row == line ? (python_rows){0} : python_rows_of(profile, false);

	ARRAY_FOR_EACH (function, functions)
		if (function->row == row)
			advice = judge_function(profile, function);
	free(functions.items);
	return advice;
}

void add_python_advice(struct advice_list *list, const struct profile *profile)
{
	for (int lines = 0; lines < 2; lines++) {
		python_rows rows = python_rows_of(profile, lines);
		size_t limit = list->count + REPORTED_ROWS;

		ARRAY_FOR_EACH (row, rows)
			if (list->count < limit && !row->row->python->in_library &&
			    has_cpu_share(profile, &row->row->python->tally, SHARE_WORTH_ADVICE))
				add_advice(list, judge(profile, row));
		free(rows.items);
	}
}
