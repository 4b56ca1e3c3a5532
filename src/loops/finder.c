#include "loops/finder.h"

#include "loops/nest.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Decoding a byte takes about 100 ns, and a sample stands for 2 ms, so this keeps under 1% of a core. */
#define BYTES_AT_FIRST ((uint64_t)256 << 10)
#define BYTES_FOR_A_SAMPLE 64
#define FUNCTION_LIMIT 20000
#define STRETCH_LIMIT 200000
#define LOOP_LIMIT 100000
#define IMAGE_LIMIT 32

/* Adjacent blocks of one loop, in bytes from their function's entry. */
struct stretch_of_loop {
	uint32_t start, end;
	const struct machine_loop *loop;
};

struct known_function {
	uint64_t samples;
	bool read;
	ARRAY(struct stretch_of_loop) stretches;
};

struct known_image {
	struct code_image image;
	bool usable;
};

/* One function of one process. */
struct subject {
	struct address_spaces *spaces;
	pid_t pid;
	uint64_t entry;		/* in the process */
	uint64_t entry_in_nest; /* the same, in the file's own layout if there is one */
	uint64_t size;
};

static void forget_functions(struct loop_finder *finder)
{
	MAP_FOR_EACH (struct known_function, function, &finder->functions)
		free(function->stretches.items);
	map_clear(&finder->functions);
	finder->stretches = 0;
}

static void forget_images(struct loop_finder *finder)
{
	MAP_FOR_EACH (struct known_image, known, &finder->images)
		code_image_deinit(&known->image);
	map_clear(&finder->images);
}

void loop_finder_deinit(struct loop_finder *finder)
{
	forget_functions(finder);
	forget_images(finder);
	map_clear(&finder->loops);
}

static bool begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* The names are those of the C library's own routines, for where it is linked statically. */
bool symbol_is_mathematical(const struct symbol *symbol)
{
	static const char *const modules[] = {"libm.so",    "libm-2.",	 "libmvec",  "libimf.",	   "libsvml.",
					      "libamdlibm", "libalm.so", "libsleef", "libquadmath"};
	/* A program's own `omp declare simd` functions begin with _ZGV too. */
	static const char routines[] =
		"@(__|_ZGV?[NM]+([0-9a-z])_)"
		"@(?(a)@(sin|cos|tan)?(h)|sincos|atan2|exp?(1|2|10|m1)|log?(2|10|1p)|pow|cbrt|erf?(c)|hypot)"
		"?([fl])?(_@(fma|avx|sse|knl|skx|finite|compat)*)";
	static const char *const prefixes[] = {"__ieee754_", "__branred", "__svml_", "__libm_"};

	for (size_t i = 0; i < COUNT_OF(modules); i++)
		if (begins_with(symbol->module, modules[i]))
			return true;
	if (*symbol->name != '_' || strstr(symbol->name, "_MOD_"))
		return false;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (begins_with(symbol->name, prefixes[i]))
			return true;
	return !fnmatch(routines, symbol->name, FNM_EXTMATCH);
}

static struct code_image *image_of(struct loop_finder *finder, struct held_code code)
{
	if (!map_find(&finder->images, &code.serial, sizeof(code.serial))) {
		if (map_count(&finder->images) >= IMAGE_LIMIT)
			forget_images(finder);
		struct known_image *known =
			map_obtain(&finder->images, &code.serial, sizeof(code.serial), sizeof(*known));
		known->usable = code_image_init(&known->image, code.file, code.table);
	}
	struct known_image *known = map_find(&finder->images, &code.serial, sizeof(code.serial));
	return known->usable ? &known->image : NULL;
}

static struct flow_graph graph_in_memory(struct subject *subject)
{
	AUTO_FREE unsigned char *code = allocate(subject->size);
	size_t size = address_spaces_read_code(subject->spaces, subject->pid, subject->entry, 0, subject->size, code,
					       &(size_t){0});
	control_list list = {0};

	subject->entry_in_nest = subject->entry;
	code_decode(code, size, subject->entry, &list);
	return flow_graph_of_code(list);
}

static struct flow_graph graph_of(struct loop_finder *finder, struct subject *subject, uint64_t entry_offset)
{
	struct held_code code = address_spaces_held_code(subject->spaces, subject->pid, subject->entry);

	if (!code.table || code.file < 0)
		return graph_in_memory(subject);
	struct code_image *image = image_of(finder, code);
	const struct function_range *range = function_table_address(code.table, entry_offset, &subject->entry_in_nest)
						     ? function_table_floor(code.table, subject->entry_in_nest)
						     : NULL;
	return image && range ? flow_graph_of_function(image, range) : (struct flow_graph){0};
}

static const struct machine_loop *obtain_loop(struct loop_finder *finder, const struct subject *subject,
					      const struct nest *nest, const struct nested_loop *nested,
					      const struct machine_loop *outer)
{
	if (nested->first_own == NO_BLOCK)
		return outer;
	const struct flow_block *own = &nest->graph.blocks.items[nested->first_own];
	const struct flow_block *head = &nest->graph.blocks.items[nested->head];
	struct location location = address_spaces_locate(subject->spaces, subject->pid,
							 subject->entry + own->start - subject->entry_in_nest);
	const uint64_t key[] = {(uintptr_t)location.symbol, (uintptr_t)location.path, (uintptr_t)location.build_id,
				location.offset};
	struct machine_loop *loop = map_find(&finder->loops, key, sizeof(key));

	if (loop || map_count(&finder->loops) >= LOOP_LIMIT)
		return loop;
	loop = map_obtain(&finder->loops, key, sizeof(key), sizeof(*loop));
	*loop = (struct machine_loop){
		.location = location,
		.address = own->start,
		.head = location.offset + (head->start < head->end ? head->start - own->start : 0),
		.outer = outer,
		.depth = outer ? outer->depth + 1 : 1,
		.innermost = nested->innermost,
	};
	return loop;
}

static void add_stretch(struct known_function *function, struct stretch_of_loop stretch)
{
	struct stretch_of_loop *last =
		function->stretches.count ? &function->stretches.items[function->stretches.count - 1] : NULL;

	if (last && last->loop == stretch.loop && last->end == stretch.start)
		last->end = stretch.end;
	else
		*ARRAY_PUSH(function->stretches) = stretch;
}

static void read_function(struct loop_finder *finder, struct known_function *function, struct subject *subject,
			  uint64_t entry_offset)
{
	struct nest nest = nest_of(graph_of(finder, subject, entry_offset));
	AUTO_FREE const struct machine_loop **loops = allocate(nest.loops.count * sizeof(*loops));

	ARRAY_FOR_EACH (nested, nest.loops)
		loops[nested - nest.loops.items] = obtain_loop(finder, subject, &nest, nested,
							       nested->outer == NO_LOOP ? NULL : loops[nested->outer]);
	ARRAY_FOR_EACH (block, nest.graph.blocks) {
		int loop = nest.loop_of[block - nest.graph.blocks.items];
		uint64_t start = block->start - subject->entry_in_nest;

		if (loop != NO_LOOP && start < subject->size)
			add_stretch(function,
				    (struct stretch_of_loop){start, start + block->end - block->start, loops[loop]});
	}
	nest_deinit(&nest);
	function->read = true;
	finder->stretches += function->stretches.count;
	finder->read += subject->size;
}

static int compare_to_stretch(const void *key, const void *item)
{
	const struct stretch_of_loop *stretch = item;
	uint64_t into = *(const uint64_t *)key;

	return into < stretch->start ? -1 : into >= stretch->end;
}

/* A function that is sampled again and again is not kept waiting by the many that are sampled once. */
static bool can_afford(const struct loop_finder *finder, const struct known_function *function, uint64_t size)
{
	return finder->read + size <= BYTES_AT_FIRST + finder->samples * BYTES_FOR_A_SAMPLE ||
	       size <= function->samples * function->samples * BYTES_FOR_A_SAMPLE;
}

static const struct machine_loop *find(struct loop_finder *finder, struct address_spaces *spaces, pid_t pid,
				       uint64_t address, const struct location *location, unsigned samples)
{
	uint64_t into = location->into_function, size = location->function_size;

	if (into >= size || size > FUNCTION_SIZE_LIMIT || isa_control_unsupported())
		return NULL;
	if (map_count(&finder->functions) >= FUNCTION_LIMIT || finder->stretches >= STRETCH_LIMIT)
		forget_functions(finder);
	const uint64_t key[] = {(uintptr_t)location->symbol, (uintptr_t)location->path, (uintptr_t)location->build_id,
				location->offset - into, size};
	struct known_function *function = map_obtain(&finder->functions, key, sizeof(key), sizeof(*function));

	finder->samples += samples;
	function->samples += samples;
	if (!function->read)
		function->read = symbol_is_mathematical(location->symbol) || !strcmp(location->symbol->name, "[plt]");
	if (!function->read && can_afford(finder, function, size))
		read_function(finder, function, &(struct subject){spaces, pid, address - into, .size = size},
			      location->offset - into);
	const struct stretch_of_loop *stretch =
		function->stretches.count ? bsearch(&into, function->stretches.items, function->stretches.count,
						    sizeof(*stretch), compare_to_stretch)
					  : NULL;
	return stretch ? stretch->loop : NULL;
}

const struct machine_loop *loop_finder_at(struct loop_finder *finder, struct address_spaces *spaces, pid_t pid,
					  uint64_t address, const struct location *location)
{
	return find(finder, spaces, pid, address, location, 1);
}

const struct machine_loop *loop_finder_in_trace(struct loop_finder *finder, struct address_spaces *spaces, pid_t pid,
						uint64_t address, const struct location *location)
{
	return find(finder, spaces, pid, address, location, 0);
}

bool machine_loop_holds(const struct machine_loop *outer, const struct machine_loop *inner)
{
	while (inner && inner != outer)
		inner = inner->outer;
	return inner;
}

static struct loop row_like(const struct machine_loop *loop, struct module *file)
{
	const struct location *location = &loop->location;

	*file = (struct module){(char *)location->path, (char *)location->build_id};
	return (struct loop){
		.function = (char *)location->symbol->name,
		.module = (char *)location->symbol->module,
		.file = file,
		.offset = location->offset,
		.address = loop->address,
		.outer = loop->outer ? loop->outer->location.offset : 0,
		.depth = loop->depth,
		.innermost = loop->innermost,
	};
}

struct loop *machine_loop_row(const struct machine_loop *loop, struct profile *profile)
{
	struct module file;
	const struct loop like = row_like(loop, &file);

	return profile_loop(profile, &like);
}

bool machine_loop_has_row(const struct machine_loop *loop, const struct profile *profile)
{
	struct module file;
	const struct loop like = row_like(loop, &file);

	return profile_find_loop(profile, &like);
}
