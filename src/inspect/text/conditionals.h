/* Which branch of each #if was compiled, as far as the lines that have code show it. */
#pragma once

#include "inspect/text/statements.h"

/* `has_code` is by line, from 0. Where no branch has any, the likeliest is kept. The result's `text` is to free. */
struct source_lines conditionals_resolve(const struct source_text *text, const bool *has_code);
