#include "collectors/stacks/code_facts.h"

struct prologue code_prologue(const unsigned char *code, size_t size)
{
	(void)code, (void)size;
	return (struct prologue){0};
}

struct code_exits code_exits(const unsigned char *code, size_t size, bool is_stub)
{
	(void)code, (void)size, (void)is_stub;
	return (struct code_exits){.call_number = CALL_NUMBER_UNKNOWN};
}

bool code_calls(const unsigned char *code, size_t size, int64_t distance)
{
	(void)code, (void)size, (void)distance;
	return false;
}

long code_first_argument(const unsigned char *code, size_t size)
{
	(void)code, (void)size;
	return CALL_NUMBER_UNKNOWN;
}
