#include "report/html/html.h"

#include "model/python.h"
#include "report/html/document.h"
#include "report/text/names.h"
#include "report/text/prose.h"

__asm__(".pushsection .rodata\n"
	"page_style: .incbin \"src/report/html/page.css\"\n"
	".byte 0\n"
	"page_script: .incbin \"src/report/html/page.js\"\n"
	".byte 0\n"
	".popsection");
extern const char page_style[] __attribute__((visibility("hidden")));
extern const char page_script[] __attribute__((visibility("hidden")));

struct page_section {
	const char *id, *title;
	void (*put_body)(struct document *document);
	bool empty;
};

static const char *command_of(struct document *document)
{
	return escaped_name(document, document->profile->run.command ?: "Unknown command");
}

static void put_head(struct document *document)
{
	put(document,
	    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
	    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
	    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	    "<meta name=\"generator\" content=\"pftop " PFTOP_VERSION "\">\n<link rel=\"icon\" href=\"data:,\">\n"
	    "<title>%s · pftop</title>\n<style>\n%s</style>\n</head>\n",
	    command_of(document), page_style);
}

static void put_fact(struct document *document, const char *name, const char *text)
{
	if (text)
		put(document, "<div><dt>%s</dt><dd>%s</dd></div>\n", name, escaped_name(document, text));
}

static void put_run(struct document *document)
{
	const struct run *run = &document->profile->run;

	put(document, "<header>\n<h1>%s</h1>\n<dl class=\"facts\">\n", command_of(document));
	if (run->start_time > 0)
		put_fact(document, "Started", keep(document, prose_date(run->start_time)));
	put_fact(document, "Host", run->host);
	put_fact(document, "CPU", run->cpu_model);
	put_fact(document, "Kernel", run->kernel);
	put_fact(document, "Samples from", run->samples_from);
	put_fact(document, "Counts from", run->counts_from);
	if (run->mean_of > 1)
		put_fact(document, "Figures", keep(document, string_format("mean of %d runs", run->mean_of)));
	put_fact(document, "Target", keep(document, ending_text(run)));
	put(document, "</dl>\n</header>\n");
}

static void put_proginf(struct document *document)
{
	put(document, "<pre tabindex=\"0\">%s</pre>\n",
	    escaped(document, keep(document, proginf_text(document->profile, document->style))));
}

static void put_sources(struct document *document)
{
	put(document, "<dl class=\"glossary\">\n");
	for (enum source source = 0; source < SOURCE_COUNT; source++)
		put(document, "<dt>%s</dt><dd>%s</dd>\n", source_name(source), source_meaning(source));
	put(document,
	    "<dt>~</dt><dd>An estimate</dd>\n"
	    "<dt>±</dt><dd>Half of a 95%% interval, in the unit that follows it; for a percentage, in points</dd>\n"
	    "<dt>n/a</dt><dd>Not measured. A zero means that zero was measured</dd>\n</dl>\n");
}

static void put_body(struct document *document)
{
	const struct profile *profile = document->profile;
	const struct page_section sections[] = {
		{"summary", "Summary", put_summary, false},
		{"timeline", "Timeline", put_timeline, false},
		{"functions", "Functions", put_functions, !map_count(&profile->functions)},
		{"loops", "Loops", put_loops, !map_count(&profile->loops)},
		{"python", "Python", put_python, !profile_has_python(profile)},
		{"lines", "Source lines", put_source_lines, !document->lines->all.count},
		{"flame-graph", "Flame graph", put_flame_graph, !map_count(&profile->functions)},
		{"waits", "Waits", put_waits, !map_count(&profile->waits.rows) && !map_count(&profile->kernel.rows)},
		{"blocked-graph", "Blocked stacks", put_blocked_graph, !map_count(&profile->waits.rows)},
		{"threads", "Threads", put_threads, !map_count(&profile->threads)},
		{"regions", "Regions", put_regions, !map_count(&profile->regions)},
		{"openmp", "OpenMP", put_parallel_rows, !map_count(&profile->parallel_rows)},
		{"ranks", "Ranks", put_ranks, !map_count(&profile->ranks)},
		{"cpi-stack", "CPI stack", put_cpi_stacks, false},
		{"roofline", "Roofline", put_roofline, false},
		{"proginf", "PROGINF", put_proginf, false},
		{"sources", "Sources", put_sources, false},
	};
	const struct page_section *end = sections + COUNT_OF(sections);

	put(document, "<body>\n<nav><div><b>pftop</b>\n");
	for (const struct page_section *section = sections; section < end; section++)
		if (!section->empty)
			put(document, "<a href=\"#%s\">%s</a>\n", section->id, section->title);
	put(document, "</div></nav>\n<main>\n");
	put_run(document);
	for (const struct page_section *section = sections; section < end; section++) {
		if (section->empty)
			continue;
		put(document, "<section id=\"%s\">\n<h2>%s</h2>\n", section->id, section->title);
		section->put_body(document);
		put(document, "</section>\n");
	}
	put(document, "</main>\n<script>\n%s</script>\n</body>\n</html>\n", page_script);
}

bool html_write(FILE *stream, const struct profile *profile, const struct line_tables *lines,
		struct proginf_style style)
{
	struct document document = {.stream = stream, .profile = profile, .style = style, .lines = lines};

	if (!style.full_names)
		short_names_add(&document.names, profile);
	put_head(&document);
	put_body(&document);
	document_deinit(&document);
	return !fflush(stream) && !ferror(stream);
}
