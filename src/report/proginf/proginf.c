#include "report/proginf/proginf.h"

#include "model/advice/verdict.h"
#include "model/events.h"
#include "report/proginf/parts.h"
#include "report/text/advice.h"
#include "report/text/names.h"
#include "report/text/prose.h"

#include <math.h>
#include <string.h>

#define LABEL_WIDTH 36
#define VALUE_WIDTH 21
/* A smaller share of CPU time in the row for ended threads may be rounding, and proves no second thread. */
#define SHARE_THAT_PROVES_A_THREAD 0.05

static bool had_several_threads(const struct profile *profile)
{
	double enough = SHARE_THAT_PROVES_A_THREAD * tally_sum(&profile->total, Q_CPU_TIME);
	size_t count = 0;

	MAP_FOR_EACH (const struct thread, thread, &profile->threads)
		count += thread->id.tid || tally_sum(&thread->tally, Q_CPU_TIME) > enough;
	return count > 1 || tally_sum(&profile->total, Q_ACTIVE_THREADS) > 1;
}

static void print_line(FILE *stream, bool estimate, const char *label, const char *value)
{
	int spare = LABEL_WIDTH - prose_width(label);

	/* Only an event's name can be too long. It takes its room from the value's padding. */
	fprintf(stream, "%c %s%*s: %*s\n", estimate ? '~' : ' ', label, spare > 0 ? spare : 1, "",
		spare > 0 ? VALUE_WIDTH : (int)fmax(0, VALUE_WIDTH + spare - 1), value);
}

static void print_value(struct page *page, enum metric_id id, const char *key, const char *label)
{
	struct value value = metric_value(id, page->profile, &page->profile->total);
	struct format format = {NOTATION_PROGINF, metric_info(id)->unit, .unmarked = true};

	legend_note(&page->totals, key, value);
	print_line(page->stream, value_known(value) && value.source == SOURCE_ESTIMATED, label,
		   figure_of(value, format).text);
}

void print_metric(struct page *page, enum metric_id id)
{
	print_value(page, id, metric_info(id)->key, metric_info(id)->label);
}

void print_named_events(struct page *page)
{
	const struct run *run = &page->profile->run;

	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++) {
		if (!run->events[slot])
			continue;
		struct event_heading number = event_numbered_heading(slot);
		AUTO_FREE char *whole = string_format("%s %s", number.text, run->events[slot]);
		AUTO_FREE char *label = prose_clipped(whole, REPORT_WIDTH - VALUE_WIDTH - 2);
		print_value(page, METRIC_EXTRA_EVENT + slot, number.text, label);
	}
}

static void choose_lines(bool shown[METRIC_COUNT], const struct profile *profile, struct proginf_style style)
{
	unsigned unmet = (style.detail ? 0 : IF_DETAIL) | (had_several_threads(profile) ? 0 : IF_THREADED) |
			 (tally_find(&profile->total, Q_MPI_TIME) ? 0 : IF_MPI) |
			 (tally_find(&profile->total, Q_OPENMP_TIME) ? 0 : IF_OPENMP);

	for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
		const struct metric *metric = metric_info(id);

		shown[id] = metric->label && (metric->shown & 1U << style.mode) && !(metric->shown & unmet) &&
			    !(style.compat && id == METRIC_LOCKED_MEMORY);
	}
}

static void print_block(struct page *page, const bool shown[METRIC_COUNT], unsigned block)
{
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (shown[id] && (metric_info(id)->shown & SECOND_BLOCK) == block)
			print_metric(page, id);
}

static void print_date(FILE *stream, const char *label, double seconds)
{
	AUTO_FREE char *date = prose_date(seconds);

	print_line(stream, false, label, date);
}

void print_outcome(const struct page *page)
{
	const struct run *run = &page->profile->run;
	AUTO_FREE char *command = prose_clipped(run->command ? run->command : "", REPORT_WIDTH / 2);
	AUTO_FREE char *ending = ending_text(run);
	AUTO_FREE char *verdict = string_format("%s.", verdict_of(page->profile).text);
	AUTO_FREE char *pid = run->pid ? string_format(" (pid %d)", run->pid) : string_copy("");
	AUTO_FREE char *outcome =
		*command ? string_format("`%s`%s %s.", command, pid, ending) : string_format("The target %s.", ending);

	fputc('\n', page->stream);
	prose_print(page->stream, '*', verdict);
	prose_print(page->stream, '*', outcome);
}

char *proginf_text(const struct profile *profile, struct proginf_style style)
{
	struct text_buffer text;
	struct page page = {.stream = text_buffer_open(&text), .profile = profile};
	bool shown[METRIC_COUNT];

	if (!style.full_names)
		short_names_add(&page.names, profile);
	choose_lines(shown, profile, style);
	fputs("            ********  Program  Information  ********\n", page.stream);
	print_block(&page, shown, 0);
	fputc('\n', page.stream);
	print_date(page.stream, "Start Time (date)", profile->run.start_time);
	print_date(page.stream, "End Time (date)", profile->run.end_time);
	fputc('\n', page.stream);
	print_block(&page, shown, SECOND_BLOCK);
	print_named_events(&page);
	print_spread_table(&page);
	print_rank_table(&page, shown);
	print_function_table(&page);
	print_loop_table(&page);
	print_python_tables(&page);
	print_parallel_table(&page);
	print_wait_tables(&page);
	if (had_several_threads(profile))
		print_thread_table(&page);
	if (style.mode == MODE_PIPELINE)
		print_cpi_stack(&page, &profile->total, "the whole program");
	advice_print(page.stream, profile, &page.names);
	print_outcome(&page);
	print_notes(&page);
	return text_buffer_close(&text);
}
