/* A profile's rows with their names and metrics, as a snapshot has them but without the amounts. */
#pragma once

#include "model/profile.h"

#include <jansson.h>

enum row_scope { ROW_TOTAL, ROW_THREAD, ROW_FUNCTION, ROW_REGION, ROW_RANK, ROW_LOOP, ROW_SCOPE_COUNT };

/* Visits the scopes in that order, and the busiest row of each first. A row is released after its visit. */
void visit_json_rows(const struct profile *profile, void (*visit)(enum row_scope scope, json_t *row, void *context),
		     void *context);
