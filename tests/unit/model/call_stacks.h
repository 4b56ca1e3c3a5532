#pragma once

#include "model/profile.h"

/* Adds one sample of a stack such as "main;solve;dot", in the module "app", and its CPU time. */
void add_stack(struct profile *profile, const char *path, double seconds);
