/* Functions, and inside one, its code. The threads' view has one of these too, for a single thread. */
#pragma once

#include "ui/views/function_code.h"
#include "ui/views/python_lines.h"
#include "ui/views/view.h"
#include "ui/widgets/table.h"

/* The state of functions_view. Zeroed, it sums over all threads. */
struct functions_state {
	struct table table;
	struct function_code code;
	struct python_lines python;
	bool of_one_thread;
	struct thread_id thread;
};

/* Starts afresh, unless it has that thread already. */
void functions_choose_thread(struct functions_state *view, struct thread_id thread);
