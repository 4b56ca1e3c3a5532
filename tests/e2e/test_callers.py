"""Call stacks of programs whose paths and times are known."""
import json
import pathlib
import platform
import resource

import pytest
from pytest import approx

from folded_stacks import folded, share
from harness import estimate, statistical
from terminal import Terminal

pytestmark = [pytest.mark.parallel, pytest.mark.usefixtures("perf_events")]
only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 stacks can be unwound that way")


def measure(bench, *command, **options):
    snapshot = bench.measure("--no-replay", "--", *command, **options)
    return snapshot, folded(bench)


@statistical
def test_inclusive_times_and_totals(bench):
    snapshot, stacks = measure(bench, "call_paths", "split", 2)
    with estimate():
        assert share(stacks, "^;_start") > 0.95
    for path, expected in {"heavy;leaf": 0.6, "light;leaf": 0.2, "light": 0.2}.items():
        with estimate():
            assert share(stacks, f"main;split;{path};$") == approx(expected, abs=0.05)
    for name, expected in {"main": 2, "heavy": 1.2, "light": 0.8, "leaf": 1.6}.items():
        inclusive = snapshot.function(name).metric("inclusive_time")
        with estimate():
            assert inclusive["value"] == approx(expected, rel=0.12)
        assert inclusive["source"] == "sampled"
    # At most 1.96 * sqrt(0.6 * 0.4 / 194) * 2 s, for 97 stacks a second; an interval that is all one path adds none.
    with estimate():
        assert 0 < snapshot.function("heavy").metric("inclusive_time")["error"] < 0.16
    assert snapshot.function("heavy")["cpu_time"] == 0
    assert sum(stacks.values()) == approx(snapshot.total["cpu_time"], abs=1e-3)
    assert stacks["[kernel]"] == approx(snapshot.total["system_time"], abs=1e-5)
    in_leaf = sum(seconds for stack, seconds in stacks.items() if stack.endswith(";leaf"))
    with estimate():
        assert in_leaf == approx(snapshot.function("leaf")["cpu_time"], rel=0.03)
    assert " heavy " not in snapshot.report


@statistical
def test_recursion_counts_once(bench):
    snapshot, stacks = measure(bench, "call_paths", "recursion", 0.4)
    with estimate():
        assert share(stacks, "main;recursion;descend;leaf") == approx(0.5, abs=0.08)
        assert share(stacks, "main;recursion;" + "ping;pong;" * 10 + "ping;leaf") == approx(0.5, abs=0.08)
        assert snapshot.function("pong")["inclusive_time"] == approx(0.4, rel=0.25)


@pytest.mark.quick
@pytest.mark.parametrize("program, scenario, part, outermost", [
    ("call_paths", "signal", "[signal];handler;leaf", "_start"),
    ("call_paths", "clock", "main;read_clock", "_start"),
    ("call_paths", "callback", "compare;leaf", "_start"),
    ("call_paths_debug_frame", "split", "main;split", "_start"),
    ("call_paths", "deep", "ping;pong;ping;leaf", "[cut off]"),
])
@statistical
def test_kinds_of_frame(bench, program, scenario, part, outermost):
    _, stacks = measure(bench, program, scenario, 0.3)
    with estimate():
        assert share(stacks, part) > 0.85
        assert share(stacks, f"^;{outermost}") > 0.85


@only_x86
@statistical
def test_callers_of_code_without_rules_are_marked_as_inferred(bench):
    _, stacks = measure(bench, "assembly_caller")
    with estimate():
        assert share(stacks, "main;caller;[inferred];assembly;callee") > 0.85
    _, stacks = measure(bench, "call_paths_no_rules", "split", 0.3)
    with estimate():
        assert share(stacks, "[inferred]") + share(stacks, "[cut off]") > 0.85


@only_x86
@statistical
def test_intervals_whose_costly_stacks_were_all_passed_over_have_callers(bench):
    bench.measure("--no-replay", "-d", 0.05, "--", "assembly_caller")
    with estimate():
        assert share(folded(bench), "main;caller;[inferred];assembly;callee") > 0.9


@only_x86
@statistical
def test_callers_beyond_a_frame_larger_than_the_copy_are_marked_as_inferred(bench):
    _, stacks = measure(bench, "call_paths", "big", 1)
    with estimate():
        assert share(stacks, "main;big;[inferred];big_frame;leaf") > 0.85


@only_x86
@statistical
def test_a_later_call_through_a_pointer_does_not_pass_for_the_caller_of_a_large_frame(bench):
    _, stacks = measure(bench, "call_paths", "turns", 1.5)
    with estimate():
        assert share(stacks, "main;turns;big;[inferred];big_frame") > 0.2
        assert share(stacks, "through_pointer;[inferred];big_frame") == 0


@only_x86
@statistical
def test_a_large_frame_with_two_callers_gets_neither(bench):
    _, stacks = measure(bench, "call_paths", "two_callers", 1)
    with estimate():
        assert share(stacks, "[cut off];big_frame") > 0.6


@only_x86
@statistical
def test_frame_pointers_reach_past_a_frame_larger_than_the_copy(bench):
    _, stacks = measure(bench, "call_paths_framed", "big", 0.3)
    with estimate():
        assert share(stacks, "main;big;big_frame;leaf") > 0.85


@statistical
def test_a_stripped_program_has_the_same_tree_without_names(bench):
    _, stacks = measure(bench, "call_paths_stripped", "split", 0.5)
    own_frames = [[frame for frame in stack.split(";") if frame.startswith("call_paths_stripped+0x")]
                  for stack, _ in stacks.most_common(3)]
    with estimate():
        assert sorted(map(len, own_frames)) == [4, 5, 5]  # _start, main, split, heavy or light, and perhaps leaf


@statistical
def test_generated_code_is_passed_by_its_frame_pointer(bench):
    _, stacks = measure(bench, "generated_caller")
    with estimate():
        assert share(stacks, "main;[unknown];callee") > 0.85
        assert share(stacks, "^;_start") > 0.85


@statistical
def test_threads_and_children(bench):
    _, stacks = measure(bench, "call_paths", "offspring", 0.4)
    with estimate():
        assert share(stacks, "worker;leaf") == approx(0.5, abs=0.1)
        assert share(stacks, "main;offspring;split") == approx(0.5, abs=0.1)
        assert share(stacks, "[cut off]") < 0.05


@statistical
def test_an_openmp_team(bench):
    if b"GOMP_parallel" not in (bench.programs / "call_paths").read_bytes():
        pytest.skip("the workload was built without GNU OpenMP")
    _, stacks = measure(bench, "call_paths", "team", 0.6)
    with estimate():
        assert share(stacks, "main;team;team._omp_fn.0;leaf") > 0.8


@statistical
def test_a_sleeping_thread_costs_no_descriptors_until_it_works(bench):
    target = bench.start_until_ready("call_paths", "crowd", 1)
    monitor = bench.attach(target.pid)
    descriptors = len(list(pathlib.Path(f"/proc/{monitor.pid}/fdinfo").iterdir()))
    cpus = int(bench.run("getconf", "_NPROCESSORS_ONLN").stdout)
    target.stdin.write("\n")
    target.stdin.flush()
    snapshot = bench.finish(monitor)
    if snapshot.data["run"]["counts_from"].startswith("replay"):
        assert descriptors < 201 * (cpus + 2) + 30 * cpus + 50
    with estimate():
        assert share(folded(bench), "late_worker;worker;leaf") > 0.7


@statistical
def test_repeated_runs_are_averaged_and_merged_ones_added(bench):
    snapshot = bench.measure("--no-replay", "--repeat", 3, "--", "call_paths", "split", 0.3)
    mean = folded(bench)
    assert sum(mean.values()) == approx(snapshot.total["cpu_time"], abs=1e-3)
    with estimate():
        assert snapshot.function("main")["inclusive_time"] == approx(0.3, rel=0.2)
    assert folded(bench, "run.json", "run.json") == approx({stack: 2 * time for stack, time in mean.items()}, abs=1e-5)


@pytest.mark.quick
def test_a_snapshot_without_stacks_gives_a_frame_a_line(bench):
    snapshot, _ = measure(bench, "call_paths", "split", 0.2)
    del snapshot.data["stacks"]
    (bench.directory / "old.json").write_text(json.dumps(snapshot.data))
    stacks = folded(bench, "old.json")
    assert stacks["leaf"] == approx(snapshot.function("leaf")["cpu_time"], abs=1e-6)
    assert not any(";" in stack for stack in stacks)
    assert sum(folded(bench, "old.json", "run.json").values()) == approx(2 * snapshot.total["cpu_time"], abs=1e-3)


@pytest.mark.alone
@statistical
def test_little_lockable_memory_still_gives_stacks(bench, own_user):
    _, stacks = measure(bench, "call_paths", "split", 0.3,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (512 << 10, 512 << 10)))
    with estimate():
        assert share(stacks, "main;split") > 0.8


@pytest.mark.quick
@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
def test_the_view_on_a_live_program(bench, size):
    terminal = Terminal(bench, *size)
    terminal.enter("pftop -d 0.2 -- call_paths callback 100")
    terminal.wait_for("3 Callers")
    terminal.press("3", "c")
    terminal.wait_for("[3 Callers]", "whole run", "TOTAL%", "SELF", "▾ main", "▾ compare")
    terminal.press("Enter")
    terminal.wait_for("▸ _start")
    terminal.type("/compare\n")
    terminal.wait_for_absence("_start")
    terminal.press("Home", "r")
    terminal.wait_for("Callers of compare", "▾ callback")
    terminal.press("Escape")
    terminal.wait_for("SELF")
    terminal.press("q", "q")
    terminal.wait_for_shell()
