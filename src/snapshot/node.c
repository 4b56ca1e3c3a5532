#include "snapshot/node.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static char *path_to(const struct node *node)
{
	char *path = string_copy("");

	for (; node->parent; node = node->parent) {
		AUTO_FREE char *tail = path;

		path = node->key ? string_format(".%s%s", node->key, tail)
				 : string_format("[%zu]%s", node->index, tail);
	}
	return path;
}

static void keep_first_fault(struct reader *reader, const char *where, const char *verb, const char *what)
{
	if (!reader->failed)
		fail(reader->error, STATUS_FAILURE, "%s is damaged: %s %s %s; correct it or record the run again",
		     reader->path, where, verb, what);
	reader->failed = true;
}

void reader_refuse(struct reader *reader, const char *where, const char *what)
{
	keep_first_fault(reader, where, "should be", what);
}

bool node_is(struct node node, enum parsed_type type)
{
	return node.json && node.json->type == type;
}

bool node_expect(struct node node, bool holds, const char *what)
{
	if (!holds && !node.reader->failed) {
		AUTO_FREE char *where = path_to(&node);

		keep_first_fault(node.reader, where, node.json ? "should be" : "is missing, and should be", what);
	}
	return holds;
}

struct node node_required(struct node node, const char *what)
{
	node_expect(node, node.json, what);
	return node;
}

/* The place after its last member. NULL unless it is an object. */
static const struct parsed *end_of_members(const struct node *object)
{
	return object->json && node_expect(*object, node_is(*object, PARSED_OBJECT), "an object")
		       ? object->json + object->json->size
		       : NULL;
}

struct node node_member(const struct node *object, const char *key)
{
	const struct parsed *end = end_of_members(object);
	const char *texts = object->reader->texts.items;
	struct node member = {object->reader, NULL, object, key, 0};

	for (const struct parsed *at = end ? object->json + 1 : NULL; at != end; at += at->size)
		if (texts[at->key] == *key && !strcmp(texts + at->key, key) && at->type != PARSED_NULL &&
		    node_expect(member, !member.json, "given only once"))
			member.json = at;
	return member;
}

bool node_next_member(const struct node *object, struct node *member)
{
	const struct parsed *end = end_of_members(object);

	if (!end)
		return false;
	const struct parsed *at = member->json ? member->json + member->json->size : object->json + 1;
	while (at != end && at->type == PARSED_NULL)
		at++;
	if (at != end)
		*member = (struct node){object->reader, at, object, object->reader->texts.items + at->key, 0};
	return at != end;
}

static double number_within(struct node node, double least, double most, bool whole)
{
	double number = node_is(node, PARSED_NUMBER) ? node.json->number : NAN;
	char what[80];

	if (number >= least && number <= most && (!whole || number == trunc(number)))
		return number;
	snprintf(what, sizeof(what), "a %snumber from %.12g to %.12g", whole ? "whole " : "", least, most);
	node_expect(node, false, what);
	return 0;
}

/* One interval can correct an earlier one, so a sum may be below zero. */
double node_number(struct node node)
{
	return number_within(node, -LARGEST_NUMBER, LARGEST_NUMBER, false);
}

double node_number_or_zero(struct node node)
{
	return node.json ? node_number(node) : 0;
}

double node_positive_or_zero(struct node node, double most)
{
	return node.json ? number_within(node, 0, most, false) : 0;
}

long node_whole(struct node node, double most)
{
	return (long)number_within(node, 0, most, true);
}

long node_whole_or(struct node node, double most, long otherwise)
{
	return node.json ? node_whole(node, most) : otherwise;
}

const char *node_text(struct node node)
{
	return node_expect(node, node_is(node, PARSED_TEXT), "text") ? node.reader->texts.items + node.json->text : "";
}

const char *node_text_or(struct node node, const char *otherwise)
{
	return node.json ? node_text(node) : otherwise;
}

bool node_truth(struct node node)
{
	return node.json && node_expect(node, node_is(node, PARSED_TRUTH), "true or false") && node.json->number;
}

uint64_t node_hexadecimal(struct node node)
{
	const char *hex = node_text(node);
	size_t digits = strncmp(hex, "0x", 2) ? 0 : strspn(hex + 2, "0123456789abcdefABCDEF");

	node_expect(node, digits && digits <= 2 * sizeof(uint64_t) && !hex[2 + digits], "hexadecimal, like \"0x1f40\"");
	return strtoull(hex, NULL, 16);
}
