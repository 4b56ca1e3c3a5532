#include "tests/unit/unit.h"

#include "base/memory.h"
#include "collectors/exact/dump.h"

#include <string.h>

#define HEADER                                                                                                         \
	"pid: 42\ncmd:  sh -c x\n0x10 99\npid: 7\ndesc: Timerange: Basic block 0 - 9\n"                                \
	"desc: Trigger: --dump-before=execve\nevents: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw\n"
#define BODY                                                                                                           \
	"ob=/bin/a b\nfn=f\n0x10 3 2\ncob=/lib/c\ncalls=3 0x20 \n0x10 500 500\n0x20 4\njcnd=3/4 0x10 \n0x20 \n"        \
	"0x10 1 0 1\nob=???\nfn=0x0000000000001000\n0x1004 5\n0x1040 6\n"

static const char *read_text(char *text, struct dumps *dumps, struct dump_facts *facts)
{
	AUTO_FCLOSE FILE *stream = fmemopen(text, strlen(text), "r");

	return dumps_read(dumps, stream, facts);
}

static void costs_add_up_by_instruction_without_those_of_callees(UNUSED_STATE)
{
	/* A name too long for one read, with what looks like a cost wherever it is cut. */
	struct text_buffer buffer;
	struct dumps dumps = {0};
	struct dump_facts facts;

	fputs(HEADER BODY, text_buffer_open(&buffer));
	for (int shift = 0; shift < 6; shift++) {
		fprintf(buffer.stream, "fn=%*s", shift, "");
		for (int i = 0; i < 2000; i++)
			fputs("0x1 1 ", buffer.stream);
		fputc('\n', buffer.stream);
	}
	fputs("totals: 19 2 1\n", buffer.stream);
	AUTO_FREE char *text = text_buffer_close(&buffer);
	assert_null(read_text(text, &dumps, &facts));
	assert_true(facts.pid == 42 && facts.cause == DUMP_BEFORE_EXEC && facts.from_start);

	const struct object *object = map_first(&dumps.objects);
	const struct executed *first = object_find(object, 0x10);
	assert_string_equal(object->path, "/bin/a b");
	assert_true(first->costs[COST_FETCHES] == 4 && first->costs[COST_READS] == 2 && first->costs[COST_WRITES] == 1);
	assert_true(first->arrivals == 3 && object_find(object, 0x20)->arrivals == 0);
	assert_true(dumps.stubs.costs[COST_FETCHES] == 5 && dumps.unplaced.costs[COST_FETCHES] == 6);
	dumps_deinit(&dumps);
}

static void a_dump_that_is_incomplete_or_foreign_is_refused(UNUSED_STATE)
{
	char *const texts[] = {HEADER BODY, HEADER BODY "totals: 20\n", "events: Ir\n" BODY "totals: 19\n",
			       HEADER BODY "jump=18446744073709551615 0x10\n0x10\ntotals: 19\n"};

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		struct dumps dumps = {0};

		assert_non_null(read_text(texts[i], &dumps, &(struct dump_facts){0}));
		dumps_deinit(&dumps);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(costs_add_up_by_instruction_without_those_of_callees),
		cmocka_unit_test(a_dump_that_is_incomplete_or_foreign_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
