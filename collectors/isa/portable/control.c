#include "collectors/isa/control.h"

struct control isa_control(const unsigned char *code, size_t size, uint64_t address)
{
	(void)code, (void)size;
	return (struct control){.address = address, .size = 1, .flow = FLOW_UNKNOWN};
}

const char *isa_control_unsupported(void)
{
	return "There are no loops, since pftop can follow the jumps of x86-64 code only.";
}
