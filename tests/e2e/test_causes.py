"""Causes and gains from a real run to its reports and merges. `make accuracy` judges all of them."""
import json
import pathlib
import platform

import pytest

from building import tool
from harness import estimate, statistical

pytestmark = [pytest.mark.parallel, pytest.mark.usefixtures("perf_events"),
              pytest.mark.skipif(platform.machine() != "x86_64", reason="replay interprets only x86-64")]
SOURCE = """\
#include <time.h>
static float numbers[4000];
volatile float result;
__attribute__((noinline)) static float add_up(float sum)
{
    for (int i = 0; i < 4000; i++)
        sum += numbers[i];
    return sum;
}
int main(void)
{
    while (clock() < SECONDS * CLOCKS_PER_SEC)
        for (int round = 0; round < 1000; round++)
            result = add_up(result);
}
"""
CHOOSING = """\
#include <time.h>
double from[1000], to[1000];
__attribute__((noinline)) void choose(void)
{
    for (int i = 0; i < 1000; i++)
        to[i] = from[i] < 1 ? from[i] * 3 + 2 : from[i] * from[i];
}
int main(void)
{
    while (clock() < 1.5 * CLOCKS_PER_SEC)
        for (int round = 0; round < 1000; round++, from[0] = to[1])
            choose();
}
"""


def measure(bench, seconds, *flags, options=()):
    (bench.directory / "sum.c").write_text(SOURCE)
    tool(bench, "gcc", f"-DSECONDS={seconds}", *flags, "sum.c", "-o", "sum")
    run = bench.measure(*options, "--", "./sum")
    return run, [advice for advice in run.data["advice"] if advice.get("function") == "add_up"]


@statistical
def test_a_sum_keeps_its_cause_and_gain_in_a_merge(bench):
    run, advice = measure(bench, 1.5, "-O3", "-g")
    with estimate():
        assert [(each.get("cause"), each["line"]) for each in advice] == [("dependency_chain", "sum.c:6")]
        assert 0 < advice[0]["gain"]["value"] < run.function("add_up")["cpu_time"]
    assert "and -march=native -fopenmp-simd." in advice[0]["text"]
    (bench.directory / "sum").unlink()
    (bench.directory / "other.json").write_text(json.dumps(run.data))
    bench.run("pftop", "report", "-o", "both.json", "run.json", "other.json")
    merged, = [each for each in json.loads(pathlib.Path(bench.directory, "both.json").read_text())["advice"]
               if each.get("function") == "add_up"]
    assert (merged["cause"], merged["line"]) == ("dependency_chain", "sum.c:6")
    assert merged["gain"]["value"] == pytest.approx(2 * advice[0]["gain"]["value"], rel=0.01)


@statistical
def test_advice_for_one_compiler_outlasts_a_snapshot(bench):
    (bench.directory / "choose.c").write_text(CHOOSING)
    tool(bench, "gcc", "-O3", "-g", "choose.c", "-o", "choose")
    bench.measure("--", "./choose")
    bench.run("pftop", "report", "-o", "again.json", "run.json")
    advice = json.loads((bench.directory / "again.json").read_text())["advice"]
    with estimate():
        assert any("-fno-trapping-math" in each["text"] for each in advice)


@pytest.mark.parametrize("flags, recorded", [(["-g"], True), (["-frecord-gcc-switches"], True), ([], False)])
def test_unoptimised_code_is_known_without_replay(bench, flags, recorded):
    _, (advice,) = measure(bench, 0.5, *flags, options=["--no-replay"])
    assert (advice["cause"], "built with -O0" in advice["text"]) == ("unoptimised", recorded)
    assert "build it with -O3 -march=native" in advice["text"]
    assert "gain" not in advice
