#include "collectors/sampler/cpu_time.h"

#include <math.h>
#include <stdlib.h>

/* Less than this is rounding, and not worth a row. */
#define NEGLIGIBLE_SECONDS 1e-7

struct split {
	double cpu, system, sampled;
	double unsampled_for_each; /* second that was sampled, over the thread's life */
};

void cpu_time_deinit(struct cpu_time *cpu_time)
{
	free(cpu_time->sampled.items);
}

/*
 * The limits hold over the thread's life, not in each interval: a thread that runs 1 ms a second is sampled every
 * other second, and would otherwise lose half of each sample.
 */
static struct split book_time(struct time_book *book, double cpu, double system, double sampled)
{
	struct split split = {.cpu = cpu};

	book->cpu += cpu;
	book->kernel_system += system;
	split.system = fmax(0, fmin(book->kernel_system, book->cpu - book->sampled)) - book->system;
	book->system += split.system;
	split.sampled = fmax(0, fmin(sampled, book->cpu - book->system - book->sampled));
	book->sampled += split.sampled;
	split.unsampled_for_each = book->sampled > 0 ? fmax(0, (book->cpu - book->system) / book->sampled - 1) : 0;
	return split;
}

/* The rows that a sample counts in, besides its thread's. */
struct code_rows {
	struct cell *cell;
	struct loop *loop; /* or NULL */
};

static void add_to_code(struct code_rows rows, enum quantity quantity, struct amount amount)
{
	cell_add(rows.cell, quantity, amount);
	if (rows.loop)
		tally_add(&rows.loop->tally, quantity, amount);
}

static void add_class_times(struct profile *interval, struct thread *thread, struct code_rows rows,
			    struct sample_class class, struct amount time)
{
	const struct {
		enum quantity quantity;
		bool applies;
	} parts[] = {{Q_VECTOR_TIME, class.vector},	      {Q_VECTOR_ARITH_TIME, class.vector_arithmetic},
		     {Q_VECTOR_LOAD_TIME, class.vector_load}, {Q_SCALAR_FLOAT_TIME, class.scalar_float},
		     {Q_DIVIDE_TIME, class.divide},	      {Q_SPIN_TIME, class.spinning}};

	for (size_t i = 0; class.known && i < COUNT_OF(parts); i++) {
		struct amount part = parts[i].applies ? time : (struct amount){.source = SOURCE_SAMPLED};

		part.covered = time.sum;
		add_to_code(rows, parts[i].quantity, part);
		profile_add_to_thread(interval, thread, parts[i].quantity, part);
	}
	if (class.known)
		add_to_code(rows, Q_VECTOR_BIT_TIME,
			    (struct amount){.sum = class.vector ? time.sum * class.vector_bits : 0,
					    .covered = time.sum,
					    .source = SOURCE_SAMPLED});
}

static struct site *add_hit(struct profile *interval, struct thread *thread, const struct hit *hit, double share,
			    struct split split)
{
	double seconds = share * split.sampled;
	const struct location *location = &hit->location;
	struct function *function = profile_function(interval, location->symbol->name, location->symbol->module);
	struct site *site =
		function_site(function, profile_module(interval, location->path, location->build_id), location->offset);
	struct code_rows rows = {thread_cell(thread, function),
				 hit->loop ? machine_loop_row(hit->loop, interval) : NULL};
	struct amount samples = {.sum = hit->samples, .source = SOURCE_SAMPLED};
	/* Binomial, and taken per instruction, which errs on the wide side for a function. */
	struct amount time = {
		.sum = seconds, .variance = seconds * seconds * (1 - share) / samples.sum, .source = SOURCE_SAMPLED};

	site->samples += samples.sum;
	site->seconds += seconds;
	add_to_code(rows, Q_SAMPLES, samples);
	profile_add_to_thread(interval, thread, Q_SAMPLES, samples);
	add_class_times(interval, thread, rows, hit->class, time);
	time.bias_bound = fmax(seconds * split.unsampled_for_each, hit->bias_bound);
	add_to_code(rows, Q_CPU_TIME, time);
	add_to_code(rows, Q_USER_TIME, time);
	return site;
}

static void add_remainder(struct profile *interval, struct thread *thread, const char *name, enum quantity kind,
			  struct amount time)
{
	if (fabs(time.sum) < NEGLIGIBLE_SECONDS)
		return;
	struct cell *cell = thread_cell(thread, profile_function(interval, name, ""));
	cell_add(cell, Q_CPU_TIME, time);
	cell_add(cell, kind, time);
}

static void add_split(struct cpu_time *cpu_time, struct profile *interval, struct thread *thread, struct split split,
		      const struct thread_samples *samples)
{
	double user = split.cpu - split.system;

	profile_add_to_thread(interval, thread, Q_CPU_TIME, amount_from_os(split.cpu));
	profile_add_to_thread(interval, thread, Q_USER_TIME, amount_from_os(user));
	profile_add_to_thread(interval, thread, Q_SYSTEM_TIME, amount_from_os(split.system));
	MAP_FOR_EACH (const struct hit, hit, &samples->hits) {
		double share = hit->seconds / samples->seconds;
		struct sampled_time time = hit_time(hit, thread->id, share * split.sampled);

		time.site = add_hit(interval, thread, hit, share, split);
		if (split.sampled > 0)
			*ARRAY_PUSH(cpu_time->sampled) = time;
	}
	add_remainder(interval, thread, FUNCTION_KERNEL, Q_SYSTEM_TIME, amount_from_os(split.system));
	add_remainder(interval, thread, FUNCTION_UNSAMPLED, Q_USER_TIME,
		      (struct amount){.sum = user - split.sampled, .source = SOURCE_SAMPLED});
}

static void mark_as_partly_sampled(struct tally *row, double doubt)
{
	tally_add(row, Q_CPU_TIME, (struct amount){.bias_bound = doubt, .source = SOURCE_SAMPLED});
	tally_add(row, Q_USER_TIME, (struct amount){.bias_bound = doubt, .source = SOURCE_SAMPLED});
}

/* Stops come in bursts, so those since a thread's last reading tell only roughly how long it ran on. */
static double doubt_about_the_end(const struct task *task, const struct samples *samples)
{
	return samples->some_from_stops ? task->sampled_since_reading : 0;
}

static void report_other_threads(struct cpu_time *cpu_time, const double *kernel_total,
				 const struct thread_samples *samples, struct profile *interval)
{
	struct time_book *book = &cpu_time->others;

	cpu_time->others_sampled += samples->seconds;
	/* The kernel's total lacks a process that nobody in the target waited for, but its samples are there. */
	double cpu = fmax(kernel_total[USAGE_CPU_TIME] - cpu_time->threads_cpu, cpu_time->others_sampled);
	double system = fmax(
		0, fmin(kernel_total[USAGE_SYSTEM_TIME] - cpu_time->threads_system, cpu - cpu_time->others_sampled));
	if (fabs(cpu - book->cpu) + fabs(system - book->kernel_system) < NEGLIGIBLE_SECONDS &&
	    !map_count(&samples->hits))
		return;

	struct thread *others = profile_thread(interval, OTHER_THREADS_ID);
	others->ended = true;
	add_split(cpu_time, interval, others,
		  book_time(book, cpu - book->cpu, system - book->kernel_system, samples->seconds), samples);
}

void cpu_time_report(struct cpu_time *cpu_time, struct tasks *tasks, const struct samples *samples,
		     struct profile *interval)
{
	double doubt = 0;

	cpu_time->sampled.count = 0;
	MAP_FOR_EACH (struct task, task, &tasks->by_tid) {
		const struct thread_samples *own = samples_of(samples, task->id.tid);
		struct thread *thread = profile_thread(interval, task->id);

		if (task_ends_with_samples(task)) {
			double own_doubt = doubt_about_the_end(task, samples);

			mark_as_partly_sampled(&thread->tally, own_doubt);
			doubt += own_doubt;
		}
		struct split split =
			book_time(&task->book, TASK_GROWTH(task, run), TASK_GROWTH(task, system), own->seconds);
		cpu_time->threads_cpu += split.cpu;
		cpu_time->threads_system += split.system;
		add_split(cpu_time, interval, thread, split, own);
	}
	report_other_threads(cpu_time, tasks->processes.total, samples_of(samples, 0), interval);
	/* So it is with the total, if the target's own parent took its last figures away. */
	if (!map_count(&tasks->processes.by_pid) && interval->run.frequency > 0)
		mark_as_partly_sampled(&interval->total, doubt);
}
