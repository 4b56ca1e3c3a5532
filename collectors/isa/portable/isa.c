#include "collectors/isa/isa.h"

struct sample_class isa_classify_sample(const unsigned char *code, size_t size, size_t at, bool from_entry)
{
	(void)code, (void)size, (void)at, (void)from_entry;
	return (struct sample_class){.known = false};
}

const char *isa_unsupported(void)
{
	return "pftop decodes only x86-64 instructions";
}
