"""Source lines, through inlined functions, however the debug information is stored."""
import re

import pytest

from building import split_off_debug_file, tool

pytestmark = [pytest.mark.parallel, pytest.mark.usefixtures("perf_events")]

# Time in a system header goes to the line that calls it, which only the inlined function's own entry can tell.
WORK = """\
# 1 "/usr/include/made_up.h"
static inline double slow(double x, double by)
{
    for (int i = 0; i < 100000; i++)
        x = x / by + 1;
    return x;
}
# 9 "work.c"
void abort(void);
double work(double x, double by)
{
    for (int i = 0; i < by * 8; i++)
        x = slow(x, by);
    if (x < 0)
        abort();
    return x;
}
"""
CALLING_LINE = "work.c:13"
MAIN = """\
#include <stdlib.h>
#include <time.h>
double work(double x, double by);
static inline void check(double x) { if (x < 0) abort(); }
int main(void) { while (clock() < CLOCKS_PER_SEC / 10) check(work(1, 1.0000001)); }
"""


def build(bench, compiler, *flags):
    """The unit that matters is the second, so that none of its tables starts at 0."""
    for name, text in (("main.c", MAIN), ("work.c", WORK)):
        (bench.directory / name).write_text(text)
        (bench.directory / name).chmod(0o644)
    tool(bench, compiler, "-O2", "-g", *flags, "-c", "main.c", "work.c")
    tool(bench, compiler, "main.o", "work.o", "-o", "program")


def lines(bench):
    bench.measure("--no-replay", "--", "./program")
    return " ".join(bench.run("pftop", "report", "--format", "html", "run.json").stdout.split())


def hottest_line(bench):
    return re.search(r"<small>(\w+\.[ch]:\d+)", lines(bench))[1]


def compress(bench, *files):
    for file in files:
        tool(bench, "objcopy", "--compress-debug-sections=zstd", file)
        assert "ZSTD" in tool(bench, "readelf", "-t", file)


@pytest.mark.parametrize("packer", [None, "dwp"])
@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_split_dwarf(bench, compiler, version, packer):
    build(bench, compiler, "-gsplit-dwarf", f"-gdwarf-{version}", "-ffunction-sections")
    if packer:
        # That of binutils knows only version 4.
        tool(bench, "dwp" if version == 4 else "llvm-dwp", "main.dwo", "work.dwo", "-o", "program.dwp")
        (bench.directory / "work.dwo").unlink()
    assert hottest_line(bench) == CALLING_LINE


def test_a_split_unit_is_found_beside_a_binary_that_was_built_elsewhere(bench):
    build(bench, "gcc", "-gsplit-dwarf", f"-fdebug-prefix-map={bench.directory}=/elsewhere")
    assert hottest_line(bench) == CALLING_LINE


def test_the_split_unit_of_another_build_is_not_believed(bench):
    build(bench, "gcc", "-gsplit-dwarf")
    tool(bench, "gcc", "-O1", "-g", "-gsplit-dwarf", "-Dslow=other", "-c", "work.c")
    assert hottest_line(bench).startswith("made_up.h:")


@pytest.mark.parametrize("place", ["program", "program.debug", "work.dwo"])
def test_zstd(bench, place):
    build(bench, "gcc", *(["-gsplit-dwarf"] if place == "work.dwo" else []))
    if place == "program.debug":
        split_off_debug_file(bench, place)
    compress(bench, place, *(["program"] if place == "work.dwo" else []))
    assert hottest_line(bench) == CALLING_LINE


def test_damaged_zstd_is_named_as_the_cause(bench):
    build(bench, "gcc")
    compress(bench, "program")
    program = bench.directory / "program"
    program.write_bytes(program.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"junk"))
    assert "zstd sections are damaged" in lines(bench)
