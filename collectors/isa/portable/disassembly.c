#include "collectors/isa/disassembly.h"

bool isa_disassembles(unsigned machine)
{
	(void)machine;
	return false;
}

char *isa_disassemble(const unsigned char *code, size_t size, uint64_t address, struct operation *operation)
{
	(void)code, (void)size, (void)address, (void)operation;
	return NULL;
}
