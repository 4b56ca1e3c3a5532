/* The floating-point and vector part of a machine state. */
#pragma once

#include "collectors/replay/x86_64/interpreter/interpreter.h"

#define XSTATE_COMPONENTS 0xe7 /* x87 to AVX-512: what translated code may load into the CPU */
#define XSTATE_MXCSR_OFFSET 24
#define XSTATE_HEADER_OFFSET 512

/* Makes any bytes safe for XRSTOR. */
void xstate_sanitize(unsigned char *xstate);
uint32_t xstate_protection_keys(const unsigned char *xstate);
bool xstate_registers_equal(const unsigned char *first, const unsigned char *second);
