/* pftop as libftrace starts it: beside one program, with no screen, to write ftrace.out when that exits. */
#pragma once

#include <sys/types.h>

/* The program's pid if the command line is that of a companion; else 0. */
pid_t companion_program(int argc, char **argv);
int companion_run(pid_t program); /* gives the exit status */
