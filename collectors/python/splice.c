#include "collectors/python/splice.h"

#include "model/python.h"
#include "model/stack_times.h"

#include <string.h>

static const struct symbol unknown_python = {FUNCTION_PYTHON, ""}, gil = {FUNCTION_GIL, ""},
			   lock = {FUNCTION_PYTHON_LOCK, ""}, inferred_symbol = {FUNCTION_INFERRED, ""};

static bool begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

size_t find_evaluation(const struct unwound *unwound)
{
	size_t i = 0;

	while (i < unwound->depth &&
	       !begins_with(unwound->symbols[i]->name + (*unwound->symbols[i]->name == '_'), "PyEval_EvalFrame"))
		i++;
	return i;
}

bool is_in_blas(const struct unwound *unwound)
{
	for (size_t i = 0; i < unwound->depth; i++)
		if (strstr(unwound->symbols[i]->module, "blas"))
			return true;
	return false;
}

/* It waits in the library's outermost function, or in the C library. Only kernels in assembly cannot be unwound. */
bool works_for_blas_caller(const struct unwound *unwound)
{
	const char *module = unwound->symbols[0]->module;
	bool is_within = !unwound->complete;

	for (size_t i = 1; i < unwound->depth; i++)
		is_within |= unwound->symbols[i]->module == module;
	return is_within && strstr(module, "blas");
}

/* A program that has the interpreter linked in keeps its own functions. */
static bool is_interpreters(const struct symbol *symbol, const char *interpreter)
{
	return module_is_cpython(symbol->module) ||
	       (!strcmp(symbol->module, interpreter) &&
		(begins_with(symbol->name + (*symbol->name == '_'), "Py") || begins_with(symbol->name, "take_gil")));
}

/* The interpreter's frame that has called the C library, or 0. */
static size_t caller_of_library(const struct unwound *unwound, const char *interpreter)
{
	for (size_t i = 0; i < unwound->depth; i++) {
		const struct symbol *frame = unwound->symbols[i];

		if (is_interpreters(frame, interpreter))
			return i;
		if (!*frame->module || !frame_is_system_code(frame->name, frame->module))
			break;
	}
	return 0;
}

static bool waits_for(const struct symbol *symbol, const char *what)
{
	return strstr(symbol->name, what) && strstr(symbol->name, "wait");
}

/* The function that takes the GIL often has no name, but the interpreter's other locks are all semaphores. */
void mark_wait_for_gil(struct unwound *unwound, const char *interpreter)
{
	size_t i = caller_of_library(unwound, interpreter);

	if (i &&
	    (begins_with(unwound->symbols[i]->name, "take_gil") || waits_for(unwound->symbols[i - 1], "pthread_cond_")))
		unwound->symbols[i] = &gil;
}

/* The library builds its conditions, queues and pools from the same semaphores. */
void mark_wait_for_lock(struct unwound *unwound, const char *interpreter, const struct python_stack *stack)
{
	static const char *const builders[] = {"/threading.py", "/concurrent/futures/", "/multiprocessing/"};
	size_t i = caller_of_library(unwound, interpreter), evaluation = find_evaluation(unwound);
	bool is_lock = i && waits_for(unwound->symbols[i - 1], "sem_");

	for (size_t builder = 0; is_lock && builder < COUNT_OF(builders); builder++)
		is_lock = !strstr(stack->text + stack->frames[0].file, builders[builder]);
	for (size_t caller = i; is_lock && caller < evaluation; caller++)
		is_lock = !begins_with(unwound->symbols[caller]->module, "_queue.");
	if (is_lock)
		unwound->symbols[i] = &lock;
}

struct splicing {
	const struct unwound *native;
	const char *interpreter;
	const struct python_stack *stack;
	struct python_symbols *symbols;
	struct python_origin origin;

	size_t next;	      /* of the Python frames */
	bool is_inferred;     /* a mark is owed to the next native frame */
	size_t worth_keeping; /* the depth without the frames that only start a thread */
	struct unwound *result;
};

static void add(struct splicing *splicing, const struct symbol *symbol, uint64_t address)
{
	struct unwound *result = splicing->result;

	if (result->depth == STACK_DEPTH_LIMIT) {
		result->complete = false;
	} else if (!result->depth || result->symbols[result->depth - 1] != symbol) {
		result->addresses[result->depth] = address;
		result->symbols[result->depth++] = symbol;
	}
}

static void add_python_frame(struct splicing *splicing, const struct python_frame *frame)
{
	const struct unwound *result = splicing->result;
	const char *text = splicing->stack->text;
	const struct python_file *file = python_file(splicing->symbols, text + frame->file, splicing->origin);
	AUTO_FREE char *name = string_format(frame->is_compiled ? "[compiling %s]" : "%s", text + frame->name);
	const struct symbol *function = file ? python_function_symbol(splicing->symbols, file, name) : NULL;
	bool recurs = result->depth && function == result->symbols[result->depth - 1];
	const struct symbol *line = function && frame->line > 0 && !recurs
					    ? python_line_symbol(splicing->symbols, file, frame->line)
					    : NULL;

	if (line)
		add(splicing, line, 0);
	add(splicing, function ?: &unknown_python, 0);
	splicing->is_inferred = false;
	splicing->worth_keeping = result->depth;
}

static void add_python_frames_below(struct splicing *splicing, uint64_t top)
{
	const struct python_stack *stack = splicing->stack;

	/* One with no anchor comes last. */
	while (splicing->next < stack->depth && stack->frames[splicing->next].anchor - 1 <= top - 1 && top)
		add_python_frame(splicing, &stack->frames[splicing->next++]);
}

static void add_native_frame(struct splicing *splicing, size_t i)
{
	const struct symbol *symbol = splicing->native->symbols[i];

	if (!strcmp(symbol->name, FUNCTION_INFERRED)) {
		splicing->is_inferred = true;
		return;
	}
	/* The trampolines of -X perf repeat the frames that were read. */
	if (is_interpreters(symbol, splicing->interpreter) || (splicing->stack && begins_with(symbol->name, "py::")))
		return;
	if (splicing->is_inferred)
		add(splicing, &inferred_symbol, 0);
	splicing->is_inferred = false;
	add(splicing, symbol, splicing->native->addresses[i]);
	if (!frame_is_system_code(symbol->name, symbol->module))
		splicing->worth_keeping = splicing->result->depth;
}

static void add_own_frames(struct splicing *splicing)
{
	const struct unwound *native = splicing->native;
	const struct python_stack *stack = splicing->stack;

	for (size_t i = 0; i < native->depth; i++) {
		add_python_frames_below(splicing, native->frame_tops[i]);
		if (splicing->next == stack->depth && !stack->complete)
			return;
		if (i)
			add_native_frame(splicing, i);
	}
}

static void add_workers_frames(struct splicing *splicing)
{
	for (size_t i = 1; i < splicing->native->depth; i++)
		if (splicing->native->symbols[i]->module == splicing->native->symbols[0]->module)
			add_native_frame(splicing, i);
}

void splice_python_frames(struct unwound *unwound, const char *interpreter, const struct python_stack *stack,
			  struct python_symbols *symbols, struct python_origin origin)
{
	const struct unwound native = *unwound;
	const struct symbol *leaf = native.symbols[0];
	struct splicing splicing = {&native, interpreter, stack, symbols, origin, .result = unwound};
	size_t evaluation = find_evaluation(&native);

	unwound->depth = 1;
	unwound->complete = stack && stack->complete;
	/* What has no name says less than the line that it works for. */
	unwound->hides_innermost = !evaluation || (module_is_cpython(leaf->module) && strstr(leaf->name, "+0x"));
	if (!stack) {
		for (size_t i = 1; i < evaluation; i++)
			add_native_frame(&splicing, i);
		add(&splicing, &unknown_python, 0);
		return;
	}
	if (stack->outcome == PYTHON_OWN_FRAMES)
		add_own_frames(&splicing);
	else
		add_workers_frames(&splicing);
	while (splicing.next < stack->depth)
		add_python_frame(&splicing, &stack->frames[splicing.next++]);
	unwound->depth = splicing.worth_keeping;
	unwound->context = python_stack_key(stack);
}

void stack_of_python_frames(struct unwound *unwound, const struct python_stack *stack, struct python_symbols *symbols,
			    struct python_origin origin)
{
	struct splicing splicing = {.stack = stack, .symbols = symbols, .origin = origin, .result = unwound};

	unwound->depth = 0;
	unwound->complete = stack->complete;
	while (splicing.next < stack->depth)
		add_python_frame(&splicing, &stack->frames[splicing.next++]);
}
