#include "collectors/python/symbols.h"

#include "base/text.h"
#include "model/python.h"

#include <string.h>

void python_symbols_deinit(struct python_symbols *symbols)
{
	names_deinit(&symbols->names);
	map_clear(&symbols->files);
	map_clear(&symbols->modules);
	map_clear(&symbols->by_name);
	map_clear(&symbols->known);
}

/* Where the part of the path begins that has one more directory than that from `start` on. */
static const char *one_further_up(const char *path, const char *start)
{
	const char *slash = start > path + 1 ? memrchr(path, '/', start - path - 1) : NULL;

	return slash ? slash + 1 : path;
}

/* A library's files go by their place in it, and others by as little of their paths as tells them apart. */
static char *module_name(const struct python_symbols *symbols, const char *path, bool *in_library)
{
	const char *package = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");
	const char *standard = strstr(path, "/lib/python3.") ?: strstr(path, "/lib64/python3.");
	const char *within = standard ? strchr(strstr(standard, "python3."), '/') : NULL;
	const char *start = basename(path);

	*in_library = package || within || !strncmp(path, "<frozen ", strlen("<frozen "));
	if (package)
		start = strchr(package + 1, '/') + 1;
	else if (*start == '_' && start[1] == '_')
		start = one_further_up(path, start);
	char *name = within && !package ? string_format(PYTHON_STANDARD_LIBRARY "%s", within + 1) : string_copy(start);
	while (start > path && (!*name || map_find(&symbols->modules, name, strlen(name)))) {
		cleanup_free(&name);
		start = one_further_up(path, start);
		name = string_copy(start);
	}
	return name;
}

const struct python_file *python_file(struct python_symbols *symbols, const char *path, struct python_origin origin)
{
	path = *path ? path : "<no file>";
	struct python_file *file = map_find(&symbols->files, path, strlen(path));

	if (file || map_count(&symbols->known) >= PYTHON_SYMBOL_LIMIT)
		return file;
	file = map_obtain(&symbols->files, path, strlen(path), sizeof(*file));
	AUTO_FREE char *clean = text_clean(path);
	AUTO_FREE char *module = module_name(symbols, clean, &file->in_library);
	map_obtain(&symbols->modules, module, strlen(module), 1);
	file->path = names_string(&symbols->names, path);
	file->module = names_string(&symbols->names, module);
	file->origin = origin;
	return file;
}

static char *key_of(const char *name, const char *module)
{
	return string_format("%s\n%s", module, name);
}

static const struct symbol *symbol_for(struct python_symbols *symbols, const struct python_file *file, const char *name,
				       int line)
{
	AUTO_FREE char *clean = text_clean(name);
	AUTO_FREE char *key = key_of(clean, file->module);
	struct python_symbol *found = map_find(&symbols->by_name, key, strlen(key));

	if (found || map_count(&symbols->known) >= PYTHON_SYMBOL_LIMIT)
		return found ? &found->symbol : NULL;
	found = map_obtain(&symbols->by_name, key, strlen(key), sizeof(*found));
	*found = (struct python_symbol){{names_string(&symbols->names, clean), file->module}, file, line};
	map_obtain(&symbols->known, &found, sizeof(found), 1);
	return &found->symbol;
}

const struct symbol *python_function_symbol(struct python_symbols *symbols, const struct python_file *file,
					    const char *name)
{
	return symbol_for(symbols, file, *name ? name : "<no name>", 0);
}

const struct symbol *python_line_symbol(struct python_symbols *symbols, const struct python_file *file, int line)
{
	AUTO_FREE char *name = string_format("%s:%d", basename(file->path), line);

	return symbol_for(symbols, file, name, line);
}

const struct python_symbol *python_symbol_find(const struct python_symbols *symbols, const struct symbol *symbol)
{
	return map_find(&symbols->known, &symbol, sizeof(symbol)) ? (const struct python_symbol *)symbol : NULL;
}

const struct python_symbol *python_symbol_named(const struct python_symbols *symbols, const char *name,
						const char *module)
{
	AUTO_FREE char *key = key_of(name, module);

	return map_find(&symbols->by_name, key, strlen(key));
}

struct function *python_symbol_row(const struct python_symbol *symbol, struct profile *profile)
{
	struct function *row = profile_function(profile, symbol->symbol.name, symbol->symbol.module);
	const struct python_file *file = symbol->file;

	function_make_python(row, &(struct python_code){(char *)file->path, symbol->line, file->in_library,
							file->origin.user, file->origin.start});
	return row;
}
