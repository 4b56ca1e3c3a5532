/* Tiny loops that measure the core on which the caller runs. */
#pragma once

#include <stdbool.h>

/* One turn of a chain of multiplications, for inline assembly with an operand named `link`. */
#define CHAIN ".rept 16; imul %[link], %[link]; .endr;"
/* A 64-bit multiplication takes three cycles on every Zen and Core processor. */
#define CHAIN_CYCLES (16 * 3)

double chain_turn_seconds(void);
/* The cycles between independent double-precision divisions on registers of 128, 256 or 512 bits. */
double division_cycles(unsigned bits);
/* The cycles that a load from L1 takes. */
double load_cycles(bool indexed);
