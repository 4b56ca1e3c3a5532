/* The input stands for a thread that is read from outside: its code, its stack, and what its system call points to. */
#include "tests/fuzz/fuzz.h"

#include "collectors/waits/call_names.h"
#include "collectors/waits/kinds.h"
#include "collectors/waits/running_stack.h"

#include <execinfo.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STACK_START UINT64_C(0x7e0000000000)
#define RETURN_LIMIT 16

static void check_code(const uint8_t *data, size_t size)
{
	struct prologue prologue = code_prologue(data, size);

	assert(prologue.below_frame_pointer <= prologue.bytes);
	assert(code_exits(data, size, false).jump_count <= JUMP_LIMIT && code_exits(data, size, true).jump_count <= 1);
	assert(code_first_argument(data, size) >= CALL_NUMBER_UNKNOWN);
	code_calls(data, size, 0);
}

/* Chance would hardly ever hit this program's code, so each two bytes choose a word that is near to some. */
static uint64_t *stack_from(const uint8_t *data, size_t words)
{
	void *returns[RETURN_LIMIT];
	size_t count = backtrace(returns, RETURN_LIMIT);
	uint64_t *stack = allocate(words * sizeof(*stack));

	for (size_t i = 0; i < words; i++) {
		uint8_t kind = data[2 * i], amount = data[2 * i + 1];
		uint64_t near = (uintptr_t)returns[kind / 4 % count];
		const uint64_t choices[] = {near, near + amount, STACK_START + (i + amount) * sizeof(*stack), amount};

		stack[i] = choices[kind % 4];
	}
	return stack;
}

static void check_stack(struct call_sites *sites, const uint8_t *data, size_t size)
{
	size_t words = size / 2;
	AUTO_FREE uint64_t *stack = stack_from(data, words);
	struct stack_bytes bytes = {STACK_START, (const unsigned char *)stack, words * sizeof(*stack)};
	struct sampler sampler = {.spaces = sites->spaces};
	struct call_chain chain;
	struct unwound unwound;

	call_sites_age(sites, 0);
	running_stack_find(sites, getpid(), bytes, &chain);
	for (size_t i = 0; i < chain.depth; i++) {
		assert(!i || chain.calls[i].slot > chain.calls[i - 1].slot);
		assert(stack[(chain.calls[i].slot - STACK_START) / sizeof(*stack)] == chain.calls[i].return_address);
	}
	outside_stack_unwind(&sampler, (struct thread_id){getpid(), getpid()}, words ? stack[0] : 0, bytes, &unwound);
	assert(unwound.depth <= STACK_DEPTH_LIMIT);
	stack_sampler_deinit(&sampler.stacks);
}

static void check_call(const uint8_t *data, size_t size)
{
	struct descriptors descriptors = {0};
	unsigned long arguments[3];

	if (size < 5)
		return;
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		arguments[i] = data[2 + i] % 2 ? (uintptr_t)data + 5 : data[2 + i] / 2;
	struct system_call call = {(data[0] | data[1] << 8) % (long)(call_name_count + 2) - 1, .first = arguments[0],
				   arguments[1], arguments[2], STACK_START};
	struct wait wait = wait_of_call(&descriptors, getpid(), getpid(), &call);
	assert(time_kind_quantity(wait.target.kind) == Q_BLOCKED_TIME &&
	       strnlen(wait.target.object, OBJECT_BYTES) < OBJECT_BYTES);
	descriptors_deinit(&descriptors);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct call_sites sites;

	if (!sites.spaces)
		address_spaces_read(sites.spaces = address_spaces_create(), getpid(), getpid());
	check_code(data, size);
	check_stack(&sites, data, size);
	check_call(data, size);
	return 0;
}
