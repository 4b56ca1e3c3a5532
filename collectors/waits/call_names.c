#include "collectors/waits/call_names.h"

#include "base/memory.h"

#include <string.h>

const char *call_name(long number)
{
	return number >= 0 && (size_t)number < call_name_count && call_names[number] ? call_names[number] : "";
}

const char *call_name_of_wrapper(const char *function)
{
	static const char *const prefixes[] = {"GI_", "libc_"};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		function += strspn(function, "_");
		function += strncmp(function, prefixes[i], strlen(prefixes[i])) ? 0 : strlen(prefixes[i]);
	}
	for (size_t number = 0; number < call_name_count; number++) {
		size_t length = call_names[number] ? strlen(call_names[number]) : 0;

		if (length && !strncmp(function, call_names[number], length) &&
		    (!function[length] || !strcmp(function + length, "64")))
			return call_names[number];
	}
	return "";
}
