#include "base/error.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>

bool fail(struct error *error, enum exit_status status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	error->status = status;
	return false;
}

void error_print(const struct error *error)
{
	AUTO_FREE char *line = text_clean(error->message);

	fprintf(stderr, "pftop: %s\n", line);
}
