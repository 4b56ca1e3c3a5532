/*
 * When to look at a thread so as to find it where its next sample is due. The kernel leaves out a sample that falls in
 * kernel mode, so one that has not come by then stands for a period of kernel time.
 */
#pragma once

struct due_sample {
	double period, due; /* in the thread's CPU time */
	double wait; /* elapsed seconds until the next check; infinite once the thread has slept through too many */
	unsigned early_checks;
};

struct due_sample due_sample_after(double cpu_time, double period);
/* After that wait. Returns the kernel time that the thread's present place stands for, if any. */
double due_sample_check(struct due_sample *sample, double cpu_time);
