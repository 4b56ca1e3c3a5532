#include "report/html/document.h"

#include "model/call_tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FRAME_LIMIT 2000
#define FRAME_HEIGHT 22
#define NARROW_PERCENT 2.5 /* as in page.js: too narrow for a label */
#define MODULE_COLOURS 6   /* as in page.css; further files share one more */

struct graph {
	struct document *document;
	enum quantity time;
	struct call_tree tree;
	double cutoff; /* a call must take longer than this to be drawn */
	const char *modules[MODULE_COLOURS];
};

static int longer_first(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return (a < b) - (a > b);
}

/* No call takes longer than its caller, so those that are drawn make a tree. */
static double find_cutoff(const struct call_tree *tree)
{
	if (tree->calls.count <= FRAME_LIMIT)
		return 0;
	AUTO_FREE double *seconds = allocate(tree->calls.count * sizeof(*seconds));
	for (size_t i = 0; i < tree->calls.count; i++)
		seconds[i] = tree->calls.items[i].seconds;
	qsort(seconds, tree->calls.count, sizeof(*seconds), longer_first);
	return fmax(0, seconds[FRAME_LIMIT]);
}

/* Files get their colours as they first appear, which is along the heaviest calls. */
static const char *colour_of(struct graph *graph, const struct function *function)
{
	if (stack_is_mark(function) || !*function->module)
		return "unknown";
	for (int i = 0; i < MODULE_COLOURS; i++) {
		if (!graph->modules[i])
			graph->modules[i] = function->module;
		if (!strcmp(graph->modules[i], function->module))
			return keep(graph->document, string_format("hue%d", i));
	}
	return "other";
}

/* A nested svg cuts its label off at its edge. */
static void put_frame(struct graph *graph, const struct call *call, double start)
{
	struct document *document = graph->document;
	double width = 100 * call->seconds / graph->tree.seconds;

	put(document,
	    "<svg class=\"%s%s\" x=\"%.4f%%\" y=\"%zu\" width=\"%.4f%%\" height=\"%d\" data-seconds=\"%.3f\" "
	    "data-module=\"%s\"><rect/><text x=\"5\" y=\"15\">%s</text></svg>\n",
	    colour_of(graph, call->function), width < NARROW_PERCENT ? " narrow" : "",
	    100 * start / graph->tree.seconds, (call->depth + 1) * FRAME_HEIGHT, width, FRAME_HEIGHT - 1, call->seconds,
	    escaped_name(document, call->function->module), escaped_name(document, name_of(document, call->function)));
}

static void put_frames(struct graph *graph)
{
	size_t deepest = 0;

	ARRAY_FOR_EACH (call, graph->tree.calls)
		if (call->seconds > graph->cutoff && call->depth > deepest)
			deepest = call->depth;
	AUTO_FREE double *next_start = allocate((deepest + 2) * sizeof(*next_start));
	put(graph->document,
	    "<svg class=\"flames\" height=\"%zu\" role=\"img\" aria-label=\"Flame graph\">\n<svg class=\"unknown\" "
	    "x=\"0%%\" y=\"0\" width=\"100%%\" height=\"%d\" data-seconds=\"%.3f\" data-module=\"\"><rect/>"
	    "<text x=\"5\" y=\"15\">all</text></svg>\n",
	    (deepest + 2) * FRAME_HEIGHT, FRAME_HEIGHT - 1, graph->tree.seconds);
	for (size_t i = 0; i < graph->tree.calls.count;) {
		const struct call *call = &graph->tree.calls.items[i];

		if (call->seconds <= graph->cutoff) {
			i += call->size;
			continue;
		}
		put_frame(graph, call, next_start[call->depth]);
		next_start[call->depth + 1] = next_start[call->depth];
		next_start[call->depth] += call->seconds;
		i++;
	}
	put(graph->document, "</svg>");
}

static void put_introduction(const struct graph *graph)
{
	struct document *document = graph->document;
	double samples = stacks_samples(&document->profile->stacks);

	if (graph->time == Q_BLOCKED_TIME)
		put(document,
		    "<p class=\"about\">Width is the time for which threads were blocked, and each stack ends in "
		    "what they waited for.");
	else if (samples > 0)
		put(document,
		    "<p class=\"about\">Callers are above what they call, and width is CPU time, from %.0f sampled "
		    "stacks.",
		    samples);
	else
		put(document, "<p class=\"about\">This run has no stacks, so each function stands alone.");
	if (graph->cutoff > 0)
		put(document, " Calls of %.2g s or less are left out.", graph->cutoff);
	put(document, "</p>\n<div class=\"controls\" hidden><input type=\"search\" placeholder=\"Highlight\" "
		      "aria-label=\"Highlight functions\"><button disabled>Reset zoom</button></div>\n");
}

static void put_graph(struct graph *graph)
{
	struct document *document = graph->document;

	put_introduction(graph);
	put(document, "<div class=\"panel flame-panel\"><div class=\"scroll\">");
	put_frames(graph);
	put(document, "</div><output></output></div>\n<ul class=\"legend\">");
	for (int i = 0; i < MODULE_COLOURS && graph->modules[i]; i++)
		put(document, "<li class=\"hue%d\">%s</li>", i, escaped_name(document, graph->modules[i]));
	if (graph->modules[MODULE_COLOURS - 1])
		put(document, "<li class=\"other\">any other file</li>");
	put(document, "</ul>\n");
}

static void put_time(struct document *document, enum quantity time, const char *if_none)
{
	struct graph graph = {document, time, call_tree_of_time(document->profile, time)};

	graph.cutoff = find_cutoff(&graph.tree);
	if (graph.tree.seconds > 0)
		put_graph(&graph);
	else
		put(document, "<p class=\"absent\">There is none: %s.</p>\n", if_none);
	call_tree_deinit(&graph.tree);
}

void put_flame_graph(struct document *document)
{
	put_time(document, Q_CPU_TIME, "no function used any CPU time");
}

void put_blocked_graph(struct document *document)
{
	put_time(document, Q_BLOCKED_TIME, "no thread was blocked");
}
