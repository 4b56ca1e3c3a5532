"""libftrace's times and counts where a thread changes stacks, against the program's own CPU clock."""
import platform

import pytest

from harness import estimate, statistical
from instrumenting import trace

pytestmark = pytest.mark.parallel

ROUNDS = 201


def build(toolkit, compiler="gcc"):
    # A fortified longjmp refuses to change stacks.
    return toolkit.build("fibers.c", "-pthread", "-U_FORTIFY_SOURCE", compiler=compiler)


@statistical
@pytest.mark.parametrize("where", [[], ["a new thread each round"]], ids=["one thread", "moving"])
@pytest.mark.parametrize("means, compiler",
                         [("context", "gcc"), ("hand", "gcc"), ("hand", "clang"), ("longjmp", "gcc")])
def test_time_goes_to_the_coroutine_that_ran(bench, toolkit, means, compiler, where):
    if means == "hand" and platform.machine() != "x86_64":
        pytest.skip("the switch is written for x86-64")
    run = trace(bench, build(toolkit, compiler), means, *where)
    assert run.calls("heavy", "light", "pass") == [ROUNDS, ROUNDS, 4 * ROUNDS]
    with estimate():
        for name, seconds in zip(["heavy", "light"], map(float, run.stdout.split())):
            assert run.function(name)["cpu_time"] == pytest.approx(seconds, rel=0.1)


@statistical
def test_a_jump_out_of_a_handler_on_its_own_stack(bench, toolkit):
    run = trace(bench, build(toolkit), "handler")
    assert run.calls("recover", "bail_out") == [ROUNDS, ROUNDS]
    with estimate():
        assert run.function("recover")["cpu_time"] == pytest.approx(float(run.stdout.split()[0]), rel=0.1)


@statistical
def test_a_large_frame_that_a_jump_has_left_is_no_coroutine(bench, toolkit):
    run = trace(bench, build(toolkit), "large")
    assert run.calls("retry", "parse") == [ROUNDS, 3 * ROUNDS]
    with estimate():
        assert run.function("retry")["cpu_time"] == pytest.approx(float(run.stdout.split()[0]), rel=0.1)


def test_a_context_can_still_be_resumed_twice(bench, toolkit):
    assert trace(bench, build(toolkit), "twice").stdout.split() == ["2", "3"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="makecontext() ends a stack in its own way on each machine")
@pytest.mark.usefixtures("perf_events")
def test_a_sampled_stack_begins_where_its_coroutine_does(bench, toolkit):
    program = toolkit.build("fibers.c", "-pthread", "-U_FORTIFY_SOURCE", instrumented=False, linked=False)
    bench.measure("--no-replay", "--", program, "context")
    folded = bench.run("pftop", "report", "--format", "folded", "run.json").stdout
    starts = {line.partition(";run;")[0] for line in folded.splitlines() if ";run;heavy" in line}
    assert starts and not any(";" in start or "[" in start for start in starts)
