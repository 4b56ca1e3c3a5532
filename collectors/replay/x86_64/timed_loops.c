#include "collectors/replay/x86_64/timed_loops.h"

#include "base/clock.h"
#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <unistd.h>

#define ITERATIONS 1000
#define UNROLLED 16

/* An interrupt can only slow a loop down, so the fastest of a few is the true one. */
static double seconds_each(void (*loop)(uint64_t left))
{
	double fastest = INFINITY;

	for (int i = 0; i < 3; i++) {
		double start = clock_now();

		loop(ITERATIONS);
		fastest = fmin(fastest, clock_now() - start);
	}
	return fastest / ITERATIONS / UNROLLED;
}

#define CHAIN(instruction)                                                                                             \
	__asm__ volatile("1: .rept %c[count];" instruction "; .endr; dec %[left]; jnz 1b"                              \
			 : [link] "+r"(link), [left] "+r"(left)                                                        \
			 : [count] "i"(UNROLLED)                                                                       \
			 : "cc")

/* One cycle each on every x86-64 processor. Adding a constant is not: some fold it away. */
static void add(uint64_t left)
{
	uint64_t link = 1;

	CHAIN("add %[link], %[link]");
}

static void multiply(uint64_t left)
{
	uint64_t link = 1;

	CHAIN("imul %[link], %[link]");
}

/* As many chains as the models take a core to advance in each cycle. */
static void add_in_parallel(uint64_t left)
{
	uint64_t a = 1, b = 1, c = 1, d = 1;

	__asm__ volatile("1: .rept %c[count]; add %0, %0; add %1, %1; add %2, %2; add %3, %3; .endr; dec %4; jnz 1b"
			 : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(left)
			 : [count] "i"(UNROLLED)
			 : "cc");
}

static void spin(uint64_t left)
{
	uint64_t link = 1;

	left /= UNROLLED;
	CHAIN("pause");
}

static void fence(uint64_t left)
{
	uint64_t link = 1;

	left /= UNROLLED * UNROLLED;
	CHAIN("mfence");
}

static void call_the_kernel(uint64_t left)
{
	for (left /= UNROLLED; left; left--)
		getppid();
}

/* On the bits of a sequence that never comes round, or of one that stays 0. */
static void branch_on_bits(uint64_t left, uint64_t bits)
{
	for (left *= UNROLLED / 4; left; left--) {
		bits ^= bits << 13;
		bits ^= bits >> 7;
		bits ^= bits << 17;
		__asm__ volatile("test $1, %[bits]; jz 1f; nop; 1:" : : [bits] "r"(bits) : "cc");
	}
}

static void branch_at_random(uint64_t left)
{
	branch_on_bits(left, clock_now() * 1e9);
}

static void branch_alike(uint64_t left)
{
	volatile uint64_t none = 0;

	branch_on_bits(left, none);
}

#define DIVIDE(setup, division, cleanup)                                                                               \
	__asm__ volatile(setup "; 1: .rept %c[count];" division "; .endr; dec %[left]; jnz 1b;" cleanup                \
			 : [left] "+r"(left)                                                                           \
			 : [count] "i"(UNROLLED), [number] "m"((const double){M_PI})                                   \
			 : "xmm0", "xmm1", "cc")

static void divide_128(uint64_t left)
{
	DIVIDE("movsd %[number], %%xmm1; unpcklpd %%xmm1, %%xmm1", "movapd %%xmm1, %%xmm0; divpd %%xmm1, %%xmm0", "");
}

static void divide_256(uint64_t left)
{
	DIVIDE("vbroadcastsd %[number], %%ymm1", "vdivpd %%ymm1, %%ymm1, %%ymm0", "vzeroupper");
}

#define LOAD(address, first)                                                                                           \
	__asm__ volatile("1: .rept %c[count]; mov " address ", %[link]; .endr; dec %[left]; jnz 1b"                    \
			 : [left] "+r"(left), [link] "+r"(first)                                                       \
			 : [count] "i"(UNROLLED), [cell] "r"(&cell), "m"(cell)                                         \
			 : "cc")

static void load_plainly(uint64_t left)
{
	const void *cell = &cell, *link = cell;

	LOAD("(%[link])", link);
}

static void load_by_index(uint64_t left)
{
	uint64_t cell = 0, link = 0;

	LOAD("(%[cell], %[link], 8)", link);
}

#define UPDATE(instruction)                                                                                            \
	__asm__ volatile("1: .rept %c[count];" instruction "; .endr; dec %[left]; jnz 1b"                              \
			 : [left] "+r"(left), "+m"(cell)                                                               \
			 : [count] "i"(UNROLLED), [cell] "r"(&cell)                                                    \
			 : "cc")

static void update_plainly(uint64_t left)
{
	uint64_t cell = 0;

	UPDATE("add %[left], (%[cell])");
}

static void update_atomically(uint64_t left)
{
	uint64_t cell = 0;

	left /= UNROLLED;
	UPDATE("lock add %[left], (%[cell])");
}

/* Some processors take 150 cycles for each, so there are few. */
#define ON_NUMBER(name, operation, operand)                                                                            \
	static void name(uint64_t left)                                                                                \
	{                                                                                                              \
		left /= UNROLLED;                                                                                      \
		__asm__ volatile("movsd %[first], %%xmm1; movsd %[second], %%xmm2; 1: .rept %c[count];"                \
				 "movapd %%xmm1, %%xmm0;" operation " %%xmm2, %%xmm0; .endr; dec %[left]; jnz 1b"      \
				 : [left] "+r"(left)                                                                   \
				 : [count] "i"(UNROLLED), [first] "m"((const double){operand}),                        \
				   [second] "m"((const double){M_PI})                                                  \
				 : "xmm0", "xmm1", "xmm2", "cc");                                                      \
	}
ON_NUMBER(add_normal, "addsd", M_E)
ON_NUMBER(add_subnormal, "addsd", DBL_MIN / 1000)
ON_NUMBER(multiply_normal, "mulsd", M_E)
ON_NUMBER(multiply_subnormal, "mulsd", DBL_MIN / 1000)
ON_NUMBER(divide_normal, "divsd", M_E)
ON_NUMBER(divide_subnormal, "divsd", DBL_MIN / 1000)

/* Less than a cycle is the noise of such brief loops. */
static double subnormal_cycles(double hz, void (*normal)(uint64_t left), void (*subnormal)(uint64_t left))
{
	return fmax(0, floor(hz * (seconds_each(subnormal) - seconds_each(normal)) * UNROLLED));
}

/* Another thread on the core delays a chain of multiplications much less than one of additions. */
double measure_clock_hz(const struct machine *machine)
{
	return machine->multiplication_cycles / seconds_each(multiply);
}

double measure_crowding(double clock_hz)
{
	return fmax(1, clock_hz * seconds_each(add_in_parallel));
}

void time_the_core(struct machine *machine)
{
	double addition = INFINITY, multiplication = INFINITY;

	for (int i = 0; i < UNROLLED; i++) {
		addition = fmin(addition, seconds_each(add));
		multiplication = fmin(multiplication, seconds_each(multiply));
	}
	machine->multiplication_cycles = round(multiplication / addition);
	double hz = measure_clock_hz(machine);
	machine->division_cycles[0] = hz * seconds_each(divide_128);
	machine->division_cycles[1] = hz * seconds_each(__builtin_cpu_supports("avx") ? divide_256 : divide_128);
	/* Running the widest can lower the clock of the whole core. */
	machine->division_cycles[2] = 2 * machine->division_cycles[1];
	machine->load_cycles[0] = hz * seconds_each(load_plainly);
	machine->load_cycles[1] = hz * seconds_each(load_by_index);
	machine->forwarding_cycles = fmax(0, hz * seconds_each(update_plainly) - 1);
	machine->locked_cycles = hz * seconds_each(update_atomically) * UNROLLED;
	machine->subnormal_cycles[ARITHMETIC_ADD] = subnormal_cycles(hz, add_normal, add_subnormal);
	machine->subnormal_cycles[ARITHMETIC_MULTIPLY] = subnormal_cycles(hz, multiply_normal, multiply_subnormal);
	machine->subnormal_cycles[ARITHMETIC_DIVIDE] = subnormal_cycles(hz, divide_normal, divide_subnormal);
	machine->fence_cycles = hz * seconds_each(fence) * UNROLLED * UNROLLED;
	machine->pause_cycles = hz * seconds_each(spin) * UNROLLED;
	machine->system_call_cycles = hz * seconds_each(call_the_kernel) * UNROLLED * UNROLLED;
	/* A quarter as many branches ran, and half of those were mispredicted. */
	machine->misprediction_cycles = hz * fmax(0, seconds_each(branch_at_random) - seconds_each(branch_alike)) * 8;
}
