/* What the user pressed, free of curses. */
#pragma once

#include <stdint.h>

/* A key is a Unicode character or one of these. */
enum {
	PRESS_CTRL_L = 'L' & 0x1f,
	PRESS_CTRL_U = 'U' & 0x1f,
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 0x1b,
	PRESS_BACKSPACE = 0x7f,
	PRESS_UP = 0x110000,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_F1,
	PRESS_F10,
	PRESS_SUSPEND, /* Ctrl-Z, where it is no signal */
	PRESS_WHEEL_UP,
	PRESS_WHEEL_DOWN,
	PRESS_CLICK,
};

struct input {
	uint32_t key;	 /* 0 for one that means nothing here */
	int row, column; /* of a click */
};
