#include "symbols/names.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

/* A linker name refers back to its own parts, so a few hundred bytes of it can stand for terabytes. */
#define DEMANGLED_LIMIT 16384

void names_deinit(struct names *names)
{
	map_clear(&names->strings);
	map_clear(&names->symbols);
}

const char *names_string(struct names *names, const char *text)
{
	size_t length = strlen(text);

	return memmove(map_obtain(&names->strings, text, length, length + 1), text, length + 1);
}

const struct symbol *names_symbol(struct names *names, const char *name, const char *module)
{
	const struct symbol key = {names_string(names, name), names_string(names, module)};
	struct symbol *symbol = map_obtain(&names->symbols, &key, sizeof(key), sizeof(key));

	*symbol = key;
	return symbol;
}

char *without_clone_suffix(const char *name)
{
	static const char *const suffixes[] = {".constprop.", ".isra.", ".lto_priv.", ".llvm."};
	char *bare = string_copy(name);

	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		for (char *suffix; (suffix = strstr(bare, suffixes[i]));) {
			const char *rest = strchrnul(suffix + strlen(suffixes[i]), '.');

			memmove(suffix, rest, strlen(rest) + 1);
		}
	return bare;
}

struct spelling {
	char text[DEMANGLED_LIMIT];
	size_t length;
	jmp_buf too_long;
};

static void spell(const char *piece, size_t length, void *context)
{
	struct spelling *spelling = context;

	if (length > sizeof(spelling->text) - spelling->length)
		longjmp(spelling->too_long, 1);
	memcpy(spelling->text + spelling->length, piece, length);
	spelling->length += length;
}

/* Rust goes first, because its older names are valid C++ ones too. */
static bool spell_out(const char *name, struct spelling *spelling)
{
	const int options = DMGL_PARAMS | DMGL_RET_DROP;

	if (setjmp(spelling->too_long))
		return false;
	if (rust_demangle_callback(name, options, spell, spelling))
		return true;
	spelling->length = 0;
	return cplus_demangle_v3_callback(name, options, spell, spelling);
}

char *demangle(const char *linker_name)
{
	AUTO_FREE char *name = without_clone_suffix(linker_name);
	static const char fortran_separator[] = "_MOD_";
	AUTO_FREE struct spelling *spelling = allocate(sizeof(*spelling));
	const char *separator = strncmp(name, "__", 2) ? NULL : strstr(name + 2, fortran_separator);

	if (spell_out(name, spelling))
		return string_format("%.*s", (int)spelling->length, spelling->text);
	if (separator)
		return string_format("%.*s::%s", (int)(separator - name - 2), name + 2,
				     separator + strlen(fortran_separator));
	return string_copy(name);
}

static void replace_all(char *text, const char *old, char new)
{
	for (char *at = text; (at = strstr(at, old)); at++) {
		*at = new;
		memmove(at + 1, at + strlen(old), strlen(at + strlen(old)) + 1);
	}
}

/* Numba tags a name with a serial number and its compiler's flags, and escapes the brackets of `<locals>`. */
static void tidy_numba_name(char *name)
{
	for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
	if (strstr(name, "_3c") && strstr(name, "_3e")) {
		replace_all(name, "_3c", '<');
		replace_all(name, "_3e", '>');
	}
}

/* Its wrappers have names such as cfunc._ZN... */
char *generated_name(const char *name)
{
	const char *wrapped = strstr(name, "._ZN"), *mangled = wrapped ? wrapped + 1 : name;

	if (*mangled != '_')
		return string_copy(name);
	AUTO_FREE char *readable = demangle(mangled);
	if (!fnmatch("*\\[abi:v[0-9]*", readable, 0))
		tidy_numba_name(readable);
	return string_format("%.*s%s", (int)(mangled - name), name, readable);
}

const char *twin_label(const char *name)
{
	const char *end = name + strlen(name), *bracket = strrchr(name, '[');

	if (!bracket || bracket == name || bracket[-1] != ' ' || end[-1] != ']' ||
	    !strncmp(bracket, "[clone ", strlen("[clone ")))
		return end;
	return bracket - 1;
}
