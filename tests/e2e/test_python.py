"""Python's functions and lines in stacks: Debian's 3.11 in every way of sampling, and conda-forge's later versions."""
import errno
import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile

import pytest

from harness import Snapshot, estimate, statistical, wait_until
from mpi_jobs import skip_if_sanitized
from python_layout import ROOT, differences
from replaying import skip_unless_attaching_is_allowed

DEBIANS = "/usr/bin/python3"
REFUSED = ("forbid", "perf_event_open", errno.EACCES)
WAYS_TO_RUN = ("generator", "coroutine", "Built.__init__", "sort_key", "recursive", "計算_é", "in_thread", "in_child")


def script(bench, name):
    path = shutil.copy(ROOT / "tests/workloads/python" / name, bench.directory)
    os.chmod(path, 0o644)
    return path


def line_with(name, text):
    lines = (ROOT / "tests/workloads/python" / name).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return f"{name}:{number}"


def stacks_of(bench, *files):
    """Pairs of frames and seconds."""
    lines = bench.run("pftop", "report", "--format", "folded", *(files or ["run.json"])).stdout.splitlines()
    return [(line.rpartition(" ")[0].split(";"), int(line.rpartition(" ")[2]) / 1e6) for line in lines]


def seconds_in(stacks, name):
    return sum(seconds for frames, seconds in stacks if name in frames)


def check_pairing(stacks):
    """In samples of user time, each caller's native code is under that caller and its line, and no other.

    A thread that moves to another CPU can, very rarely, leave a call and be back in it before a reading is checked.
    """
    for caller, native in ("squeeze", "deflate"), ("digest", "libcrypto"):
        path = [caller, line_with("alternate.py", f"line of {caller}")]
        for frames, _ in stacks:
            if "main" in frames and "[kernel]" not in frames and any(frame.startswith(native) for frame in frames):
                with estimate():
                    assert frames[frames.index("main") + 2:][:2] == path
    assert not [frames for frames, _ in stacks if "main" in frames and frames[-1] == "_PyEval_EvalFrameDefault"]


def check_ways_to_run(bench, python):
    bench.measure("--no-replay", "--", python, script(bench, "kinds.py"), 0.25)
    stacks = stacks_of(bench)
    for frames, _ in stacks:
        if "burn" in frames and "[cut off]" not in frames:
            with estimate():
                assert frames[frames.index("burn") - 2] in WAYS_TO_RUN and frames.count("recursive") <= 1
    with estimate():
        assert {name: seconds_in(stacks, name) for name in WAYS_TO_RUN if seconds_in(stacks, name) < 0.04} == {}


@pytest.mark.parametrize("under", [(), REFUSED], ids=["perf", "timer"])
@statistical
def test_brief_calls_in_turns_are_never_mistaken_for_each_other(bench, perf_events, under):
    result = bench.run(*under, "pftop", "-o", "run.json", "--", DEBIANS, script(bench, "alternate.py"), 2)
    assert result.returncode == 0, result.stderr
    stacks = stacks_of(bench)
    check_pairing(stacks)
    snapshot = Snapshot(bench.directory / "run.json")
    in_functions = sum(row["cpu_time"] or 0 for row in snapshot.functions)
    assert in_functions == pytest.approx(snapshot.total["cpu_time"], abs=0.05)
    truth = float(dict(line.split() for line in result.stdout.splitlines())["digest"])
    with estimate():
        assert "digest (alternate.py)" in result.stderr
        assert line_with("alternate.py", "function(argument)") in result.stderr
        assert seconds_in(stacks, "deflate")
        assert seconds_in(stacks, "digest") == pytest.approx(truth, rel=0.5)

    bench.run("pftop", "report", "-o", "both.json", "run.json", "run.json")
    once, twice = (saved.function("digest").data["python"]["metrics"]["cpu_time"]["value"]
                   for saved in (snapshot, Snapshot(bench.directory / "both.json")))
    assert twice == pytest.approx(2 * once)
    bench.run("pftop", "report", "-o", "again.json", "run.json")
    again = Snapshot(bench.directory / "again.json")
    assert again.function("digest").data["python"] == snapshot.function("digest").data["python"]


@statistical
def test_kernel_time_goes_to_the_function_that_makes_the_calls(bench, perf_events):
    snapshot = bench.measure("--no-replay", "--", DEBIANS, script(bench, "system_calls.py"), 2)
    counting, asking = (snapshot.function(name).data["python"]["amounts"].get("system_time", {}).get("sum", 0)
                        for name in ("count", "ask"))
    with estimate():
        assert counting < asking / 2


@statistical
def test_starting_a_child_in_each_round_leaves_the_shares_right(bench, perf_events):
    one_cpu = "taskset", "-c", min(os.sched_getaffinity(0))
    snapshot = bench.measure("--no-replay", "--", *one_cpu, DEBIANS, script(bench, "spawns.py"), 2)
    with estimate():
        assert seconds_in(stacks_of(bench), "first") == pytest.approx(float(snapshot.stdout), rel=0.5)


@statistical
def test_a_pools_only_thread_is_idle_between_brief_tasks(bench):
    snapshot = bench.measure("--no-replay", "--", DEBIANS, "-c", "import concurrent.futures as futures, time\n"
                             "pool = futures.ThreadPoolExecutor(1)\n"
                             "for _ in range(50): pool.submit(int); time.sleep(0.02)")
    waits = [row for row in snapshot.data["waits"] if row["function"] == "_worker" and row["kind"] == "condition"]
    assert all(row.get("idle_seconds") == pytest.approx(row["seconds"]) for row in waits)
    with estimate():
        assert sum(row["seconds"] for row in waits) > 0.5


@statistical
def test_a_pools_processes_are_idle_though_they_queue_at_a_lock(bench):
    snapshot = bench.measure("--no-replay", "--", DEBIANS, "-c", "import multiprocessing, time\n"
                             "with multiprocessing.Pool(3): time.sleep(1.5)")
    at_lock = [row for row in snapshot.data["waits"] if row["kind"] == "lock"]
    with estimate():
        assert sum(row.get("idle_seconds", 0) for row in at_lock) > max(1, sum(row["seconds"] for row in at_lock) * 0.9)


@statistical
def check_attached(bench, target, under):
    for seconds in 1.5, 5, 20:  # a busy machine gives few stops
        result = bench.run(*under, "pftop", "-b", "--source", "replay", "--budget", 50, "-t", seconds, "-o", "run.json",
                           "-p", target.pid)
        assert result.returncode == 0, result.stderr
        stacks = stacks_of(bench)
        check_pairing(stacks)
        if any("apply" in frames and "[kernel]" not in frames for frames, _ in stacks):
            return
    pytest.fail("no sample had Python's frames")


@pytest.mark.parametrize("under", [(), REFUSED], ids=["perf", "stops"])
def test_attaching_shows_them_too(bench, perf_events, under):
    skip_unless_attaching_is_allowed()
    check_attached(bench, bench.start_until_ready(DEBIANS, script(bench, "alternate.py"), 600, "wait"), under)


@statistical
def test_every_way_to_run_code_has_its_frames(bench, perf_events):
    check_ways_to_run(bench, DEBIANS)


@statistical
def test_threads_wait_for_the_gil_and_have_their_own_functions(bench, perf_events):
    snapshot = bench.measure("--no-replay", "--", DEBIANS, script(bench, "threads.py"), 0.7, 0)
    for name, tid, cpu, blocked in map(str.split, snapshot.stdout.splitlines()):
        (thread,) = [row for row in snapshot.data["threads"] if row["tid"] == int(tid)]
        own = {snapshot.data["functions"][cell["function"]]["name"]: cell["amounts"]["cpu_time"]["sum"]
               for cell in thread.get("python_cells", [])}
        waits = [row for row in snapshot.data["waits"] if name in [frame.get("name") for frame in row["stack"]]]
        for_gil = sum(row["seconds"] for row in waits if row["kind"] == "gil")
        assert ({"first", "second"} - {name}).isdisjoint(own)
        with estimate():
            assert own.get(name) == pytest.approx(float(cpu), rel=0.4)
            assert for_gil == pytest.approx(float(blocked), rel=0.4)
    with estimate():
        (advice,) = [row for row in snapshot.data["advice"] if "for the GIL" in row["text"]]
        assert (advice["function"], advice["line"].partition(":")[0]) == ("count", "threads.py")
    bench.run("pftop", "report", "-o", "again.json", "run.json")
    assert ([len(row.get("python_cells", [])) for row in Snapshot(bench.directory / "again.json").data["threads"]] ==
            [len(row.get("python_cells", [])) for row in snapshot.data["threads"]])


def test_each_of_many_blocked_threads_has_its_frames(bench):
    skip_unless_attaching_is_allowed()
    target = bench.start_until_ready(DEBIANS, script(bench, "threads.py"), 0, 100)
    monitor = bench.start("pftop", "-b", "--no-replay", "-o", "run.json", "--debug", "debug.log", "-p", target.pid)
    log = bench.directory / "debug.log"
    wait_until(lambda: log.exists() and re.search("; 101 are blocked", log.read_text()), "the waits")
    monitor.terminate()
    monitor.communicate()
    waits = Snapshot(bench.directory / "run.json").data["waits"]
    assert {(row["function"], row.get("line")) for row in waits if row["kind"] == "condition"} == {
        ("waiter", line_with("threads.py", "done.wait()"))}


@statistical
def test_a_line_has_the_flops_of_the_numpy_that_it_calls(bench, perf_events):
    if subprocess.run([DEBIANS, "-c", "import numpy"], capture_output=True).returncode:
        pytest.skip("python3-numpy is not installed")
    snapshot = bench.measure("--source", "replay", "--", DEBIANS, script(bench, "arrays.py"), 2)
    products, copies = (snapshot.function(line_with("arrays.py", f"line of {what}")).data["python"]["metrics"]
                        for what in ("products", "copies"))
    with estimate():
        assert products["flop_count"]["value"] == pytest.approx(int(snapshot.stdout), rel=0.35)
        assert (copies["flop_count"]["value"] or 0) < int(snapshot.stdout) / 20


def test_a_users_snapshot_cannot_claim_roots_rights_to_a_source(bench):
    saved = bench.measure("--no-replay", "--", "true").data
    saved["functions"].append({"name": "f", "module": "f.py", "amounts": {},
                               "python": {"path": "/f.py", "user": 0, "amounts": {}}})
    path = bench.directory / "run.json"
    path.write_text(json.dumps(saved))
    assert bench.run("pftop", "report", "-o", "again.json", path).returncode == 0
    assert Snapshot(bench.directory / "again.json").function("f").data["python"]["user"] == path.stat().st_uid != 0


def test_the_layout_is_that_of_the_headers(tmp_path):
    assert differences(DEBIANS, tmp_path) == []


@pytest.fixture(params=["python=3.12", "python-gil=3.13", "python-gil=3.14", "python-freethreading=3.14"])
def later_python(request, bench):
    skip_if_sanitized(bench.programs)
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed")
    with tempfile.TemporaryDirectory(prefix="pftop-conda-") as name:
        os.chmod(name, 0o755)
        made = subprocess.run(["micromamba", "create", "-qy", "-p", f"{name}/python", "--override-channels", "-c",
                               "conda-forge", "--no-pyc", request.param], capture_output=True, text=True, umask=0o22)
        if made.returncode:
            pytest.skip(f"conda-forge's {request.param} could not be installed: {made.stderr}")
        yield pathlib.Path(name, "python/bin/python3")


def check_trampolines(bench, python):
    snapshot = bench.measure("--no-replay", "--", python, "-X", "perf", script(bench, "alternate.py"), 0.3)
    stacks = [frames for frames, _ in stacks_of(bench) if "main" in frames and "[kernel]" not in frames]
    pathlib.Path(f"/tmp/perf-{snapshot.data['run']['pid']}.map").unlink(missing_ok=True)
    assert not [name for frames in stacks for name in frames[:-1] if name.startswith("py::")]
    with estimate():
        assert stacks


@statistical
def test_later_versions(later_python, bench, perf_events, tmp_path):
    assert differences(later_python, tmp_path) == []
    check_ways_to_run(bench, later_python)
    check_trampolines(bench, later_python)
