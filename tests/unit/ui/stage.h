/* A session with made-up figures, drawn by curses on a terminal that goes nowhere. */
#pragma once

#include "tests/unit/unit.h"

#include "ui/session.h"

#include <string.h>

#define STAGE_PID 100

struct stage {
	struct settings settings;
	struct profile *whole;
	struct profile *interval; /* the one being filled */
	struct session session;
	struct canvas canvas;
	FILE *output, *terminal;
	void *curses;
	char *text;
};

/* For cmocka. The screen starts at 80x24, in UTF-8. */
int stage_setup(void **state);
int stage_teardown(void **state);
#define stage_test(test) cmocka_unit_test_setup_teardown(test, stage_setup, stage_teardown)

/* Adds to the interval: in its second, the thread spent this long in the function and was otherwise blocked. */
struct thread *stage_run(struct stage *stage, pid_t tid, const char *name, const char *function, double seconds);
bool stage_end_interval(struct stage *stage); /* returns whether a refresh is due */
void stage_write_output(struct stage *stage, const char *text);

void stage_resize(int columns, int rows);
enum screen_request stage_press(struct stage *stage, uint32_t key);
enum screen_request stage_type(struct stage *stage, const char *utf8);
void stage_click(struct stage *stage, const char *text); /* where it first appears */

/* Each draws afresh. Strings last until the next drawing. */
const char *stage_text(struct stage *stage);
const char *stage_line_with(struct stage *stage, const char *text);
int stage_row_of(struct stage *stage, const char *text);
int stage_column_of(struct stage *stage, const char *text);

#define assert_holds(text, part)                                                                                       \
	do {                                                                                                           \
		const char *text_ = (text);                                                                            \
		if (!strstr(text_, part))                                                                              \
			fail_msg("no \"%s\" in\n%s", part, text_);                                                     \
	} while (0)
#define assert_shown(stage, part) assert_holds(stage_text(stage), part)
#define assert_not_shown(stage, part) assert_null(strstr(stage_text(stage), part))
