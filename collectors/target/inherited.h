/* The descriptors that pftop was started with. They are the target's: a pipe that pftop held open would never end. */
#pragma once

#include <stdbool.h>

/* Those that pftop itself is to write to. Each is -1 if there is none. */
struct spared_descriptors {
	int output, stream;
};

#define SPARE_NONE ((struct spared_descriptors){-1, -1})

/* Keeps pftop's own files off the numbers of standard streams that are closed. A command still finds them closed. */
void inherited_fill_gaps(void);
/* Lets go of all but stderr, where the report goes, and the spared; of none if that could release a lock. */
void inherited_release(struct spared_descriptors spared);
void inherited_release_all(void);
/* Puts another terminal in the place of each that is the controlling terminal. */
void inherited_replace_terminal(int replacement);
/* The program at the other end may then be using the terminal. */
bool inherited_output_is_piped(void);
/* A program that neither writes to the pipe nor ends may be asking for a password. */
bool inherited_input_is_silent_pipe(void);
/* How many more pftop could open once it has raised its limit, or `most`. */
int inherited_count_free(int most);
