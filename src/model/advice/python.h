/* Advice for those who write Python, and cannot change the native code that it calls. */
#pragma once

#include "model/advice/advice.h"

/* For a row that is a Python function or line. */
struct advice advice_for_python(const struct profile *profile, const struct function *row);
void add_python_advice(struct advice_list *list, const struct profile *profile);
