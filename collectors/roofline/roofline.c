#include "collectors/roofline/roofline.h"

#include "base/clock.h"
#include "collectors/roofline/kernels.h"
#include "collectors/roofline/sizes.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

/* Short trials mostly escape interruption, and the best of them is the ceiling. */
#define TRIAL_SECONDS 0.001
#define SECONDS_PER_KERNEL 0.05
#define LEAST_TRIALS 3
#define ROUND_LIMIT (1L << 30)
/* Makes every double about 0.0005, and every page a page of its own. */
#define FILL_BYTE 0x3f

/* In CPU time, so that neither a quota nor other work on this core lowers it. */
static double best_rate(kernel *run, struct workspace workspace)
{
	double best = 0, spent = 0;
	long rounds = 1;

	for (int trials = 0; (trials < LEAST_TRIALS || spent < SECONDS_PER_KERNEL) && rounds < ROUND_LIMIT;) {
		double start = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
		double work = run(workspace, rounds);
		double seconds = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start;

		if (seconds < TRIAL_SECONDS) {
			rounds *= 2;
			continue;
		}
		best = fmax(best, work / seconds);
		spent += seconds;
		trials++;
	}
	return best;
}

static struct ceiling best_of(kernel *const variants[KERNEL_VARIANTS], struct workspace workspace)
{
	struct ceiling ceiling = {.working_set = (double)workspace.bytes};

	for (int i = 0; i < KERNEL_VARIANTS; i++)
		ceiling.rate = fmax(ceiling.rate, best_rate(variants[i], workspace));
	return ceiling;
}

static struct ceiling measure_bandwidth(const struct kernels *kernels, size_t bytes, const char **reason)
{
	void *buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (buffer == MAP_FAILED) {
		*reason = "its working set could not be allocated; raise `ulimit -v`";
		return (struct ceiling){0};
	}
	madvise(buffer, bytes, MADV_HUGEPAGE);
	memset(buffer, FILL_BYTE, bytes);
	struct ceiling ceiling = best_of(kernels->traffic, (struct workspace){buffer, bytes});
	munmap(buffer, bytes);
	return ceiling;
}

static void add_note(struct profile *profile, const struct working_sets *sets)
{
	const struct roofline *roofline = &profile->roofline;
	struct text_buffer note;
	FILE *stream = text_buffer_open(&note);

	fprintf(stream, "Ceilings of one core, timed after the run with %d-bit vectors", roofline->vector_bits);
	for (enum ceiling_id id = 0; id < CEILING_COUNT; id++) {
		const struct ceiling_info *info = ceiling_info(id);
		const char *separator = id ? "," : ":";

		if (roofline->ceilings[id].rate)
			fprintf(stream, "%s %s %.1f %s", separator, info->name, roofline->ceilings[id].rate / 1e9,
				info->unit);
		else if (sets->reasons[id])
			fprintf(stream, "%s %s n/a (%s)", separator, info->name, sets->reasons[id]);
	}
	fputc('.', stream);
	AUTO_FREE char *text = text_buffer_close(&note);
	profile_note(profile, ROOFLINE_TOPIC, false, text);
}

void roofline_measure(struct profile *profile)
{
	const struct kernels *kernels = kernels_for_this_cpu();
	struct working_sets sets = working_sets_for("", sched_getcpu());
	struct ceiling *ceilings = profile->roofline.ceilings;

	profile->roofline.vector_bits = kernels->vector_bits;
	ceilings[CEILING_SCALAR] = best_of(kernels->scalar, (struct workspace){0});
	ceilings[CEILING_VECTOR] = best_of(kernels->vector, (struct workspace){0});
	ceilings[CEILING_VECTOR_SINGLE] = best_of(kernels->vector_single, (struct workspace){0});
	for (enum ceiling_id id = CEILING_L1; id < CEILING_COUNT; id++)
		if (sets.bytes[id])
			ceilings[id] = measure_bandwidth(kernels, (size_t)sets.bytes[id], &sets.reasons[id]);
	add_note(profile, &sets);
}
