#include "collectors/stacks/call_site.h"

enum call_kind call_ending(const unsigned char code[CALL_SITE_BYTES], int64_t *distance)
{
	(void)code;
	*distance = 0;
	return CALL_NONE;
}

bool call_ending_through_register(const unsigned char code[CALL_SITE_BYTES], unsigned *number)
{
	(void)code;
	*number = 0;
	return false;
}
