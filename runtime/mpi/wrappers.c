/* The functions that stand in front of the MPI library's: five names for each line of operations.def. */
#include "runtime/mpi/polls.h"

#define EACH_0(f) f(0) /* C has no empty list, so one word is passed on unread */
#define EACH_1(f) f(1)
#define EACH_2(f) EACH_1(f), f(2)
#define EACH_3(f) EACH_2(f), f(3)
#define EACH_4(f) EACH_3(f), f(4)
#define EACH_5(f) EACH_4(f), f(5)
#define EACH_6(f) EACH_5(f), f(6)
#define EACH_7(f) EACH_6(f), f(7)
#define EACH_8(f) EACH_7(f), f(8)
#define EACH_9(f) EACH_8(f), f(9)
#define EACH_10(f) EACH_9(f), f(10)
#define EACH_11(f) EACH_10(f), f(11)
#define EACH_12(f) EACH_11(f), f(12)
#define EACH_13(f) EACH_12(f), f(13)
#define PARAMETER(n) word argument##n
#define ARGUMENT(n) argument##n
#define LIST(...) __VA_ARGS__

#define AT(roles, role, n) ((roles)[(n)-1] == (role) ? (n) : 0)
#define PLACE(roles, role)                                                                                             \
	[ROLE_INDEX(role)] = (AT(roles, role, 1) + AT(roles, role, 2) + AT(roles, role, 3) + AT(roles, role, 4) +      \
			      AT(roles, role, 5) + AT(roles, role, 6) + AT(roles, role, 7) + AT(roles, role, 8) +      \
			      AT(roles, role, 9) + AT(roles, role, 10) + AT(roles, role, 11) + AT(roles, role, 12) +   \
			      AT(roles, role, 13))
#define PLACES(roles)                                                                                                  \
	{                                                                                                              \
		PLACE(roles, 'b'), PLACE(roles, 'n'), PLACE(roles, 'N'), PLACE(roles, 't'), PLACE(roles, 'T'),         \
			PLACE(roles, 'm'), PLACE(roles, 'M'), PLACE(roles, 'u'), PLACE(roles, 'U'), PLACE(roles, 'd'), \
			PLACE(roles, 'f'), PLACE(roles, 'o'), PLACE(roles, 'c'), PLACE(roles, 'q'), PLACE(roles, 'p'), \
			PLACE(roles, 'k'), PLACE(roles, 'r'), PLACE(roles, 's'), PLACE(roles, 'g'), PLACE(roles, 'i'), \
			PLACE(roles, 'j')                                                                              \
	}

#define CALL_WRAPPER(symbol, operation, binding, parameters, arguments)                                                \
	EXPORTED word symbol parameters;                                                                               \
	word symbol parameters                                                                                         \
	{                                                                                                              \
		static struct entry entry = {.name = #symbol};                                                         \
		return intercept((struct wrapper){&entry, &(operation), binding, __builtin_return_address(0)},         \
				 (word[ARGUMENT_LIMIT]){LIST arguments});                                              \
	}
#define POLL_WRAPPER(symbol, operation, binding, parameters, arguments)                                                \
	static struct entry entry_of_##symbol = {.name = #symbol};                                                     \
	static __attribute__((noinline)) word any_##symbol(LIST parameters, const void *return_address)                \
	{                                                                                                              \
		return intercept_poll((struct wrapper){&entry_of_##symbol, &(operation), binding, return_address},     \
				      (word[ARGUMENT_LIMIT]){LIST arguments});                                         \
	}                                                                                                              \
	EXPORTED word symbol parameters;                                                                               \
	word symbol parameters                                                                                         \
	{                                                                                                              \
		struct wrapper wrapper = {&entry_of_##symbol, &(operation), binding, __builtin_return_address(0)};     \
		word result;                                                                                           \
		if (try_quick_poll(wrapper, (word[ARGUMENT_LIMIT]){LIST arguments}, &result))                          \
			return result;                                                                                 \
		return any_##symbol(LIST arguments, wrapper.return_address);                                           \
	}
#define C_WRAPPER(define, symbol, operation, binding, each)                                                            \
	define(symbol, operation, binding, (each(PARAMETER)), (each(ARGUMENT)))
#define FORTRAN_WRAPPER(define, symbol, operation, each)                                                               \
	define(symbol, operation, BINDING_FORTRAN, (each(PARAMETER), word error), (each(ARGUMENT), error))

#define WRAPPERS(define, name, fortran_name, count, shape, roles)                                                      \
	_Static_assert(sizeof(roles) == (count) + 1, "a letter for each argument of MPI_" #name);                      \
	static const struct operation name = {SHAPE_##shape, roles, PLACES(roles "-------------")};                    \
	C_WRAPPER(define, MPI_##name, name, BINDING_C, EACH_##count)                                                   \
	C_WRAPPER(define, PMPI_##name, name, BINDING_PROFILING, EACH_##count)                                          \
	FORTRAN_WRAPPER(define, mpi_##fortran_name##_, name, EACH_##count)                                             \
	FORTRAN_WRAPPER(define, mpi_##fortran_name##_f08_, name, EACH_##count)                                         \
	FORTRAN_WRAPPER(define, mpi_##fortran_name##_f08ts_, name, EACH_##count)
#define OPERATION(...) WRAPPERS(CALL_WRAPPER, __VA_ARGS__)
#define POLL(...) WRAPPERS(POLL_WRAPPER, __VA_ARGS__)

#include "runtime/mpi/operations.def"

/* One iteration of the loop in which Open MPI waits, and of that in UCX, on which MPICH is often built. */
#define PROGRESS(symbol)                                                                                               \
	EXPORTED word symbol(word argument);                                                                           \
	word symbol(word argument)                                                                                     \
	{                                                                                                              \
		static struct entry entry = {.name = #symbol};                                                         \
		return intercept_progress(&entry, argument);                                                           \
	}

PROGRESS(opal_progress)
PROGRESS(ucp_worker_progress)
