"""Replay's figures for programs whose work is known by arithmetic. `make accuracy` holds them to tighter limits."""
import json
import pathlib

import pytest

from harness import estimate, statistical
from replaying import needs_replay

pytestmark = needs_replay
REPLAY = ["--source", "replay", "--"]
TIMING = 0.15


def measure(bench, *command):
    """A count may be withheld as untimed, but not because replay saw nothing."""
    snapshot = bench.measure(*REPLAY, *command, env={"OPENBLAS_NUM_THREADS": "1"})
    assert snapshot.data["total"]["amounts"]["instructions"]["sum"] > 0
    return snapshot, json.loads(snapshot.stdout)


@pytest.mark.parametrize("command", [
    "dgemm 400 5", "kernels nbody 2000 7", "kernels calling 64000 3", "kernels blocking 1000 2",
    "kernels stencil 600 5"])
@statistical
def test_flop_count(bench, command):
    snapshot, truth = measure(bench, *command.split())
    with estimate():
        assert snapshot.total["flop_count"] == pytest.approx(truth["flops"], rel=TIMING)
    assert snapshot.total.metric("flop_count")["source"] == "estimated"
    with estimate():
        assert snapshot.total["replayed_percent"] > 50


# A load and a store for 300 FLOPs; two loads and a store for two.
@pytest.mark.quick
@pytest.mark.parametrize("command, bytes_per_flop", [(f"kernels scatter {1 << 22} 2", 16 / 300),
                                                     ("special_code timed 2", 12)])
@statistical
def test_a_loop_that_is_hard_to_time_has_its_mix_and_no_wrong_count(bench, command, bytes_per_flop):
    snapshot, truth = measure(bench, *command.split())
    flops = snapshot.total.metric("flop_count")
    with estimate():
        assert flops["value"] in (None, pytest.approx(truth["flops"], abs=flops.get("error", 0)))
        assert snapshot.function(command.split()[1])["required_bf"] == pytest.approx(bytes_per_flop, rel=0.1)


@statistical
def test_only_the_lanes_that_a_mask_allows_count(bench):
    if "avx512f" not in pathlib.Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this CPU has no AVX-512")
    snapshot, truth = measure(bench, "special_code", "masked", 2)
    with estimate():
        assert snapshot.total["flop_count"] == pytest.approx(truth["flops"], rel=TIMING)
    row = snapshot.function("masked")
    with estimate():
        assert row["flop_count"] == pytest.approx(2 * 1024 * 3 / 8 * row["calls"], rel=0.02)


@statistical
def test_a_spinning_thread_adds_no_flops(bench):
    snapshot, truth = measure(bench, "kernels", "spinning", 1000, 3)
    with estimate():
        assert snapshot.total["flop_count"] == pytest.approx(truth["flops"], rel=TIMING)
    assert snapshot.function("spin")["flop_count"] == 0


# A counter that looks like a float; system calls so close that only the slowest moments fit between them.
@pytest.mark.parametrize("kernel", ["counting 1 1", "calling 1000 2"])
@statistical
def test_a_loop_that_may_not_be_timed_gives_no_wrong_count(bench, kernel):
    snapshot, truth = measure(bench, "kernels", *kernel.split())
    with estimate():
        assert snapshot.total["flop_count"] in (None, pytest.approx(truth["flops"], rel=TIMING))


@statistical
def test_functions_that_alternate_keep_their_own_counts(bench):
    snapshot, truth = measure(bench, "kernels", "alternate", 4000, 4)
    vector, scalar, calls = snapshot.function("triad_loop"), snapshot.function("scalar_loop"), truth["repetitions"]
    with estimate():
        assert vector["calls"] == pytest.approx(calls, rel=TIMING)
        assert scalar["calls"] == pytest.approx(calls, rel=TIMING)
    # These do not depend on a window's time.
    with estimate():
        assert vector["flop_count"] == pytest.approx(8000 * vector["calls"], rel=0.05)
        assert scalar["flop_count"] == pytest.approx(1200 * scalar["calls"], rel=0.05)
        assert vector["vector_op_ratio"] > 70 and scalar["vector_op_ratio"] < 1
    # Two loads and a store of 8 bytes for two FLOPs.
    with estimate():
        assert vector["required_bf"] == pytest.approx(12, rel=0.02)


@pytest.mark.parametrize("links, least, most", [(1 << 10, 0, 5), (1 << 24, 80, 100)])
@statistical
def test_miss_share_of_a_pointer_chase(bench, links, least, most):
    snapshot, _ = measure(bench, "kernels", "chase", links, 1.5)
    with estimate():
        assert snapshot.function("chase")["miss_percent"] == pytest.approx((least + most) / 2, abs=(most - least) / 2)


@statistical
def test_a_loop_that_turns_slow_part_way_through(bench):
    snapshot, truth = measure(bench, "uneven", "slowing", 3)
    with estimate():
        assert snapshot.total["flop_count"] == pytest.approx(truth["flops"], rel=TIMING)
        assert snapshot.function("walk")["miss_percent"] == pytest.approx(truth["miss_percent"], abs=15)


@statistical
def test_two_threads_run_one_function_at_two_speeds(bench):
    snapshot, truth = measure(bench, "uneven", "two-speeds", 3)
    with estimate():
        assert {name: snapshot.thread(name)["flop_count"] for name in truth} == pytest.approx(truth, rel=TIMING)


@statistical
def test_mispredicted_branches_are_not_cache_misses(bench):
    snapshot, truth = measure(bench, "uneven", "branches", 2)
    row = snapshot.function("sum_shuffled")
    with estimate():
        assert row["branch_miss_time"] == pytest.approx(truth["shuffled"] - truth["sorted"], rel=0.25)
        assert row["cache_miss_time"] - row.metric("cache_miss_time")["error"] < truth["sorted"]


@statistical
def test_code_just_after_a_system_call_is_met(bench):
    snapshot, truth = measure(bench, "uneven", "after-call", 5)
    with estimate():
        assert snapshot.function("after_call")["flop_count"] == pytest.approx(truth["flops"], rel=TIMING)


@statistical
def test_a_function_that_is_over_before_a_timer_could_fire_is_timed(bench):
    snapshot, truth = measure(bench, "uneven", "brief", 4)
    with estimate():
        assert snapshot.function("brief")["mflops"] == pytest.approx(truth["mflops"], rel=TIMING)


@statistical
def test_a_loop_that_a_breakpoint_beside_it_would_slow_gets_no_wrong_speed(bench):
    snapshot, truth = measure(bench, "uneven", "tiny", 3)
    speed = snapshot.function("tiny").metric("mflops")
    with estimate():
        assert speed["value"] in (None, pytest.approx(truth["mflops"], rel=TIMING, abs=speed.get("error", 0)))


@statistical
def test_a_wait_that_counts_its_polls_is_timed(bench):
    """A poll has four instructions."""
    snapshot, truth = measure(bench, "uneven", "polling", 7)
    count = snapshot.function("poll_until_rung").metric("instructions")
    with estimate():
        assert count["value"] == pytest.approx(4 * truth["polls"], abs=min(count.get("error", 0), 2 * truth["polls"]))


@statistical
def test_a_triangular_loop(bench):
    snapshot, truth = measure(bench, "uneven", "triangle", 4)
    with estimate():
        assert snapshot.total["flop_count"] == pytest.approx(truth["flops"], rel=TIMING)


@pytest.mark.parametrize("case", ["hidden", "passes", "reading"])
@statistical
def test_an_induction_variable_that_misleads_gives_no_wrong_count(bench, case):
    snapshot, truth = measure(bench, "uneven", case, 2)
    flops = snapshot.total.metric("flop_count")
    with estimate():
        assert flops["value"] in (None, pytest.approx(truth["flops"], abs=flops.get("error", 0)))


def test_a_loop_that_waits_for_the_clock_gets_no_wrong_cpi(bench):
    snapshot, _ = measure(bench, "uneven", "clock", 1.5)
    row = snapshot.function("wait_for")
    assert row["cpi"] is None or 1 / 8 <= row["cpi"] < 2


@statistical
def test_each_loop_of_the_demo_is_timed(bench):
    """The integers of its recurrence repeat, so that only floating-point values show the progress."""
    snapshot = bench.measure(*REPLAY, "demo", 6)
    with estimate():
        assert all(snapshot.function(name)["cpi"] for name in ("vector_triad", "scalar_recurrence", "memory_chase"))
