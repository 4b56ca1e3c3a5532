"""What pftop counted in the guest, against the lengths of the loops in known_loops.c."""
import json
import os
import pathlib
import re

import pytest


@pytest.fixture(params=["launched", "attached"])
def snapshot(request):
    log = pathlib.Path(os.environ["PFTOP_GUEST_LOG"]).read_text()
    found = re.search(rf"^BEGIN {request.param}\n(\{{.*)^END {request.param}$", log, re.MULTILINE | re.DOTALL)
    assert found, log
    return json.loads(found[1])


def metrics(rows, name):
    return next(row["metrics"] for row in rows if row["name"] == name)


def test_total(snapshot):
    total = snapshot["total"]["metrics"]
    assert total["instructions"]["value"] == pytest.approx(2e9, rel=0.001)
    assert total["instructions"]["source"] == "counted"
    assert total["cpi"]["value"] == pytest.approx(2, rel=0.001)


@pytest.mark.parametrize("name, instructions", [("known_loops", 12e8), ("worker", 8e8)])
def test_threads(snapshot, name, instructions):
    thread = metrics(snapshot["threads"], name)
    assert thread["instructions"]["value"] == pytest.approx(instructions, rel=0.01)
    assert thread["cpi"]["value"] == pytest.approx(2, rel=0.001)


@pytest.mark.parametrize("name, instructions", [("first_loop", 9e8), ("second_loop", 3e8), ("worker_loop", 8e8)])
def test_functions(snapshot, name, instructions):
    function = metrics(snapshot["functions"], name)
    assert function["instructions"]["value"] == pytest.approx(instructions, rel=0.05)
    assert function["cpi"]["value"] == pytest.approx(2, rel=0.05)


def test_what_needs_replay_is_missing_with_its_reason(snapshot):
    flops = snapshot["total"]["metrics"]["flop_count"]
    assert flops["value"] is None and "architecture" in flops["reason"]
