#include "collectors/sampler/brief_threads.h"

#include <math.h>
#include <string.h>

/* In a longer life, one period is little, and threads drift out of step. */
#define BRIEF_PERIODS 16
#define NOTABLE_BIRTHS 50
#define NOTABLE_SHARE 0.25

/* Threads that run no code of a module are taken to be of another program. */
struct module_use {
	double threads;
	pid_t last_tid;
};

static bool is_brief(const struct thread_samples *thread, const struct tasks *tasks, double period)
{
	const struct task *task = tasks_find(tasks, thread->tid);

	if (task && !(task->born_in_run && task->ended && task->latest.run < BRIEF_PERIODS * period))
		return false;
	return thread->seconds < BRIEF_PERIODS * period;
}

static struct module_use *use_of_module(struct map *modules, const struct hit *hit)
{
	const char *name = hit->location.symbol->module;

	return map_obtain(modules, name, strlen(name) + 1, sizeof(struct module_use));
}

static double *samples_of_function(struct map *functions, const struct hit *hit)
{
	return map_obtain(functions, &(uintptr_t){(uintptr_t)hit->location.symbol}, sizeof(uintptr_t), sizeof(double));
}

void brief_threads_bound_bias(struct samples *samples, const struct tasks *tasks, double period)
{
	struct map modules = {0}, functions = {0};

	MAP_FOR_EACH (const struct thread_samples, thread, &samples->by_tid) {
		if (!is_brief(thread, tasks, period))
			continue;
		MAP_FOR_EACH (const struct hit, hit, &thread->hits) {
			struct module_use *use = use_of_module(&modules, hit);

			*use = (struct module_use){use->threads + (use->last_tid != thread->tid), thread->tid};
			*samples_of_function(&functions, hit) += hit->samples;
		}
	}
	MAP_FOR_EACH (struct thread_samples, thread, &samples->by_tid) {
		if (!is_brief(thread, tasks, period))
			continue;
		MAP_FOR_EACH (struct hit, hit, &thread->hits)
			hit->bias_bound = use_of_module(&modules, hit)->threads * period * hit->samples /
					  *samples_of_function(&functions, hit);
	}
	map_clear(&modules);
	map_clear(&functions);
}

void brief_threads_explain(double births, double period, struct profile *interval)
{
	double in_ended = 0;

	MAP_FOR_EACH (const struct thread, thread, &interval->threads)
		in_ended += thread->ended ? tally_sum(&thread->tally, Q_USER_TIME) : 0;
	if (births < NOTABLE_BIRTHS ||
	    fmin(in_ended, births * period) <= NOTABLE_SHARE * tally_sum(&interval->total, Q_CPU_TIME))
		return;
	AUTO_FREE char *note = string_format(
		"Many threads or processes were brief. Each is first sampled after %.1f ms, so functions that it runs "
		"before that, or between two samples, can be missing. A higher --freq finds them.",
		period * 1e3);
	profile_note(interval, "brief threads", false, note);
}
