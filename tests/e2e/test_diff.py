"""pftop diff: what it calls a change, and when its gates fail."""
from statistics import NormalDist

import pytest

from made_up import amounts, function, save, snapshot

pytestmark = [pytest.mark.quick, pytest.mark.parallel]


def diff(bench, old, new, *flags):
    result = bench.run("pftop", "diff", save(bench, "old.json", old), save(bench, "new.json", new), *flags)
    result.prose = " ".join(result.stdout.split())
    return result


def row(result, name):
    """The fields before the name, on the one line of a table that ends in it."""
    found = [line[:44].split() for line in result.stdout.splitlines() if line[44:] == f"  {name}"]
    assert len(found) == 1, result.stdout
    return found[0]


def widened(error, share):
    """A 95% error, at the level that leaves that share of the 5% risk."""
    return error * NormalDist().inv_cdf(1 - 0.025 * share) / 1.96


def test_errors_tell_a_change_from_noise(bench):
    old = snapshot(42, [function("quiet", 10, 0.3), function("loud", 10, 0.3)])
    new = snapshot(40.6, [function("quiet", 10.62, 0.4), function("loud", 10.65, 0.4)])
    result = diff(bench, old, new)
    assert result.returncode == 0
    error = f"{10 * widened(0.5, 0.25):.1f}%"
    assert row(result, "quiet (solver)") == ["10.000", "10.620", "+6.2%", error, "noise"]
    assert row(result, "loud (solver)") == ["10.000", "10.650", "+6.5%", error, "up?"]
    assert row(result, "cpu_time") == ["42.000", "40.600", "-3.3%", "down?"]
    assert "cannot show whether that is noise" in result.prose
    assert "--repeat" in result.stdout and "Warning" not in result.stdout


def test_chance_among_many_functions_is_no_change(bench):
    """Of 100 equal functions, five leave their own 95% intervals, and one with six samples is missed."""
    old = [function(f"f{i}", 0.02, 0.003) for i in range(100)]
    new = [function(f"f{i}", 0.026 if i < 5 else 0.02, 0.004) for i in range(100)]
    runs = snapshot(2, old + [function("brief", 0.012, 0.0096), function("long", 0.1, 0.028)]), snapshot(2, new)
    result = diff(bench, *runs)
    assert row(result, "f0 (solver)")[2:] == ["+30.0%", f"{widened(25, 0.0115):.1f}%", "noise"]
    assert row(result, "brief (solver)") == ["0.012", "-", "noise"]
    assert row(result, "long (solver)") == ["0.100", "-", "gone"]
    assert "within the noise" not in diff(bench, *runs, "--function", "f0").prose


def test_only_repeats_or_exact_counts_make_a_change_certain(bench):
    def word(metric, counts_from="estimated", **more):
        runs = [snapshot(seconds, [function("flux", seconds, 0.01, counts_from=counts_from, instructions=seconds)],
                         **more) for seconds in (10, 12)]
        return row(diff(bench, *runs, "--metric", metric), "flux (solver)")[-1]
    assert [word("cpu_time"), word("cpu_time", repeat={"runs": 5})] == ["up?", "up"]
    assert [word("instructions"), word("instructions", "exact")] == ["up?", "up"]


def test_cpp_names_are_short_and_can_be_typed_so(bench):
    run = snapshot(3, [function("Grid<3>::at(int) const", 2), function("other", 1)])
    assert row(diff(bench, run, run), "Grid<>::at (solver)")[0] == "2.000"
    assert row(diff(bench, run, run, "--full-names"), "Grid<3>::at(int) const (solver)")[0] == "2.000"
    assert "cpu_time of Grid<>::at stayed at 2.000 s" in diff(bench, run, run, "--function", "Grid<>::at").prose


@pytest.mark.parametrize("name, meant, other", [("label", "label(int)", "label[abi:cxx11](double)"),
                                                ("put(Cell)", "put(Cell)", "put(grid::Cell)")])
def test_a_name_does_not_also_select_what_shortens_to_it(bench, name, meant, other):
    run = snapshot(3, [function(meant, 2), function(other, 1)])
    assert "stayed at 2.000 s" in diff(bench, run, run, "--function", name).prose


def test_a_clocks_resolution_does_not_make_a_change_real(bench):
    assert row(diff(bench, snapshot(10, error=1e-6), snapshot(10.1, error=1e-6)), "cpu_time")[-2:] == ["+1.0%", "up?"]


def test_a_run_that_lacks_a_rank_is_warned_of(bench):
    ranks = [{"universe": 0, "rank": number, "amounts": amounts(5)} for number in (0, 1)]
    result = diff(bench, snapshot(10, ranks=ranks), snapshot(5, ranks=ranks[:1]))
    assert "the numbers of ranks differ: 2, then 1" in result.prose


def test_a_single_run_is_taken_to_vary_like_the_repeated_one(bench):
    old = snapshot(10, error=0.1, repeat={"runs": 8})
    assert row(diff(bench, old, snapshot(10.29)), "cpu_time")[-2:] == ["3.0%", "noise"]
    assert row(diff(bench, old, snapshot(10.31)), "cpu_time")[-2:] == ["3.0%", "up"]
    assert row(diff(bench, old, snapshot(10.29, error=0.1, repeat={"runs": 8})), "cpu_time")[-2:] == ["1.4%", "up"]


def test_new_vanished_and_moved_functions(bench):
    old = snapshot(9, [function("kept", 4, module="slow"), function("dropped", 3, module="slow"),
                       function("init", 1, module="a.so"), function("init", 1, module="b.so")])
    new = snapshot(7, [function("kept", 2, module="fast"), function("added", 4.5, module="fast"),
                       function("init", 0.5, module="b.so")])
    result = diff(bench, old, new)
    assert row(result, "kept (fast)")[:3] == ["4.000", "2.000", "-50.0%"]
    assert row(result, "dropped (slow)") == ["3.000", "-", "gone"]
    assert row(result, "added (fast)") == ["-", "4.500", "new"]
    assert row(result, "init (a.so)") == ["1.000", "-", "gone"]
    assert row(result, "init (b.so)")[:2] == ["1.000", "0.500"]
    assert result.stdout.index("added") < result.stdout.index("dropped") < result.stdout.index("kept")


@pytest.mark.parametrize("seconds, flags, status", [
    (1.1, ["--fail-above", "10"], 0), (1.101, ["--fail-above", "10"], 1), (0.1, ["--fail-above", "10"], 0),
    (0.9, ["--fail-below", "10"], 0), (0.899, ["--fail-below", "10%"], 1), (9, ["--fail-below", "10"], 0),
    (1, ["--fail-above", "0", "--fail-below", "0"], 0), (9, [], 0)])
def test_gates_on_cpu_time(bench, seconds, flags, status):
    result = diff(bench, snapshot(1), snapshot(seconds), *flags)
    assert result.returncode == status
    assert ("FAIL" in result.stdout) == bool(status)


def test_gates_on_a_metric_of_a_function_or_region(bench):
    def run(flops):
        return snapshot(2, [function("flux(int)", 0.5, flop_count=flops), function("flux(long)", 0.5, flop_count=flops),
                            function("flux2", 1, flop_count=1e9)], counts={"flop_count": 9e9},
                        regions=[{"name": "loop#1", "amounts": amounts(1, flop_count=flops)}])
    gate = ["--metric", "MFLOPS", "--fail-below", "20"]
    assert diff(bench, run(4e9), run(3e9), *gate).returncode == 0
    result = diff(bench, run(4e9), run(3e9), *gate, "--function", "flux")
    assert result.returncode == 1
    assert "mflops of flux fell 25.0%, from ~8000.0 to ~6000.0" in result.prose
    assert "sum of 2 functions" in result.prose
    assert diff(bench, run(4e9), run(3e9), *gate, "--function", "loop#1").returncode == 1
    assert row(diff(bench, run(4e9), run(3e9), *gate), "loop#1")[:3] == ["~4000.0", "~3000.0", "-25.0%"]
    assert diff(bench, run(0), run(1), "--function", "flux", "--metric", "flop_count",
                "--fail-above", "1e6").returncode == 1


def test_events_are_matched_by_name(bench):
    old = snapshot(1, run={"events": ["a", "b"]}, counts={"event_1": 5, "event_2": 100})
    new = snapshot(1, run={"events": ["B"]}, counts={"event_1": 150})
    assert row(diff(bench, old, new), "event:b")[:3] == ["~100", "~150", "+50.0%"]
    assert diff(bench, old, new, "--metric", "event:b", "--fail-above", "51").returncode == 0
    assert diff(bench, old, new, "--metric", "event:a", "--fail-above", "51").returncode == 1


@pytest.mark.parametrize("new, flags, said", [
    (snapshot(1), ["--metric", "instructions"], "instructions is n/a in the new run"),
    (snapshot(1), ["--function", "flux"], "cpu_time of flux is n/a in the new run"),
    (snapshot(1, run={"ending_code": 3}), [], "exited with status 3"),
    (snapshot(1, run={"ending": "signaled", "ending_code": 11}), [], "SIGSEGV")])
def test_what_cannot_be_compared_fails_a_gate(bench, new, flags, said):
    old = snapshot(1, [function("flux", 1)], counts={"instructions": 5})
    result = diff(bench, old, new, *flags, "--fail-above", "50")
    assert result.returncode == 1 and said in result.prose
    assert diff(bench, old, new, *flags).returncode == 0


@pytest.mark.parametrize("run, said", [({"command": "./solver -n 2"}, "commands differ"),
                                       ({"host": "node2"}, "machines differ"), ({"cpu_model": "Other"}, "CPUs differ"),
                                       ({"quota_cpus": 2}, "quotas differ"), ({"launched": False}, "only in part")])
def test_warnings(bench, run, said):
    result = diff(bench, snapshot(1), snapshot(1, run=run), "--fail-above", "1")
    assert result.returncode == 0 and said in result.prose


@pytest.mark.parametrize("flags, said", [
    (["--metric", "VEC%"], "vector_op_ratio"), (["--metric", "instrutions"], "try instructions"),
    (["--metric", "event:x"], "-e x"), (["--function", "halo"], "similar names are halo_update"),
    (["--function", "zzz"], "the hottest are flux, halo_update")])
def test_unknown_names_get_suggestions(bench, flags, said):
    run = snapshot(3, [function("halo_update", 1), function("flux", 2)])
    result = diff(bench, run, run, *flags)
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr and result.stderr.count("\n") == 1


def test_a_missing_file_is_not_a_failed_gate(bench):
    result = bench.run("pftop", "diff", save(bench, "old.json", snapshot(1)), "absent.json", "--fail-above", "1")
    assert result.returncode == 125 and "absent.json" in result.stderr


def test_real_runs(bench):
    for name, steps in (("short.json", 10**5), ("long.json", 2 * 10**7)):
        program = f"BEGIN {{ for (i = 0; i < {steps}; i++) s += i }}"
        assert bench.run("pftop", "-b", "-o", name, "--", "awk", program).returncode == 0
    assert bench.run("pftop", "diff", "short.json", "long.json", "--fail-above", "100").returncode == 1
    assert bench.run("pftop", "diff", "long.json", "short.json", "--fail-above", "0").returncode == 0


def built(build_id, seconds_by_name):
    return snapshot(sum(seconds_by_name.values()), [function(*item) for item in seconds_by_name.items()],
                    modules=[{"path": "/bin/solver", "build_id": build_id}])


@pytest.mark.parametrize("first, second, both", [
    ("f._omp_fn.0", "f._omp_fn.1", "f._omp_fn.*"),
    ("f() [clone ._omp_fn.0]", "f() [clone ._omp_fn.1]", "f() [clone ._omp_fn.*]"),
    (".omp_outlined.", ".omp_outlined..1", ".omp_outlined..*"),
    (".omp_outlined. [a.c]", ".omp_outlined..1", ".omp_outlined..* [*]"),
    ("f.omp_outlined", "f.omp_outlined.2", "f.omp_outlined.*"),
    ("f()::{lambda()#1}::g()", "f()::{lambda()#2}::g()", "f()::{lambda()#*}::g()"),
    ("f()::$_0::g()", "f()::$_1::g()", "f()::$_*::g()"),
    ("f [u.c #1]", "f [u.c #2]", "f [u.c #*]"),
    ("f", "f [a.c]", "f [*]")])
def test_a_function_that_takes_anothers_name_is_no_speed_up(bench, first, second, both):
    old, new = built("aa", {first: 8, "g._omp_fn.0": 2}), built("bb", {first: 1, second: 8, "g._omp_fn.0": 2})
    result = diff(bench, old, new)
    assert row(result, f"{both} (solver)")[:3] == ["8.000", "9.000", "+12.5%"]
    assert row(result, "g._omp_fn.0 (solver)") == ["2.000", "2.000", "same"]
    assert "down" not in result.stdout and "cannot tell which is which" in result.prose
    for name in (first, both):
        result = diff(bench, old, new, "--function", name, "--fail-below", "1")
        assert result.returncode == 0 and "rose 12.5%" in result.prose


@pytest.mark.parametrize("names, build_id", [(["f._omp_fn.0", "f._omp_fn.1"], "aa"), (["f [a.c]", "f [b.c]"], "bb"),
                                             (["f", "f [b.c]"], "bb"), (["l.so.1+0x10", "l.so.2+0x10"], "bb")])
def test_names_that_last_are_compared_one_by_one(bench, names, build_id):
    result = diff(bench, built("aa", dict(zip(names, [8, 2]))), built(build_id, dict(zip(names, [4, 3]))))
    assert [row(result, f"{name} (solver)")[2] for name in names] == ["-50.0%", "+50.0%"]
    assert "cannot tell" not in result.prose
