#include "report/html/document.h"

#include <math.h>

/* A chart's own units; the browser stretches it to fit. */
#define WIDTH 1000
#define HEIGHT 100
#define TIME_TICKS 5
/* The last stretch may be a mere moment. One this far below the mean length has no say in the scale. */
#define SLIVER 0.1

static const struct track {
	enum metric_id metric;
	bool only_if_not_zero;
} tracks[] = {
	{METRIC_CPU_PERCENT, false},	 {METRIC_MFLOPS, true},	       {METRIC_CPI, false},
	{METRIC_VECTOR_OP_RATIO, false}, {METRIC_MISS_PERCENT, false}, {METRIC_THROTTLE_PERCENT, true},
	{METRIC_WAIT_PERCENT, true},
};

struct chart {
	struct document *document;
	size_t count;
	double *edges; /* of the stretches, in seconds; one more than `count` */
	struct value *values;
	double top;
};

/* Rates are per elapsed second of the total, so each stretch has to be the total of a profile. */
static struct value value_in(const struct profile *profile, size_t stretch, enum metric_id metric)
{
	struct profile alone = *profile;

	alone.total = profile->timeline.items[stretch];
	return metric_value(metric, &alone, &alone.total);
}

static double x_of(const struct chart *chart, size_t edge)
{
	return WIDTH * chart->edges[edge] / chart->edges[chart->count];
}

static double y_of(const struct chart *chart, double number)
{
	return HEIGHT * (1 - fmax(0, fmin(1, number / chart->top)));
}

/* A box for each stretch: the intervals, or the area under the values that have none. */
static void put_boxes(const struct chart *chart, bool intervals)
{
	put(chart->document, "<path class=\"%s\" d=\"", intervals ? "interval" : "area");
	for (size_t i = 0; i < chart->count; i++) {
		struct value value = chart->values[i];

		if (value_known(value) && intervals == (value.error > 0))
			put(chart->document, "M%.1f %.1fH%.1fV%.1fH%.1fz", x_of(chart, i),
			    y_of(chart, value.number + (intervals ? value.error : 0)), x_of(chart, i + 1),
			    y_of(chart, intervals ? value.number - value.error : 0), x_of(chart, i));
	}
	put(chart->document, "\"/>");
}

static void put_steps(const struct chart *chart)
{
	put(chart->document, "<path class=\"steps\" d=\"");
	for (size_t i = 0; i < chart->count; i++)
		if (value_known(chart->values[i]))
			put(chart->document, "%c%.1f %.1fH%.1f", i && value_known(chart->values[i - 1]) ? 'L' : 'M',
			    x_of(chart, i), y_of(chart, chart->values[i].number), x_of(chart, i + 1));
	put(chart->document, "\"/>");
}

static void put_chart(const struct chart *chart, enum metric_id id)
{
	struct document *document = chart->document;
	const struct metric *metric = metric_info(id);
	struct value whole = metric_value(id, document->profile, &document->profile->total);

	put(document, "<div class=\"track\" data-metric=\"%s\" data-readings=\"", metric->key);
	for (size_t i = 0; i < chart->count; i++)
		put(document, "%s%s", i ? " " : "", figure_text(document, chart->values[i], metric->unit));
	put(document,
	    "\"><div title=\"%s\"><b>%s</b><output>%s</output></div><span class=\"top\">%g</span>"
	    "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"%s over time\">",
	    escaped(document, metric->help), metric->column.heading, figure_text(document, whole, metric->unit),
	    chart->top, WIDTH, HEIGHT, metric->column.heading);
	put_boxes(chart, false);
	put_boxes(chart, true);
	put_steps(chart);
	put(document, "</svg></div>\n");
}

static void put_track(struct chart *chart, const struct track *track)
{
	double highest = -1;

	for (size_t i = 0; i < chart->count; i++) {
		chart->values[i] = value_in(chart->document->profile, i, track->metric);
		if (value_known(chart->values[i]) &&
		    x_of(chart, i + 1) - x_of(chart, i) >= SLIVER * WIDTH / chart->count)
			highest = fmax(highest, chart->values[i].number);
	}
	/* One busy core reads a little over 100 now and then, which must not double the scale. */
	chart->top = axis_end(highest * 0.98);
	if (highest > 0 || (highest == 0 && !track->only_if_not_zero))
		put_chart(chart, track->metric);
}

static void put_time_axis(struct document *document, double seconds)
{
	double step = axis_end(seconds / TIME_TICKS);

	put(document, "<div class=\"track axis\"><div><output>whole run</output></div><svg>");
	for (int tick = 0; tick * step < 0.97 * seconds; tick++)
		put(document, "<text x=\"%.2f%%\" y=\"14\">%g s</text>", 100 * tick * step / seconds, tick * step);
	put(document, "</svg></div>\n");
}

void put_timeline(struct document *document)
{
	size_t count = document->profile->timeline.count;
	AUTO_FREE double *edges = allocate((count + 1) * sizeof(*edges));
	AUTO_FREE struct value *values = allocate((count + 1) * sizeof(*values));
	struct chart chart = {.document = document, .count = count, .edges = edges, .values = values};

	for (size_t i = 0; i < count; i++)
		edges[i + 1] = edges[i] + fmax(0, tally_sum(&document->profile->timeline.items[i], Q_REAL_TIME));
	if (!(edges[count] > 0)) {
		put(document, "<p class=\"absent\">There is none: merged and repeated runs have no timeline.</p>\n");
		return;
	}
	put(document,
	    "<p class=\"about\">The whole program, stretch by stretch. Grey bands are 95%% intervals, and a gap is "
	    "a stretch with too little evidence. Replay revises its estimates, so the stretches need not average to "
	    "the whole run.</p>\n<div class=\"panel timeline\" data-edges=\"0");
	for (size_t i = 1; i <= count; i++)
		put(document, " %.3f", edges[i]);
	put(document, "\">\n");
	for (size_t i = 0; i < COUNT_OF(tracks); i++)
		put_track(&chart, &tracks[i]);
	put_time_axis(document, edges[count]);
	put(document, "</div>\n");
}
