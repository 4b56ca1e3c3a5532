#include "symbols/names.h"

#include "base/memory.h"

#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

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

/* A compiler's specialised copy of a function is still that function to the person who wrote it. */
static char *without_clone_suffix(const char *name)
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

char *demangle(const char *linker_name)
{
	AUTO_FREE char *name = without_clone_suffix(linker_name);
	static const char fortran_separator[] = "_MOD_";
	char *readable = cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_RET_DROP);
	const char *separator = strncmp(name, "__", 2) ? NULL : strstr(name + 2, fortran_separator);

	if (readable)
		return readable;
	if (separator)
		return string_format("%.*s::%s", (int)(separator - name - 2), name + 2,
				     separator + strlen(fortran_separator));
	return string_copy(name);
}
