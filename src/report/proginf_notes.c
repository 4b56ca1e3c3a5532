#include "report/proginf_parts.h"

#include "report/prose.h"

#include <string.h>

struct absence {
	const char *reason;
	bool in_total[METRIC_COUNT], in_rows[METRIC_COUNT];
};

static struct absence *note_value(struct page *page, struct value value)
{
	if (value_known(value)) {
		page->has_estimates |= value.source == SOURCE_ESTIMATED;
		return NULL;
	}
	struct absence *absence = map_obtain(&page->absences, value.reason, strlen(value.reason), sizeof(*absence));
	absence->reason = value.reason;
	return absence;
}

void note_total_value(struct page *page, enum metric_id metric, struct value value)
{
	struct absence *absence = note_value(page, value);

	if (absence)
		absence->in_total[metric] = true;
}

void note_row_value(struct page *page, enum metric_id metric, struct value value)
{
	/* What the whole run lacks is explained once, for its own line. */
	if (!value_known(value) && !value_known(metric_value(metric, page->profile, &page->profile->total)))
		return;
	struct absence *absence = note_value(page, value);
	if (absence)
		absence->in_rows[metric] = true;
}

void print_metric_name(FILE *stream, enum metric_id id)
{
	const char *label = metric_info(id)->label, *unit = strstr(label, " (");
	const char *end = unit && strcmp(unit, " (Real)") != 0 ? unit : strchr(label, '\0');

	for (; label < end; label++)
		fputc(*label >= 'A' && *label <= 'Z' ? *label - 'A' + 'a' : *label, stream);
}

static void finish_note(const struct page *page, struct text_buffer *note)
{
	AUTO_FREE char *text = text_buffer_close(note);

	if (*text)
		prose_print(page->stream, '-', text);
}

static void print_mean(const struct page *page)
{
	AUTO_FREE char *text = string_format("Figures are for the mean of %d runs, and intervals take in their spread.",
					     page->profile->run.mean_of);

	if (page->profile->run.mean_of > 1)
		prose_print(page->stream, '-', text);
}

static void print_sources(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct value verified = metric_value(METRIC_REPLAYED_PERCENT, profile, &profile->total);
	double samples = tally_sum(&profile->total, Q_SAMPLES);
	struct text_buffer note;
	FILE *stream = text_buffer_open(&note);

	fputs("Sources: the kernel's accounting for CPU time, waits and memory", stream);
	if (samples > 0)
		fprintf(stream, "; %.0f timer sample%s for functions and vector time", samples, samples > 1 ? "s" : "");
	if (profile->run.counts_from && tally_find(&profile->total, Q_INSTRUCTIONS))
		fprintf(stream, "; %s for counts", profile->run.counts_from);
	if (value_known(verified) && profile_value(profile, &profile->total, Q_INSTRUCTIONS).source != SOURCE_EXACT)
		fprintf(stream, ", verified for %.0f%% of user time", verified.number);
	fputs(page->has_estimates ? ". Estimates are marked with ~." : ".", stream);
	finish_note(page, &note);
}

static void print_errors(const struct page *page)
{
	static const enum metric_id main_estimates[] = {
		METRIC_INSTRUCTIONS,	METRIC_FLOP_COUNT, METRIC_VECTOR_OP_RATIO,
		METRIC_CACHE_MISS_TIME, METRIC_CPI,	   METRIC_THROTTLED_TIME};
	struct text_buffer note;
	FILE *stream = text_buffer_open(&note);

	for (size_t i = 0; i < COUNT_OF(main_estimates); i++) {
		enum unit unit = metric_info(main_estimates[i])->unit;
		struct value value = metric_value(main_estimates[i], page->profile, &page->profile->total);

		if (!value_known(value) || value.error <= 0)
			continue;
		fputs(ftell(stream) ? ", " : "95% intervals: ", stream);
		print_metric_name(stream, main_estimates[i]);
		if (unit == UNIT_COUNT && value.number > value.error)
			fprintf(stream, " +-%.1f%%", 100 * value.error / value.number);
		else if (unit == UNIT_PERCENT)
			fprintf(stream, " +-%.1f points", value.error);
		else
			fprintf(stream, " +-%.*f%s", unit == UNIT_COUNT ? 0 : 3, value.error,
				unit == UNIT_SECONDS ? " s" : "");
	}
	if (ftell(stream))
		fputc('.', stream);
	finish_note(page, &note);
}

static void print_absence(const struct page *page, const struct absence *absence)
{
	struct text_buffer note;
	FILE *stream = text_buffer_open(&note);
	size_t columns = 0;

	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (absence->in_total[id]) {
			fputs(ftell(stream) ? ", " : "n/a for ", stream);
			print_metric_name(stream, id);
		}
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (absence->in_rows[id]) {
			fputs(ftell(stream) ? ", " : "n/a for ", stream);
			fprintf(stream, "%s%s", columns++ ? "" : "some rows' ", metric_info(id)->column);
		}
	fprintf(stream, ": %s", absence->reason);
	finish_note(page, &note);
}

static void print_profile_notes(const struct page *page, bool warnings)
{
	MAP_FOR_EACH (const struct note, note, &page->profile->notes)
		if (note->warning == warnings)
			prose_print(page->stream, warnings ? '!' : '-', note->text);
}

void print_notes(struct page *page)
{
	fputs("\n  Notes\n", page->stream);
	print_profile_notes(page, true);
	print_mean(page);
	print_sources(page);
	print_errors(page);
	print_profile_notes(page, false);
	MAP_FOR_EACH (const struct absence, absence, &page->absences)
		print_absence(page, absence);
	map_clear(&page->absences);
}
