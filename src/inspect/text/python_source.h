/* The text of the file that holds some Python code. */
#pragma once

#include "model/python.h"

/* Zeroed is empty. */
struct python_source {
	ARRAY(char *) lines; /* as source_text_line() gives them; none if the file cannot be read */
	bool may_differ;     /* from what ran: it was written after that process began */
};

void python_source_read(struct python_source *source, const struct python_code *code);
void python_source_deinit(struct python_source *source);
