/* The target's Python processes, and their frames in its stacks. See docs/python.md. */
#pragma once

#include "collectors/python/catcher.h"
#include "collectors/python/counts.h"
#include "collectors/sampler/samples.h"
#include "collectors/stacks/stack_sampler.h"
#include "runtime/shared/timer_segment.h"

struct python {
	struct python_table own_table;
	struct python_table *timers_table; /* in the preloaded timer's segment; or NULL */
	struct catcher catcher;
	struct map processes, threads;
	struct map listed; /* struct python_thread, by pid and id: where a long list of threads had each */
	struct python_symbols symbols;
	struct python_memory memory;
	struct python_stack stack; /* for the sample in hand */
	struct python_counts counts;
	const struct samples *timer_samples;
	struct stack_times in_gaps; /* kernel time between samples, in this interval */
	double samples;		    /* of Python code, over the run */
	double read, unknown;	    /* those whose frames were read; those that have no stand-in's either */
	char *problem;		    /* with the last interpreter that cannot be read */
};

/* It must not move afterwards. */
void python_init(struct python *python, struct stack_sampler *stacks, const struct samples *timer_samples);
void python_deinit(struct python *python); /* after the stream */
/* Tells the preloaded timer where to find the frames. The segment may be NULL. */
void python_serve_timer(struct python *python, struct timer_segment *segment);
/* Between drains: has the rings of stacks watched for as long as there is a Python process. */
void python_watch(struct python *python, struct stream *stream);
/* Zeroed for a process that has none. */
struct python_interpreter python_interpreter_of(const struct python *python, pid_t pid);
/* Once the interval has its table of kernel time. Also adds notes, and forgets what has ended. */
void python_report(struct python *python, const struct tasks *tasks, struct profile *interval);
