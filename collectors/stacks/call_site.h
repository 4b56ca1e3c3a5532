/* Whether a word on the stack can be a return address, going by the code before it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CALL_SITE_BYTES 8

/* Always CALL_NONE on a CPU whose calls do not push their return address. */
enum call_kind { CALL_NONE, CALL_DIRECT, CALL_INDIRECT };

/* Also gives the distance from the end of the code to a direct call's target, or to the slot that holds another's. */
enum call_kind call_ending(const unsigned char code[CALL_SITE_BYTES], int64_t *distance);
/* Whether it is a call to the address in a register, and that register's DWARF number. */
bool call_ending_through_register(const unsigned char code[CALL_SITE_BYTES], unsigned *number);
