#include "report/text/short_names.h"

#include <ctype.h>
#include <string.h>

#define CLONE " [clone "

/* The parts that a spelling keeps. */
enum { WITH_PARAMETERS = 1, WITH_ARGUMENTS = 2, IN_FULL = WITH_PARAMETERS | WITH_ARGUMENTS };

struct spelling {
	const struct choices *owner;
	bool shared;
	char text[];
};

struct choices {
	const struct spelling *spellings[IN_FULL + 1];
};

static bool is_word_letter(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || letter & 0x80;
}

static size_t length_of_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (!strncmp(text, *prefixes, strlen(*prefixes)))
			return strlen(*prefixes);
	return 0;
}

/* Of a word, or of an operator's whole name, whose signs are no brackets. */
static size_t length_of_word(const char *text)
{
	static const char *const signs[] = {"<=>", "<<=", ">>=", "->*",	   "<< ",	"<<", ">>", "<=", ">=",
					    "->",  "()",  "[]",	 " new[]", " delete[]", "< ", "<",  ">",  NULL};
	size_t length = 0;

	while (is_word_letter(text[length]))
		length++;
	if (length != strlen("operator") || strncmp(text, "operator", length) != 0)
		return length;
	return length + (length_of_prefix(text + length, signs) ?: strspn(text + length, "+-*/%&|^!~=,"));
}

/* Past the bracket that closes the first; NULL if none does. In parentheses, < and > may be comparisons. */
static const char *end_of_group(const char *text)
{
	int round = 0, angle = 0;

	for (; *text; text++) {
		round += (*text == '(') - (*text == ')');
		if (!round)
			angle += (*text == '<') - (*text == '>');
		if (!round && !angle)
			return text + 1;
	}
	return NULL;
}

static const char *end_of_qualifiers(const char *text)
{
	static const char *const qualifiers[] = {" const", " volatile", " &&", " &", NULL};

	for (size_t length; (length = length_of_prefix(text, qualifiers));)
		text += length;
	return text;
}

/* Without the scopes of its types and the parameters of its lambdas. Returns the end of the copy. */
static char *copy_group(char *out, const char *text, const char *end)
{
	while (text < end) {
		size_t word = length_of_word(text);

		if (word && !strncmp(text + word, "::", strlen("::"))) {
			text += word + strlen("::");
			continue;
		}
		const char *next = text + (word ?: 1);

		out = mempcpy(out, text, (next < end ? next : end) - text);
		text = word && !strncmp(text - 1, "{lambda(", strlen("{lambda(")) ? end_of_group(next) ?: next : next;
	}
	return out;
}

/* Only brackets that touch a word belong to it, unlike those of "(anonymous namespace)::f" or "work (a.c)". */
static void spell(char *out, const char *name, int parts)
{
	bool after_word = false;

	while (*name) {
		size_t word = length_of_word(name);

		if (after_word && !strncmp(name, "[abi:", strlen("[abi:")) && strchr(name, ']')) {
			name = strchr(name, ']') + 1;
		} else if (!strncmp(name, CLONE, strlen(CLONE)) && strchr(name, ']')) {
			name += strlen(CLONE);
			out = mempcpy(out, name, strcspn(name, "]"));
			name = strchr(name, ']') + 1;
		} else if (!after_word || (*name != '<' && *name != '(')) {
			out = mempcpy(out, name, word ?: 1);
			name += word ?: 1;
			after_word = word;
		} else {
			const char *end = end_of_group(name);

			if (!end)
				break;
			if (*name == '(')
				end = end_of_qualifiers(end);
			if (parts & (*name == '(' ? WITH_PARAMETERS : WITH_ARGUMENTS))
				out = copy_group(out, name, end);
			else if (*name == '<')
				out = stpcpy(out, "<>");
			name = end;
		}
	}
	memcpy(out, name, strlen(name) + 1);
}

/* A demangled function has parameters, and none of the punctuation of other languages' generated names. */
static bool is_from_cpp(const char *name)
{
	return strchr(name, '(') && !strpbrk(name, "\"';\\");
}

static const struct spelling *claim(struct short_names *names, const char *text, const struct choices *owner)
{
	size_t size = strlen(text) + 1;
	struct spelling *spelling = map_obtain(&names->spellings, text, size, sizeof(*spelling) + size);

	spelling->shared |= spelling->owner && spelling->owner != owner;
	spelling->owner = owner;
	memcpy(spelling->text, text, size);
	return spelling;
}

static void add_name(struct short_names *names, const char *name)
{
	size_t size = strlen(name) + 1;
	struct choices *choices = map_obtain(&names->functions, name, size, sizeof(*choices));

	if (choices->spellings[IN_FULL])
		return;
	choices->spellings[IN_FULL] = claim(names, name, choices);
	if (!is_from_cpp(name))
		return;
	AUTO_FREE char *text = allocate(size);
	for (int parts = 0; parts < IN_FULL; parts++) {
		spell(text, name, parts);
		choices->spellings[parts] = claim(names, text, choices);
	}
}

void short_names_add(struct short_names *names, const struct profile *profile)
{
	MAP_FOR_EACH (const struct function, function, &profile->functions)
		add_name(names, function->name);
	MAP_FOR_EACH (const struct function, function, &profile->waits.functions)
		add_name(names, function->name);
	MAP_FOR_EACH (const struct function, function, &profile->kernel.functions)
		add_name(names, function->name);
	MAP_FOR_EACH (const struct function, function, &profile->queued.functions)
		add_name(names, function->name);
}

void short_names_deinit(struct short_names *names)
{
	map_clear(&names->spellings);
	map_clear(&names->functions);
}

const char *short_name(const struct short_names *names, const char *name)
{
	const struct choices *choices = map_find(&names->functions, name, strlen(name) + 1);
	const char *shortest = name;

	for (int parts = 0; choices && parts < IN_FULL; parts++) {
		const struct spelling *spelling = choices->spellings[parts];

		if (spelling && !spelling->shared && strlen(spelling->text) < strlen(shortest))
			shortest = spelling->text;
	}
	return shortest;
}

bool shortens_to(const char *name, const char *spelling)
{
	AUTO_FREE char *text = allocate(strlen(name) + 1);

	for (int parts = 0; parts < IN_FULL && is_from_cpp(name); parts++) {
		spell(text, name, parts);
		if (!strcmp(text, spelling))
			return true;
	}
	return false;
}
