/* Advice on time that is spent blocked or in the kernel. */
#pragma once

#include "model/advice/advice.h"

/* For a thread or a whole program that seldom wants a CPU. */
struct advice advice_on_blocking(const struct tally *row, double elapsed);
void add_wait_advice(struct advice_list *list, const struct profile *profile);
void add_kernel_advice(struct advice_list *list, const struct profile *profile);
