/* Where loop statements begin and end, in source as people write it. */
#include "tests/unit/unit.h"

#include "inspect/text/conditionals.h"

#include <stdlib.h>
#include <string.h>

enum language { LIKE_C, FREE_FORM, FIXED_FORM };

/* As "first:line-header_last,trailer-last". A line that begins with '@' has code. To free. */
static char *statements_in(enum language language, const char *source)
{
	struct source_text text = {.bytes = string_copy(source)};
	AUTO_FREE bool *has_code = allocate(strlen(source) + 1);
	struct text_buffer found;
	FILE *stream = text_buffer_open(&found);

	for (char *rest = text.bytes, *line; (line = strsep(&rest, "\n"));) {
		has_code[text.lines.count] = *line == '@';
		*ARRAY_PUSH(text.lines) = line + (*line == '@');
	}
	struct source_lines lines = conditionals_resolve(&text, has_code);
	statement_list statements =
		language == LIKE_C ? c_loop_statements(lines) : fortran_loop_statements(lines, language == FIXED_FORM);
	ARRAY_FOR_EACH (loop, statements) {
		fprintf(stream, "%s%d:%d-%d,", loop == statements.items ? "" : " ", loop->first, loop->line,
			loop->header_last);
		if (loop->trailer <= loop->last)
			fprintf(stream, "%d-", loop->trailer);
		fprintf(stream, "%d", loop->last);
	}
	free(statements.items);
	free(lines.text);
	source_text_deinit(&text);
	return text_buffer_close(&found);
}

static void assert_statements(enum language language, const char *source, const char *expected)
{
	AUTO_FREE char *found = statements_in(language, source);

	assert_string_equal(found, expected);
}

static void c_loops_end_with_their_bodies(UNUSED_STATE)
{
	assert_statements(LIKE_C, "for (;\n;)\n if (a)\n  b();\n else\n  while (c) {\n }\nd();", "1:1-2,7 6:6-6,7");
	assert_statements(LIKE_C, "do\n a();\nwhile (b &&\n c);\nwhile (d);\ne();", "1:1-1,3-4 5:5-5,5");
	assert_statements(LIKE_C, "{ EACH (a, b)\n c();\nf(x);\ng(y)\n;}", "1:1-1,2");
	assert_statements(LIKE_C, "for i in 0..n {\n let a: &'a T;\n loop {\n }\n}", "1:1-1,5 3:3-3,4");
}

static void comments_strings_and_macros_hold_no_loops(UNUSED_STATE)
{
	assert_statements(LIKE_C,
			  "/* for (;;) {\n while */ // do {\n#define X \\\n for (;;) {\n"
			  "while (a(\"}\\\"\", '}', 1'000, R\"(\n})\")) {\n}\nbefore();",
			  "5:5-6,7");
}

static void a_directive_belongs_to_the_loop_that_was_compiled(UNUSED_STATE)
{
	assert_statements(
		LIKE_C,
		"#pragma omp for \\\n simd\n#ifdef A\nfor (;;)\n for (;;)\n#else\nfor (;;)\n@ for (;;)\n#endif\n@a();",
		"1:7-7,10 8:8-8,10");
	assert_statements(LIKE_C, "#if A\nfor (;;) {\n#elif B\nwhile (1) {\n#endif\n@}\na();", "2:2-2,6");
	assert_statements(LIKE_C, "#ifdef A\nfor (;;)\n#else\nfor (;;)\n#endif\n@a();", "4:4-4,6");
}

static void fortran_loops_end_in_every_way(UNUSED_STATE)
{
	assert_statements(FREE_FORM,
			  "!$OMP parallel do &\n!$omp private(i)\nrows: DO i = 1, &\n  n ! end do\n do while (a)\n"
			  "  done = 'end do'\n enddo\nEnd Do rows\n!$omp end parallel do\ndo; exit; end do",
			  "1:3-4,8-8 5:5-5,7-7 10:10-10,10-10");
	assert_statements(FIXED_FORM,
			  "c     do 5 i=1,n\n      DO 10 J = 1,\n     &  N\n      do10i=1,n\n   10 a(i) = 0\n"
			  "      do 20, i=1,n\n      do5i = 1.5\n   20 continue",
			  "2:2-3,5 4:4-4,5 6:6-6,8-8");
}

static void array_expressions_are_loops(UNUSED_STATE)
{
	assert_statements(FREE_FORM, "real :: a(:) = 0\na(:, j) = b + &\n c\ns = checksum(a)\ns = SUM(a)",
			  "2:2-3,3 5:5-5,5");
}

static void any_text_is_safe(UNUSED_STATE)
{
	static const char *const pieces[] = {"for", "do",  "while", "if",      "else",	   "(",	 ")",
					     "{",   "}",   ";",	    "\n",      "\n#if",	   "/*", "*/",
					     "\"",  "'",   "\\",    "\n#else", "\n#endif", " ",	 "end do",
					     "&",   "!$o", "x",	    "10",      "=",	   ",",	 "loop"};

	for (unsigned round = 0, seed = 1; round < 20000; round++) {
		char source[256] = "", *end = source;

		for (int left = rand_r(&seed) % 24; left; left--)
			end = stpcpy(stpcpy(end, pieces[rand_r(&seed) % COUNT_OF(pieces)]),
				     rand_r(&seed) % 2 ? " " : "");
		AUTO_FREE char *found = statements_in(round % 4 % 3, source);
		assert_null(strstr(found, ",0"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(c_loops_end_with_their_bodies),
		cmocka_unit_test(comments_strings_and_macros_hold_no_loops),
		cmocka_unit_test(a_directive_belongs_to_the_loop_that_was_compiled),
		cmocka_unit_test(fortran_loops_end_in_every_way),
		cmocka_unit_test(array_expressions_are_loops),
		cmocka_unit_test(any_text_is_safe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
