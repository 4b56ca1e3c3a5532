/* Advice on serial code, uneven work and locks in an OpenMP program. */
#pragma once

#include "model/advice/advice.h"
#include "model/metrics/metric.h"
#include "model/parallel.h"

struct advice advice_for_parallel_row(const struct profile *profile, const struct parallel_row *row);
void add_openmp_advice(struct advice_list *list, const struct profile *profile);
/* The likeliest reason why threads are in this one of the runtime's waits; none for any other function. */
struct advice advice_for_openmp_wait(const struct profile *profile, const struct function *function);
/* The same for the wait in which a thread spins most, if it spins much. */
struct advice advice_for_openmp_thread(const struct profile *profile, const struct thread *thread);
/* For a row whose waits in the runtime have no known reason. */
struct advice advice_on_openmp_spinning(struct metric_input in);
/* Every team spins a little, and much spinning is best told of by its cause. */
bool openmp_wait_needs_no_advice(const struct profile *profile, const struct function *function);
