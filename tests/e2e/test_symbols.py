"""Samples get the name of the function that they fell in, however the program was built or has changed since."""
import os
import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.usefixtures("perf_events")

BURN = """
#include <stdio.h>
#include <time.h>
#define BURN for (clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;) \\
    for (volatile int i = 0; i < 300000; i = i + 1)
"""
PROGRAM = BURN + """
void exported_before(void) {}
static void NAME(void) { BURN; }
int main(int argc, char **argv) { if (argc > 1) { puts("ready"); fflush(stdout); getchar(); } NAME(); }
"""


def tool(bench, *command, source=None):
    return subprocess.run(command, input=source, text=True, check=True, cwd=bench.directory, umask=0o022,
                          stdout=subprocess.PIPE).stdout


def build(bench, output, *flags, source=PROGRAM, name="hot_function", compiler="cc", language="c"):
    tool(bench, compiler, "-O0", "-g", f"-DNAME={name}", "-x", language, "-", *flags, "-o", output, source=source)


def hottest(run):
    row = max(run.functions, key=lambda row: row["user_time"] or 0)
    return row.data["name"], row.data["module"]


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-static"], ["-fuse-ld=lld"],
                                   ["-fuse-ld=lld", "-no-pie"], ["-Wl,--build-id=none"]], ids=" ".join)
def test_layouts(bench, flags):
    build(bench, "program", *flags)
    assert hottest(bench.measure("--", "./program")) == ("hot_function", "program")


def test_a_stripped_function_is_named_by_its_address(bench):
    build(bench, "program", "-rdynamic")
    address = int(re.search(r"(\w+) t hot_function", tool(bench, "nm", "program"))[1], 16)
    tool(bench, "strip", "program")
    assert hottest(bench.measure("--", "./program")) == (f"program+{address:#x}", "program")


@pytest.mark.parametrize("place", ["program.debug", ".debug/program.debug"])
def test_a_separate_debug_file(bench, place):
    build(bench, "program")
    (bench.directory / ".debug").mkdir(0o755)
    tool(bench, "objcopy", "--only-keep-debug", "program", place)
    tool(bench, "objcopy", "--strip-all", f"--add-gnu-debuglink={place}", "program")
    assert hottest(bench.measure("--", "./program")) == ("hot_function", "program")


def test_cxx_names_are_demangled(bench):
    source = BURN + "namespace solver { template <class T> void relax(T) { BURN; } } int main() { solver::relax(1.); }"
    build(bench, "program", source=source, compiler="c++", language="c++")
    assert hottest(bench.measure("--", "./program")) == ("solver::relax<double>(double)", "program")


def test_a_library_that_replaces_another_gets_its_own_name(bench):
    for name in ("first", "second"):
        build(bench, f"lib{name}.so", "-shared", "-fPIC", name=f"{name}_work",
              source=BURN + "static void NAME(void) { BURN; } void run(void) { NAME(); }")
    build(bench, "program", source="""
        #include <dlfcn.h>
        int main(int argc, char **argv) {
            while (*++argv) {
                void *library = dlopen(*argv, RTLD_NOW);
                ((void (*)(void))dlsym(library, "run"))();
                dlclose(library);
            }
        }""")
    run = bench.measure("--", "./program", "./libfirst.so", "./libsecond.so")
    for name in ("first", "second"):
        assert run.function(f"{name}_work").data["module"] == f"lib{name}.so"
        assert run.function(f"{name}_work")["cpu_time"] == pytest.approx(0.3, abs=0.1)


def test_programs_run_by_a_script_at_the_same_addresses(bench):
    for name in ("first", "second"):
        build(bench, name, "-no-pie", name=f"{name}_work")
    run = bench.measure("--", "sh", "-c", "./first; exec ./second")
    for name in ("first", "second"):
        assert run.function(f"{name}_work")["cpu_time"] == pytest.approx(0.3, abs=0.1)


def test_a_replaced_binary_keeps_its_own_names(bench):
    build(bench, "program", name="old_work")
    build(bench, "newer", name="new_work")
    target = bench.start_until_ready("./program", "wait")
    os.rename(bench.directory / "newer", bench.directory / "program")
    monitor = bench.attach(target.pid)
    target.communicate("go\n")
    assert hottest(bench.finish(monitor)) == ("old_work", "program")


def test_a_binary_in_another_mount_namespace(bench):
    if bench.run("unshare", "-Urm", "true").returncode:
        pytest.skip("ordinary users cannot make namespaces here")
    build(bench, "inner", name="inner_work")
    build(bench, "outer", name="outer_work")
    (bench.directory / "box").mkdir(0o755)
    shutil.copy(bench.directory / "outer", bench.directory / "box/program")
    target = bench.start_until_ready("unshare", "-Urm", "sh", "-c",
                                     "mount -t tmpfs none box && cp inner box/program && exec box/program wait")
    monitor = bench.attach(target.pid)
    target.communicate("go\n")
    assert hottest(bench.finish(monitor)) == ("inner_work", "program")


def test_generated_code_is_named_by_its_perf_map(bench):
    build(bench, "program", "-fno-stack-protector", source=BURN + r"""
        #include <string.h>
        #include <sys/mman.h>
        #include <unistd.h>
        static void original(void) { for (volatile int i = 0; i < 300000; i = i + 1); }
        int main(void) {
            char path[64], *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, original, 256);
            __builtin___clear_cache(code, code + 256);
            sprintf(path, "/tmp/perf-%d.map", getpid());
            FILE *map = fopen(path, "w");
            fprintf(map, "%lx 100 JS:*inner loop.js:3\n", (unsigned long)code);
            fclose(map);
            while (clock() < CLOCKS_PER_SEC)
                ((void (*)(void))code)();
            return unlink(path);
        }""")
    assert hottest(bench.measure("--", "./program")) == ("JS:*inner loop.js:3", "[anonymous]")
