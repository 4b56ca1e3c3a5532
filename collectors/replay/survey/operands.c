#include "collectors/replay/survey/operands.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum magnitude { UNTOLD, NORMAL, SUBNORMAL };

void operands_begin(struct operands *operands, const struct path_start *start)
{
	*operands = (struct operands){start->architecture->meets_subnormals(start->state) ? start : NULL};
	for (unsigned number = FIRST_VECTOR_REGISTER; number < FIRST_MASK_REGISTER; number++)
		operands->origins[number] = (struct origin){ORIGIN_STOP, 2 * sizeof(double), number};
}

void operands_forget(struct operands *operands)
{
	memset(operands->origins, 0, sizeof(operands->origins));
}

static enum magnitude magnitude_of_elements(const unsigned char *bytes, size_t size, size_t element_bytes)
{
	enum magnitude magnitude = UNTOLD;

	for (size_t at = 0; at + element_bytes <= size; at += element_bytes) {
		union {
			double wide;
			float narrow;
		} number = {0};

		memcpy(&number, bytes + at, element_bytes);
		int class = element_bytes == sizeof(double) ? fpclassify(number.wide) : fpclassify(number.narrow);
		magnitude = MAX(magnitude, class == FP_SUBNORMAL ? SUBNORMAL : class == FP_ZERO ? UNTOLD : NORMAL);
	}
	return magnitude;
}

static enum magnitude magnitude_of(const struct path_start *start, struct origin origin, const struct effect *effect)
{
	size_t size = MIN(origin.size, MIN(effect->elements * effect->element_bytes, LINE_SIZE));
	unsigned char in_memory[LINE_SIZE];
	const unsigned char *bytes = NULL;

	if (origin.kind == ORIGIN_SUBNORMAL)
		return SUBNORMAL;
	if (origin.kind == ORIGIN_STOP)
		bytes = start->architecture->vector_register(start->state, origin.place - FIRST_VECTOR_REGISTER);
	else if (origin.kind == ORIGIN_MEMORY && read_target(start->pages, PAGE_DATA, origin.place, in_memory, size))
		bytes = in_memory;
	return bytes && effect->element_bytes >= sizeof(float)
		       ? magnitude_of_elements(bytes, size, effect->element_bytes)
		       : UNTOLD;
}

/* The result is taken to stay subnormal, unless a normal number is added. */
static bool look(const struct operands *operands, const struct effect *effect, uint64_t inputs, struct origin *result)
{
	bool any_subnormal = false, adds_a_normal = false;

	for (; inputs; inputs &= inputs - 1) {
		unsigned number = __builtin_ctzll(inputs);
		enum magnitude magnitude = magnitude_of(operands->start, operands->origins[number], effect);

		any_subnormal |= magnitude == SUBNORMAL;
		adds_a_normal |= magnitude == NORMAL && effect->addends >> number & 1;
	}
	result->kind = any_subnormal && !adds_a_normal ? ORIGIN_SUBNORMAL : ORIGIN_UNKNOWN;
	return any_subnormal;
}

bool operands_follow(struct operands *operands, const struct effect *effect, const struct memory_access *access,
		     bool looks)
{
	const uint64_t vector_registers = (UINT64_C(1) << FIRST_MASK_REGISTER) - (1 << FIRST_VECTOR_REGISTER);
	uint64_t inputs = effect->reads & vector_registers;
	struct origin result = {ORIGIN_UNKNOWN};
	bool is_subnormal = false;

	if (!operands->start || !effect->has_vector_register)
		return false;
	if (effect->loads && access) {
		operands->origins[MEMORY_OPERAND] = (struct origin){ORIGIN_MEMORY, access->size, access->address};
		inputs |= UINT64_C(1) << MEMORY_OPERAND;
	}
	if (effect->arithmetic)
		is_subnormal = looks && look(operands, effect, inputs, &result);
	else if (effect->only_moves && inputs)
		result = operands->origins[63 - __builtin_clzll(inputs)];
	for (uint64_t set = effect->writes; set; set &= set - 1)
		operands->origins[__builtin_ctzll(set)] = result;
	return is_subnormal;
}
