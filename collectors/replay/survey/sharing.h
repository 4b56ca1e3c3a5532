/* Cache lines that several threads write, from the stores of one trace after another. */
#pragma once

#include "collectors/replay/survey/path.h"
#include "model/profile.h"

struct written_lines;

struct written_lines *written_lines_create(void) __attribute__((returns_nonnull)); /* to free */
/* Remembers what the thread writes on this path, and gives the blocks their facts of shared stores. */
void sharing_survey(struct path *path, struct written_lines *lines, struct thread_id thread, double now);
