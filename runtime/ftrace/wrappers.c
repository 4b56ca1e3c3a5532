/* Library functions that change where a thread is, or what an address means, without any hook being called. */
#undef _FORTIFY_SOURCE /* which would rename longjmp */

#include "runtime/ftrace/hooks.h"
#include "runtime/ftrace/modules.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <ucontext.h>
#include <unistd.h>

#define STATUS_NOT_FOUND 127

/*
 * A version that is not the default is found when the program runs but not when it is linked. So the linker still
 * brings in the real library, and a program that has it built in is left alone.
 */
#define WRAPS(name, version) __asm__(".symver wrapped_" #name ", " #name "@" version)

static void *find_next(void **known, const char *name)
{
	if (!SHARED_READ(*known)) {
		CRITICAL_SECTION;

		SHARED_WRITE(*known, dlsym(RTLD_NEXT, name));
	}
	return SHARED_READ(*known);
}

static void *find_through(const char *library, const char *name)
{
	void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD), *function = handle ? dlsym(handle, name) : NULL;

	if (handle)
		dlclose(handle);
	return function;
}

/* The library may have been loaded for a plug-in only, and then different callers may have different copies. */
static void *find_real(void **known, const char *name, const void *caller, const char *usual_library)
{
	void *real = find_next(known, name);
	Dl_info object;

	if (real)
		return real;
	CRITICAL_SECTION;
	real = dladdr(caller, &object) ? find_through(object.dli_fname, name) : NULL;
	real = real ? real : find_through(usual_library, name);
	if (real)
		return real;
	/* As the dynamic linker would have, had it not found the stand-in. */
	process_warn("undefined symbol: %s; link with %s", name, usual_library);
	_exit(STATUS_NOT_FOUND);
}

#define REAL(name, caller, usual_library)                                                                              \
	__extension__({                                                                                                \
		static void *known;                                                                                    \
		(__typeof__(&wrapped_##name))find_real(&known, #name, caller, usual_library);                          \
	})

EXPORTED int dlclose(void *handle)
{
	static void *real;
	int result = ((int (*)(void *))find_next(&real, "dlclose"))(handle);
	CRITICAL_SECTION;

	modules_forget_unloaded();
	return result;
}

/* These are called in signal handlers, where it would be too late to look for them. */
#define WRAP_JUMP(name)                                                                                                \
	static void *real_##name;                                                                                      \
	__attribute__((constructor)) static void find_##name(void)                                                     \
	{                                                                                                              \
		find_next(&real_##name, #name);                                                                        \
	}                                                                                                              \
	EXPORTED void wrapped_##name(jmp_buf place, int value) __asm__(#name);                                         \
	void wrapped_##name(jmp_buf place, int value)                                                                  \
	{                                                                                                              \
		hooks_note_jump(JUMP_LONG);                                                                            \
		((void (*)(jmp_buf, int))find_next(&real_##name, #name))(place, value);                                \
	}

WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)

static void *real_swapcontext, *real_setcontext;

__attribute__((constructor)) static void find_context_functions(void)
{
	find_next(&real_swapcontext, "swapcontext");
	find_next(&real_setcontext, "setcontext");
}

static uintptr_t stack_pointer_in(const ucontext_t *context)
{
#ifdef __x86_64__
	return context->uc_mcontext.gregs[REG_RSP];
#else
	return context->uc_mcontext.sp;
#endif
}

/* Out of line, so that nothing on the wrapper's own stack keeps it from ending in a jump. */
__attribute__((noinline)) static void *before_switch(void **known, const char *name, uintptr_t from,
						     const ucontext_t *to, enum jump jump)
{
	hooks_note_switch(from, stack_pointer_in(to), jump);
	return find_next(known, name);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc has reserved names for them. */
/* It must leave no frame behind, since a context may be resumed more than once. */
EXPORTED int swapcontext(ucontext_t *restrict saved, const ucontext_t *restrict next)
{
	return ((__typeof__(&swapcontext))before_switch(&real_swapcontext, "swapcontext", CALLERS_STACK, next,
							JUMP_NONE))(saved, next);
}

EXPORTED int setcontext(const ucontext_t *next)
{
	return ((__typeof__(&setcontext))before_switch(&real_setcontext, "setcontext", CALLERS_STACK, next, JUMP_LONG))(
		next);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Clang calls no exit hooks while an exception unwinds. */
WRAPS(__cxa_begin_catch, "CXXABI_1.3");
EXPORTED void *wrapped___cxa_begin_catch(void *exception); /* NOLINT(bugprone-reserved-identifier) */
void *wrapped___cxa_begin_catch(void *exception)
{
	hooks_note_jump(JUMP_CATCH);
	return REAL(__cxa_begin_catch, __builtin_return_address(0), "libstdc++.so.6")(exception);
}

/* GCC moves the body of a parallel construct into a function that it does not instrument. */
struct parallel_body {
	void *owner;
	void (*run)(void *data);
	void *data;
};

static void run_body(void *argument)
{
	const struct parallel_body *body = argument;

	if (body->owner)
		hooks_run_as(body->owner, body->run, body->data);
	else
		body->run(body->data);
}

#define UNWRAP(...) __VA_ARGS__
#define WRAP_PARALLEL(name, version, parameters, arguments)                                                            \
	WRAPS(name, version);                                                                                          \
	EXPORTED void wrapped_##name(void (*run)(void *), void *data, unsigned threads, UNWRAP parameters);            \
	void wrapped_##name(void (*run)(void *), void *data, unsigned threads, UNWRAP parameters)                      \
	{                                                                                                              \
		struct parallel_body body = {ftrace_current_function(), run, data};                                    \
                                                                                                                       \
		REAL(name, run, "libgomp.so.1")(run_body, &body, threads, UNWRAP arguments);                           \
	}
#define WRAP_CHUNKED_LOOP(name, version)                                                                               \
	WRAP_PARALLEL(name, version, (long start, long end, long step, long chunk, unsigned flags),                    \
		      (start, end, step, chunk, flags))
#define WRAP_RUNTIME_LOOP(name, version)                                                                               \
	WRAP_PARALLEL(name, version, (long start, long end, long step, unsigned flags), (start, end, step, flags))

WRAP_PARALLEL(GOMP_parallel, "GOMP_4.0", (unsigned flags), (flags))
WRAP_PARALLEL(GOMP_parallel_sections, "GOMP_4.0", (unsigned count, unsigned flags), (count, flags))
WRAP_CHUNKED_LOOP(GOMP_parallel_loop_dynamic, "GOMP_4.0")
WRAP_CHUNKED_LOOP(GOMP_parallel_loop_guided, "GOMP_4.0")
WRAP_CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic, "GOMP_4.5")
WRAP_CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_guided, "GOMP_4.5")
WRAP_RUNTIME_LOOP(GOMP_parallel_loop_runtime, "GOMP_4.0")
WRAP_RUNTIME_LOOP(GOMP_parallel_loop_nonmonotonic_runtime, "GOMP_5.0")
WRAP_RUNTIME_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime, "GOMP_5.0")
