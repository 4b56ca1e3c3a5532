#include "collectors/replay/x86_64/chains.h"

#include "base/clock.h"

#include <math.h>
#include <stdint.h>

#define TURNS 1000
#define DIVISIONS 16
#define LOADS 16

/* An interrupt can only slow a loop down, so the fastest of a few is the true one. */
static double fastest_turn(void (*loop)(uint64_t turns))
{
	double fastest = INFINITY;

	for (int i = 0; i < 3; i++) {
		double start = clock_now();

		loop(TURNS);
		fastest = fmin(fastest, clock_now() - start);
	}
	return fastest / TURNS;
}

static void multiply(uint64_t turns)
{
	uint64_t link = 1;

	__asm__ volatile("1:" CHAIN "dec %[turns]; jnz 1b" : [link] "+r"(link), [turns] "+r"(turns) : : "cc");
}

#define DIVIDE(setup, division, cleanup)                                                                               \
	__asm__ volatile(setup "; 1: .rept %c[count];" division "; .endr; dec %[turns]; jnz 1b;" cleanup               \
			 : [turns] "+r"(turns)                                                                         \
			 : [count] "i"(DIVISIONS), [number] "m"((const double){M_PI})                                  \
			 : "xmm0", "xmm1", "cc")

static void divide_128(uint64_t turns)
{
	DIVIDE("movsd %[number], %%xmm1; unpcklpd %%xmm1, %%xmm1", "movapd %%xmm1, %%xmm0; divpd %%xmm1, %%xmm0", "");
}

static void divide_256(uint64_t turns)
{
	DIVIDE("vbroadcastsd %[number], %%ymm1", "vdivpd %%ymm1, %%ymm1, %%ymm0", "vzeroupper");
}

#define LOAD(address, first)                                                                                           \
	__asm__ volatile("1: .rept %c[count]; mov " address ", %[link]; .endr; dec %[turns]; jnz 1b"                   \
			 : [turns] "+r"(turns), [link] "+r"(first)                                                     \
			 : [count] "i"(LOADS), [cell] "r"(&cell), "m"(cell)                                            \
			 : "cc")

static void load_plainly(uint64_t turns)
{
	const void *cell = &cell, *link = cell;

	LOAD("(%[link])", link);
}

static void load_by_index(uint64_t turns)
{
	uint64_t cell = 0, link = 0;

	LOAD("(%[cell], %[link], 8)", link);
}

double chain_turn_seconds(void)
{
	return fastest_turn(multiply);
}

/* The widest is taken as two of the next, since running it can lower the clock of the whole core. */
double division_cycles(unsigned bits)
{
	double seconds =
		fastest_turn(bits > 128 && __builtin_cpu_supports("avx") ? divide_256 : divide_128) / DIVISIONS;

	return (bits > 256 ? 2 : 1) * seconds * CHAIN_CYCLES / chain_turn_seconds();
}

double load_cycles(bool indexed)
{
	return fastest_turn(indexed ? load_by_index : load_plainly) / LOADS * CHAIN_CYCLES / chain_turn_seconds();
}
