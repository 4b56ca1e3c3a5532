"""Long runs of the harmlessness tests, for `make soak`."""
import json
import pathlib
import shutil
import subprocess

import pytest

from replaying import (EAGER, UNDISTURBED, kill_at_random_moments, needs_replay, replay_note,
                       skip_unless_attaching_is_allowed, start_witness, what_it_saw, windows_run)

pytestmark = needs_replay
SOURCES = pathlib.Path(__file__).parents[1] / "workloads/replay"


@pytest.mark.parametrize("signals", ["handled", "blocked-threaded"])
def test_ten_thousand_probes(bench, signals):
    windows = 0
    while windows < 10000:
        snapshot = bench.measure(*EAGER, "--", "witness", signals, 10)
        assert json.loads(snapshot.stdout) == UNDISTURBED
        assert windows_run(snapshot)
        windows += windows_run(snapshot)
    print(f"{windows} probes with signals {signals}: nothing disturbed")


@pytest.mark.parametrize("with_helpers", [False, True])
def test_a_hundred_kills(bench, with_helpers):
    skip_unless_attaching_is_allowed()
    witness = start_witness(bench, "handled")
    kill_at_random_moments(bench, witness, 100, with_helpers)
    seen = what_it_saw(witness)
    print(f"100 kills, {'with' if with_helpers else 'without'} the helper: {seen}")
    assert with_helpers or seen == UNDISTURBED


def check_same_output(bench, *command):
    alone, windows = bench.run(*command), 0
    while windows < 100:
        snapshot = bench.measure(*EAGER, "--", *command)
        print(replay_note(snapshot)["text"])
        assert (alone.returncode, alone.stdout) == (0, snapshot.stdout)
        assert windows_run(snapshot) and snapshot.total["instructions"] > 0
        windows += windows_run(snapshot)


def test_go(bench):
    subprocess.run(["go", "build", "-o", bench.directory / "trees", SOURCES / "trees.go"], check=True)
    check_same_output(bench, "./trees")


def test_java(bench):
    check_same_output(bench, "java", shutil.copy(SOURCES / "Trees.java", bench.directory))
