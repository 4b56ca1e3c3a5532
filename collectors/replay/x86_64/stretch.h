/* The terms in which windows are timed. */
#pragma once

struct stretch {
	double instructions, seconds;
};

struct duration {
	double seconds, doubt;
};
