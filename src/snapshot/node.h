/* Checked reading of a snapshot's JSON values, with messages that say where a fault is. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>

/* Far beyond any run, yet no sum or square of such numbers overflows. */
#define LARGEST_NUMBER 1e100

enum parsed_type { PARSED_NULL, PARSED_TRUTH, PARSED_NUMBER, PARSED_TEXT, PARSED_LIST, PARSED_OBJECT };

/* An object's members follow it in an array. A list is held without its items: see parser.h. */
struct parsed {
	enum parsed_type type;
	uint32_t size;	    /* how many places it takes in that array, with its members */
	uint32_t key, text; /* offsets in the reader's `texts`; keys are in lower case */
	double number;
};

/* The first fault is kept, and reading goes on with harmless values, so that no caller has to check each field. */
struct reader {
	const char *path;
	struct error *error;
	bool failed;
	ARRAY(char) texts;
};

/* A value, and the way to it for messages. */
struct node {
	struct reader *reader;
	const struct parsed *json; /* NULL if it is missing or null */
	const struct node *parent;
	const char *key; /* NULL in a list */
	size_t index;
};

/* "`where` should be `what`", for a fault that shows only once its node has gone. */
void reader_refuse(struct reader *reader, const char *where, const char *what);

bool node_is(struct node node, enum parsed_type type);
bool node_expect(struct node node, bool holds, const char *what);
struct node node_required(struct node node, const char *what);
struct node node_member(const struct node *object, const char *key);
/* Steps through an object's members, from a zeroed `member`. */
bool node_next_member(const struct node *object, struct node *member);
double node_number(struct node node);
double node_number_or_zero(struct node node);
double node_positive_or_zero(struct node node, double most);
long node_whole(struct node node, double most);
long node_whole_or(struct node node, double most, long otherwise);
const char *node_text(struct node node);
const char *node_text_or(struct node node, const char *otherwise);
uint64_t node_hexadecimal(struct node node); /* from text */
bool node_truth(struct node node);
