/* A snapshot's file through the parser, or what is wrong with it. */
#pragma once

#include "snapshot/parser.h"

#include <sys/types.h>

bool snapshot_file_is_stdin(const char *path);
/*
 * Reads once from start to end, so that a pipe will do. Fails unless it is whole JSON in a version that this pftop
 * reads; that error replaces any damage that the reader found on the way.
 */
bool snapshot_file_parse(const char *path, struct parser *parser, uid_t *owner, struct error *error);
