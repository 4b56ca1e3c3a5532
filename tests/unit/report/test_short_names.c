#include "report/text/names.h"
#include "report/text/short_names.h"
#include "tests/unit/unit.h"

/* Each is a full name and what it should become, among all the others. */
static void assert_shortened(const char *const cases[][2], size_t count)
{
	struct profile *profile = profile_create();
	struct short_names names = {0};

	for (size_t i = 0; i < count; i++) {
		profile_function(profile, cases[i][0], "solver");
		short_names_add(&names, profile);
	}
	for (size_t i = 0; i < count; i++)
		assert_string_equal(short_name(&names, cases[i][0]), cases[i][1] ?: cases[i][0]);
	short_names_deinit(&names);
	profile_destroy(profile);
}

static void parameters_and_template_arguments_go(UNUSED_STATE)
{
	static const char *const cases[][2] = {
		{"std::vector<int, std::allocator<int> >::at(unsigned long) const &", "std::vector<>::at"},
		{"(anonymous namespace)::step(void (*)(int))", "(anonymous namespace)::step"},
		{"run(int)::{lambda(int)#2}::operator()(int) const", "run::{lambda#2}::operator()"},
		{"Grid::operator<(Grid const&)", "Grid::operator<"},
		{"operator<< <char>(Out&, char)", "operator<< <>"},
		{"Grid::operator[](int)", "Grid::operator[]"},
		{"operator new[](unsigned long)", "operator new[]"},
		{"Grid::operator->()", "Grid::operator->"},
		{"pick<((1)>(2))>(int)", "pick<>"},
		{"label[abi:cxx11](int)", "label"},
		{"relax(double*) [clone ._omp_fn.0]", "relax._omp_fn.0"},
		{"work(int) (a.cpp)", "work (a.cpp)"},
		{"work (a.c)"},
		{"main.(*Grid).Step"},
		{"core::ptr::drop_in_place<Grid>"},
		{"open(<"},
	};

	assert_shortened(cases, COUNT_OF(cases));
}

static void what_tells_functions_apart_stays(UNUSED_STATE)
{
	static const char *const cases[][2] = {
		{"Grid<3>::at(int)", "Grid<>::at(int)"},
		{"Grid<3>::at(int) const", "Grid<>::at(int) const"},
		{"sum<float>(int)", "sum<float>"},
		{"sum<double>(int)", "sum<double>"},
		{"f<1>(int)"},
		{"f<1>(long)"},
		{"f<2>(int)", "f<2>"},
		{"f<3>(long)", "f<3>"},
		{"norm<float>(std::vector<float, std::allocator<float> >&)", "norm<float>"},
		{"norm<double>(std::vector<double, std::allocator<double> >&)", "norm<double>"},
		{"each<main::{lambda(int)#1}>(int, main::{lambda(int)#1})", "each<{lambda#1}>"},
		{"each<main::{lambda(int)#2}>(int, main::{lambda(int)#2})", "each<{lambda#2}>"},
		{"put(a::Cell)"},
		{"put(b::Cell)"},
		{"sqrt"},
		{"sqrt(Grid)"},
		{"name[abi:a]()"},
		{"name[abi:b]()"},
	};

	assert_shortened(cases, COUNT_OF(cases));
}

static void a_cut_name_keeps_what_tells_it_apart(UNUSED_STATE)
{
	static const char *const cases[][2] = {
		{"LAMMPS_NS::PairLJCut::compute", "…PairLJCut::compute"},
		{"  ▾ LAMMPS_NS::Pair::compute", "  ▾ …Pair::compute"},
		{"std::_Rb_tree<>::_M_get_insert_unique_pos", "…_M_get_insert_uniq…"},
		{"sort_by_the_key<geometry::Cell>", "sort_by_the_key<geo…"},
		{"compute_all_forces._omp_fn.12", "compute_all_force…12"},
		{"libsqlite3.so.0.8.6+0xfc0b0", "libsqlite3…+0xfc0b0"},
		{"a_very_long_file_name.cpp:1865", "a_very_long_fi…:1865"},
		{"計算計算計算計算計算::step", "…計算計算計算::step"},
		{"Grid::at", "Grid::at"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *cut = name_clipped(cases[i][0], 20, "…");

		assert_string_equal(cut, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parameters_and_template_arguments_go),
		cmocka_unit_test(what_tells_functions_apart_stays),
		cmocka_unit_test(a_cut_name_keeps_what_tells_it_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
