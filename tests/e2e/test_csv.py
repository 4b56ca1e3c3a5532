"""CSV, read back with Python's own reader."""
import csv
import io
import json

import pytest

from made_up import HOSTILE_NAMES, amounts, function, loop, save, snapshot

pytestmark = [pytest.mark.quick, pytest.mark.parallel]


def csv_of(bench, data):
    result = bench.run("pftop", "report", "--format", "csv", save(bench, "run.json", data))
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout), strict=True))


def test_every_scope_has_its_columns(bench):
    lines = csv_of(bench, snapshot(
        4, [function("flux", 2, 0.25, flop_count=3e9)], regions=[{"name": "loop#1", "amounts": amounts(1.5)}],
        ranks=[{"universe": 0, "rank": 3, "host": "node1", "amounts": amounts(3)}],
        threads=[{"pid": 7, "tid": 8, "name": "worker", "amounts": amounts(3.5), "rank": 0},
                 {"pid": 6, "tid": 6, "name": "mpirun", "amounts": amounts(0.5)}],
        machine_loops=[loop("flux", 0x1200, 0.75, "flux.c:8"), loop("flux", 0x1240, 0.25, "flux.c:8")]))
    assert [",".join(line.values()) for line in lines if line["metric"] == "cpu_time"] == [
        "total,,,,,,,,cpu_time,4,os,,,,,,,",
        "thread,worker,,7,8,,,,cpu_time,3.5,sampled,,,0,3,,,",
        "thread,mpirun,,6,6,,,,cpu_time,0.5,sampled,,,,,,,",
        "function,flux,solver,,,,,,cpu_time,2,sampled,0.25,,,,,,",
        "region,loop#1,,,,,,,cpu_time,1.5,sampled,,,,,,,",
        "rank,,,,,0,3,node1,cpu_time,3,sampled,,,,,,,",
        "loop,flux,solver,,,,,,cpu_time,1,sampled,,,,,flux.c:8,0x1200,"]
    assert [(line["value"], line["source"]) for line in lines
            if (line["name"], line["metric"]) == ("flux", "mflops")] == [("1500", "estimated")]
    assert all(bool(line["value"]) == bool(line["source"]) != bool(line["reason"]) for line in lines)


def test_names_stay_text(bench):
    risky = ["=cmd|' /C calc'!A0", "+1", "-[NSObject init]", "@SUM(A1)", "  =1+1", "'quoted", "007", "3-4", "1e5"]
    plain = HOSTILE_NAMES + ['a,"b";c', "7z", "e"]
    lines = csv_of(bench, snapshot(1, [function(name, 1, module=name) for name in risky + plain]))
    for column in ("name", "module"):
        assert {line[column] for line in lines if line["scope"] == "function"} == {
            *plain, *("'" + name for name in risky)}


def test_a_run_writes_what_its_stream_adds_up_to(bench):
    result = bench.run("pftop", "-b", "-o", "run.CSV", "--stream", "-", "-d", "100", "--", "sleep", "0.1")
    assert result.returncode == 0, result.stderr
    with open(bench.directory / "run.CSV") as file:
        total = {line["metric"]: line for line in csv.DictReader(file) if line["scope"] == "total"}
    metrics = json.loads(result.stdout)["total"]["metrics"]
    assert list(total) == list(metrics)
    assert float(total["real_time"]["value"]) == pytest.approx(metrics["real_time"]["value"])
