"""OpenMP programs that time their own serial code and waits, with GCC's runtime and LLVM's."""
import errno
import json
import pathlib
import platform
import re

import pytest
from pytest import approx

from building import tool
from folded_stacks import folded, share
from harness import Row, Snapshot, estimate, statistical
from terminal import Terminal

pytestmark = [pytest.mark.parallel, pytest.mark.usefixtures("perf_events"),
              pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 calls into a runtime are read")]

SOURCE = pathlib.Path(__file__).parents[1] / "workloads/openmp/teams.c"
LINES = {mark: f"teams.c:{number}" for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
         for mark in re.findall(r"/\* line: (\w+) \*/", line)}
TEAM = {"OMP_NUM_THREADS": "2"}
both_runtimes = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def measure(bench, compiler, *arguments, under=(), **environment):
    tool(bench, compiler, "-O2", "-g", "-fopenmp", "-pthread", SOURCE, "-lm", "-o", "teams")
    result = bench.run(*under, "pftop", "--no-replay", "-o", "run.json", "--", "./teams", *arguments,
                       env={**TEAM, **environment})
    assert result.returncode == 0, result.stderr
    return Snapshot(bench.directory / "run.json", result.stdout, result.stderr), json.loads(result.stdout)


def places(snapshot):
    return {(row["kind"], row["function"], row.get("line")): Row(row) for row in snapshot.data["openmp"]}


def advised(snapshot, cause):
    return [advice.get("line") for advice in snapshot.data["advice"] if advice.get("cause") == cause]


def assert_agrees(snapshot, key, truth, tolerance):
    """On busy CPUs the stated error is wider, by at most what each of the two threads can have lost in queues."""
    metric = snapshot.total.metric(key)
    stated = min(metric.get("error", 0), 2 * snapshot.total["wait_time"])
    assert metric["value"] == approx(truth, abs=max(tolerance, stated))


@pytest.mark.parametrize("compiler, policy, under", [
    ("gcc", "active", ()), ("gcc", "passive", ()), ("clang", "passive", ()),
    ("gcc", "active", ("forbid", "perf_event_open", errno.EACCES))], ids=["spin", "sleep", "llvm", "no perf"])
@statistical
def test_serial_time_and_imbalance_agree_with_the_programs_own_clock(bench, compiler, policy, under):
    snapshot, truth = measure(bench, compiler, "serial+uneven", 2.5, 100000, under=under, OMP_WAIT_POLICY=policy)
    with estimate():
        assert_agrees(snapshot, "serial_time", truth["serial"], 0.12 * truth["elapsed"])
        assert_agrees(snapshot, "imbalance_time", truth["imbalance"], 0.2 * truth["elapsed"])
        assert places(snapshot).keys() >= {("parallel", "even", LINES["even"]), ("parallel", "uneven", LINES["uneven"])}
        assert advised(snapshot, "serial") == [LINES["serial"]]
        # On busy CPUs, even work promises little.
        if snapshot.total["wait_time"] < truth["elapsed"] / 4:
            assert advised(snapshot, "imbalance") == [LINES["uneven"]]
    assert advised(snapshot, "spinning") == []
    assert f"uneven: parallel ({LINES['uneven']})" in snapshot.report


@statistical
def test_serial_time_before_the_first_region_counts(bench):
    snapshot, truth = measure(bench, "gcc", "late", 2.6)
    with estimate():
        assert snapshot.total["serial_time"] == approx(truth["serial"], rel=0.2)
        assert advised(snapshot, "serial") == [LINES["serial"]]


@both_runtimes
@pytest.mark.parametrize("case, inner", [("callers", "shared_work"), ("tasks", "with_tasks")])
@statistical
def test_workers_come_under_the_caller_that_opened_the_region(bench, compiler, case, inner):
    measure(bench, compiler, case, 2, 10000, OMP_WAIT_POLICY="passive")
    stacks = folded(bench)
    assert all(f";{inner};" in stack for stack in stacks if ";main;" in stack and stack.endswith(";work")
               and (";often;" in stack or ";seldom;" in stack))
    with estimate():
        assert share(stacks, f"main;often;{inner}") == approx(0.75, abs=0.13)
        assert share(stacks, f"main;seldom;{inner}") == approx(0.25, abs=0.13)


@both_runtimes
@statistical
def test_chunks_that_cost_more_to_hand_out_than_to_do_are_blamed(bench, compiler):
    snapshot, _ = measure(bench, compiler, "chunks", 1.5, 50000, OMP_WAIT_POLICY="passive")
    region = places(snapshot)["parallel", "tiny_chunks", LINES["chunks"]]
    with estimate():
        assert region.data["amounts"]["dispatch_time"]["sum"] > region["cpu_time"] / 2
        if snapshot.total["wait_time"] < snapshot.total["real_time"] / 4:
            assert advised(snapshot, "parallel_overhead") == [LINES["chunks"]]


@both_runtimes
@statistical
def test_a_task_that_ends_in_the_c_library_is_work(bench, compiler):
    snapshot, _ = measure(bench, compiler, "clearing", 1, OMP_WAIT_POLICY="passive")
    in_libc = sum(row["cpu_time"] for row in snapshot.functions
                  if row.data["module"].startswith("libc.") and "sched_yield" not in row.data["name"])
    with estimate():
        assert in_libc > snapshot.total["user_time"] / 3


@statistical
def test_two_teams_keep_their_own_callers(bench):
    measure(bench, "gcc", "two_teams", 1.5, OMP_WAIT_POLICY="passive")
    stacks = folded(bench)
    with estimate():
        assert share(stacks, "first_team;shared_work") + share(stacks, "second_team;shared_work") > 0.85


@pytest.mark.parametrize("case, row, lock", [("critical", "[OpenMP critical section]", "tally"),
                                             ("lock", "[OpenMP lock]", "lock")])
@statistical
def test_a_wait_is_named_with_its_line(bench, case, row, lock):
    snapshot, truth = measure(bench, "gcc", case, 1.5, 50000, OMP_WAIT_POLICY="active")
    names = {function.data["name"] for function in snapshot.functions}
    assert names & {"[OpenMP critical section]", "[OpenMP lock]"} <= {row}
    with estimate():
        assert snapshot.total["openmp_lock_time"] == approx(truth["lock"], abs=0.2 * truth["elapsed"])
        if truth["lock"] > truth["elapsed"] / 4:
            assert row in names
            assert advised(snapshot, "lock_contention") == [LINES[case]]
            assert places(snapshot)[case, "queue", LINES[case]].data["lock"] == lock
            assert f" {lock} ({LINES[case]})" in bench.run("pftop", "report", "run.json").stdout


@statistical
def test_fortran_directives_are_at_their_first_lines(bench):
    tool(bench, "gfortran", "-O2", "-g", "-fopenmp", SOURCE.with_name("ordered.f90"), "-o", "turns")
    result = bench.run("pftop", "--no-replay", "-o", "run.json", "--", "./turns",
                       env={**TEAM, "OMP_WAIT_POLICY": "active"})
    assert result.returncode == 0, result.stderr
    lines = {(kind, line) for kind, _, line in places(Snapshot(bench.directory / "run.json"))
             if line and kind in ("parallel", "ordered")}
    with estimate():
        assert lines == {("parallel", "ordered.f90:7"), ("ordered", "ordered.f90:12")}


def test_regions_are_shown_everywhere_and_merge(bench):
    snapshot, _ = measure(bench, "gcc", "serial+uneven", 1)
    for copy in "ab":
        data = json.loads(json.dumps(snapshot.data))
        data["run"]["pid"] += ord(copy)
        (bench.directory / f"{copy}.json").write_text(json.dumps(data))
        (bench.directory / f"{copy}.json").chmod(0o644)
    assert bench.run("pftop", "report", "-o", "both.json", "a.json", "b.json").returncode == 0
    both = Snapshot(bench.directory / "both.json")
    assert both.total["serial_time"] == approx(snapshot.total["serial_time"], rel=0.1)
    assert both.total["imbalance_time"] == approx(2 * snapshot.total["imbalance_time"])
    assert places(both).keys() == places(snapshot).keys()
    assert "uneven: parallel" in bench.run("pftop", "report", "--format", "html", "run.json").stdout
    terminal = Terminal(bench)
    terminal.enter("pftop view run.json")
    terminal.wait_for("Regions")
    terminal.press("4")
    terminal.wait_for_match(f"uneven: parallel +{LINES['uneven']}")


def test_a_program_without_openmp_shows_none_of_it(bench):
    snapshot = bench.measure("--no-replay", "--", "call_paths", "split", 0.2)
    assert snapshot.total.metric("serial_time") == {"value": None, "reason": "no OpenMP was seen"}
    assert "openmp" not in snapshot.data and "OpenMP" not in snapshot.report
