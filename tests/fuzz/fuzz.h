/* What the fuzz targets share. Each gives its input to one parser, and aborts if a promise of that parser fails. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The name of a file that holds the data until the next call. */
char *fuzz_file(const uint8_t *data, size_t size);
/* A refusal says what to do. */
void fuzz_check_error(const struct error *error);
