"""CPU time agrees with the kernel's, and is given to the right threads and functions."""
import re

import pytest

from harness import estimate, statistical
from ways import AMPLE_LIMIT

pytestmark = [pytest.mark.parallel, pytest.mark.usefixtures("perf_events")]


def rusage(text):
    user, system = map(float, text.splitlines()[-1].split())
    return user, system


def assert_rows_add_up(run):
    for rows in (run.threads, run.functions):
        # Replay can meet a function that no sample did.
        assert sum(row["cpu_time"] or 0 for row in rows) == pytest.approx(run.total["cpu_time"], abs=1e-3)
    assert run.total["user_time"] + run.total["system_time"] == pytest.approx(run.total["cpu_time"])


@pytest.mark.parametrize("shape", ["kernel-heavy", "thread-churn", "process-churn", "thread-execs"])
def test_total_is_that_of_getrusage(bench, shape):
    run = bench.measure("--", "shapes", shape)
    assert run.total["cpu_time"] == pytest.approx(sum(rusage(run.stdout)), rel=0.03)
    assert run.total.metric("cpu_time")["source"] == "os"
    assert_rows_add_up(run)


@pytest.mark.quick
@statistical
def test_two_functions_get_75_and_25_percent(bench):
    run = bench.measure("--", "shapes", "split")
    total = run.total["cpu_time"]
    with estimate():
        assert total == pytest.approx(sum(rusage(run.stdout)), rel=0.03)
        assert 100 * run.function("three_quarters")["cpu_time"] / total == pytest.approx(75, abs=3)
        assert 100 * run.function("one_quarter")["cpu_time"] / total == pytest.approx(25, abs=3)
    assert run.function("one_quarter").metric("cpu_time")["source"] == "sampled"


def test_kernel_time_has_a_row_of_its_own(bench):
    run = bench.measure("--", "shapes", "kernel-heavy")
    _, system = rusage(run.stdout)
    assert system > 0.5
    assert run.function("[kernel]")["cpu_time"] == pytest.approx(system, abs=0.05)
    assert run.function("early_work")["cpu_time"] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("shape, function, seconds",
                         [("thread-churn", "brief_work", 100 * 0.005), ("process-churn", "child_work", 4 * 0.4)])
def test_threads_that_live_milliseconds_get_function_names(bench, shape, function, seconds):
    run = bench.measure("--", "shapes", shape)
    # Each loses the part of a period that follows its last sample, on each CPU that it ran on.
    assert 0.45 * seconds < run.function(function)["cpu_time"] < 1.1 * seconds
    assert len(run.threads) < 300


def test_children_that_nobody_waits_for_are_counted(bench):
    run = bench.measure("--", "shapes", "unwaited-children")
    assert run.total["cpu_time"] == pytest.approx(4 * 0.4, rel=0.1)
    assert_rows_add_up(run)


@statistical
def test_so_are_those_too_brief_for_a_sample_and_with_an_error(bench):
    run = bench.measure("--", "shapes", "brief-unwaited-children")
    total = run.total.metric("cpu_time")
    assert_rows_add_up(run)
    with estimate():
        assert total["value"] == pytest.approx(float(run.stdout.split()[0]), rel=0.15)
        assert total["source"] == "estimated" and total["error"] > 0
        assert "were brief" in " ".join(run.report.split())


@pytest.mark.quick
@pytest.mark.parametrize("shape", ["generations", "main-exits-first"])
def test_attaching_follows_threads_and_processes_present_and_future(bench, shape):
    target = bench.start_until_ready("shapes", shape)
    monitor = bench.attach(target.pid)
    output, _ = target.communicate("go\n")
    run = bench.finish(monitor)
    for name in ("early", "late", "child"):
        assert run.thread(name)["cpu_time"] == pytest.approx(0.5, abs=0.1)
        assert run.function(f"{name}_work")["cpu_time"] == pytest.approx(0.5, abs=0.1)
    assert run.thread("child").data["pid"] != run.thread("late").data["pid"] == target.pid
    assert run.total["cpu_time"] == pytest.approx(sum(rusage(output)), rel=0.05)
    assert_rows_add_up(run)


def test_attaching_finds_children_that_are_already_there(bench):
    shell = bench.start_until_ready("sh", "-c", "shapes generations; true")
    monitor = bench.attach(shell.pid)
    shell.communicate("go\n")
    assert bench.finish(monitor).function("early_work")["cpu_time"] == pytest.approx(0.5, abs=0.1)


@pytest.fixture(params=[(), AMPLE_LIMIT], ids=["as parent", "beside the parent"])
def measure(request, bench):
    def run(*arguments):
        return bench.finish(bench.start(*request.param, "pftop", "-b", "-o", "run.json", *arguments))
    return run


def test_children_shorter_than_a_clock_tick_are_in_the_total(measure):
    script = "dd if=/dev/zero of=/dev/null bs=1M count=100 status=none; times"
    run = measure("--", "bash", "-c", script)
    times = re.findall(r"m([\d.]+)s", run.stdout)
    assert len(times) == 4 and run.total["cpu_time"] >= sum(map(float, times)) - 0.002


def test_attaching_to_a_busy_program_invents_no_ended_threads(bench):
    target = bench.start_until_ready("sh", "-c", "sleep 0.1; echo ready; while :; do :; done")
    run = bench.measure("-t", "1.5", "-p", target.pid)
    assert [row.data["name"] for row in run.threads] == ["sh"]


def test_peak_and_locked_memory(bench):
    run = bench.measure("--", "shapes", "memory")
    assert 100 <= run.total["peak_memory_mb"] < 140
    assert run.total["locked_memory_mb"] == 32 / 1024
    assert run.total["page_faults"] >= 100 / 2  # if every page were a huge one


FORK_WITH_100_MB = """import os, time
block = b"x" * (100 << 20)
for _ in range(3):
    if not os.fork():
        time.sleep(0.5), os._exit(0)
os.wait(), os.wait(), os.wait()"""


def test_memory_that_forked_children_share_counts_once(bench):
    assert 100 <= bench.measure("--", "python3", "-c", FORK_WITH_100_MB).total["peak_memory_mb"] < 140


COUNT_THEN_PRINT_PEAK = """i=0; while [ $((i += 1)) -lt 300000 ]; do :; done
while read key size unit; do [ $key != VmHWM: ] || echo $size; done </proc/$$/status"""


@pytest.mark.parametrize("options", [[], ["--repeat", 2]])
def test_a_tiny_command_is_not_charged_with_pftops_memory(measure, options):
    run = measure(*options, "--", "sh", "-c", COUNT_THEN_PRINT_PEAK)
    assert run.total["peak_memory_mb"] <= max(map(int, run.stdout.split())) / 1024 + 0.25


@pytest.mark.quick
def test_an_idle_program_is_blocked(bench):
    run = bench.measure("--", "sleep", "1")
    assert run.total["real_time"] >= 1
    assert run.thread("sleep")["blocked_time"] >= 0.99
    assert run.total["cpu_time"] < 0.05
    assert run.total["flop_count"] is None
