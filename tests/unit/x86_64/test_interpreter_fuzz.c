/* Arbitrary code, data and state must neither crash pftop nor reach its memory. */
#include "base/memory.h"
#include "collectors/replay/x86_64/interpreter/translator/translation.h"
#include "tests/unit/unit.h"
#include "tests/unit/x86_64/random_code.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#define LIMIT 3000
#define CODE_BYTES 400

struct fuzzer {
	struct random random;
	unsigned char code[TARGET_PAGE_SIZE], data[TARGET_PAGE_SIZE];
	uint64_t bait[64]; /* registers point here, at its real address */
	uint64_t streamed, sightings;
};

static const void *any_page(void *context, uint64_t address, enum page_use use)
{
	struct fuzzer *fuzzer = context;

	if (address / TARGET_PAGE_SIZE % 61 == 0)
		return NULL;
	return use == PAGE_CODE ? fuzzer->code : fuzzer->data;
}

static const void *any_end_page(void *context, uint64_t address)
{
	return address & TARGET_PAGE_SIZE ? any_page(context, address, PAGE_DATA) : NULL;
}

static void count_accesses(void *context, const struct memory_access *accesses, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_in_range(accesses[i].size, 1, TARGET_PAGE_SIZE);
	((struct fuzzer *)context)->streamed += count;
}

static void count_sighting(void *context, const struct sighting *sighting)
{
	assert_int_equal(sighting->checkpoint, 0);
	((struct fuzzer *)context)->sightings++;
}

/* Mostly instructions that replay takes and this CPU has, or few would ever run. It loops back at its end. */
static void write_code(struct fuzzer *fuzzer, size_t offset)
{
	unsigned char bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct instruction instruction;
	size_t size = 0, wanted = random_below(&fuzzer->random, random_below(&fuzzer->random, CODE_BYTES) + 1);

	while (size < wanted) {
		random_instruction(&fuzzer->random, bytes, &instruction);
		if ((treatment_of(&instruction) == TREAT_REFUSE ||
		     instruction.info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) &&
		    random_below(&fuzzer->random, 30))
			continue;
		for (unsigned i = 0; i < instruction.info.length; i++)
			fuzzer->code[(offset + size++) % TARGET_PAGE_SIZE] = bytes[i];
	}
	uint64_t jump_back = 0xe9 | -(size + JUMP_LENGTH) << 8;
	for (unsigned i = 0; i < JUMP_LENGTH; i++)
		fuzzer->code[(offset + size + i) % TARGET_PAGE_SIZE] = jump_back >> 8 * i;
}

static void choose_state(struct fuzzer *fuzzer, struct machine_state *state)
{
	random_fill(&fuzzer->random, state, sizeof(*state));
	if (random_below(&fuzzer->random, 2))
		memcpy(state->xstate, "\x7f\x03\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x80\x1f",
		       26); /* no traps */
	for (enum gpr name = 0; name < GPR_COUNT; name++)
		if (random_below(&fuzzer->random, 4))
			state->gpr[name] = (uintptr_t)&fuzzer->bait[random_below(&fuzzer->random, 64)];
	if (random_below(&fuzzer->random, 8))
		state->rip = 0x400fc0 + random_below(&fuzzer->random, 64);
}

static void anything_can_be_replayed_safely(void **state)
{
	AUTO_FREE struct fuzzer *fuzzer = allocate(sizeof(*fuzzer));
	struct interpreter *interpreters[] = {interpreter_create(), interpreter_create()};
	static const uint64_t untouched[COUNT_OF(fuzzer->bait)];
	unsigned outcomes[WINDOW_OUTCOME_COUNT] = {0};
	struct machine_state start, end;
	struct window_result result;
	struct waypoint waypoint = {0};
	struct checkpoint checkpoint;

	(void)state;
	for (unsigned i = 0; i < 10000 * random_rounds(); i++) {
		const struct window window = {.start = &start,
					      .end = i % 11 ? &end : NULL,
					      .may_skip = i % 7 < 4,
					      .is_from_a_sample = i % 11 && i % 5 < 2,
					      .instruction_limit = LIMIT,
					      .pages = {any_page, any_end_page, fuzzer},
					      .accesses = {count_accesses, fuzzer, i % 3 * 100},
					      .credible_from = i % 3,
					      .waypoint = i % 11 && i % 2 ? &waypoint : NULL,
					      .checkpoints = &checkpoint,
					      .checkpoint_count = i % 11 ? 0 : 1,
					      .on_sighting = count_sighting,
					      .context = fuzzer};

		random_fill(&fuzzer->random, fuzzer->data, sizeof(fuzzer->data));
		choose_state(fuzzer, &start);
		write_code(fuzzer, start.rip);
		end = start;
		end.rip += random_below(&fuzzer->random, 8);
		checkpoint = (struct checkpoint){end.rip, start.gpr[GPR_RSP], MOST_SIGHTED_BYTES};
		waypoint.rip = start.rip;
		memcpy(waypoint.gpr, start.gpr, sizeof(waypoint.gpr));
		interpreter_run(interpreters[i / 50 % 2], &window, &result);

		outcomes[result.outcome]++;
		assert_in_range(result.interpreted, 0, 100 * LIMIT);
		assert_memory_equal(fuzzer->bait, untouched, sizeof(untouched));
		assert_int_equal(fegetround(), FE_TONEAREST);
	}
	for (enum window_outcome outcome = 0; outcome < WINDOW_OUTCOME_COUNT; outcome++) {
		print_message("%7u with outcome %u\n", outcomes[outcome], (unsigned)outcome);
		assert_int_not_equal(outcomes[outcome], 0);
	}
	assert_int_not_equal(fuzzer->streamed, 0);
	assert_int_not_equal(fuzzer->sightings, 0);
	interpreter_destroy(interpreters[0]);
	interpreter_destroy(interpreters[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(anything_can_be_replayed_safely)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
