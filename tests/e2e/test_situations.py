"""Ordinary situations that break profilers, beyond those of the other files."""
import csv
import html.parser
import io
import json
import os
import pathlib
import signal
import subprocess

import pytest

from building import BURN, BURN_SECONDS, attach_and_release, build, need_namespaces, tool
from harness import PATIENCE, Snapshot, wait_until

pytestmark = [pytest.mark.parallel, pytest.mark.usefixtures("perf_events")]


def test_a_thread_whose_main_thread_exits_after_the_attach_loads_a_library(bench):
    build(bench, "late.so", "-shared", "-fPIC", source=BURN + "void late_work(void) { BURN; }")
    build(bench, "program", "-pthread", source=BURN + """
        #include <dlfcn.h>
        #include <pthread.h>
        static void *survivor(void *first) {
            pthread_join((pthread_t)first, 0);
            ((void (*)(void))dlsym(dlopen("./late.so", RTLD_NOW), "late_work"))();
            return 0;
        }
        int main(int argc, char **argv) {
            pthread_t thread;
            pthread_create(&thread, 0, survivor, (void *)pthread_self());
            WAIT_IF_ASKED;
            pthread_exit(0);
        }""")
    run = attach_and_release(bench, bench.start_until_ready("./program", "wait"))
    assert run.function("late_work")["cpu_time"] == pytest.approx(BURN_SECONDS, abs=0.1)


def test_a_parallel_build(bench):
    tool(bench, "make", "--version")
    (bench.directory / "Makefile").write_text(f"all: {' '.join(f'{i}.o' for i in range(24))}\n"
                                              "%.o:\n\techo '#include <stdio.h>' | cc -O2 -xc -c - -o $@\n")
    run = bench.measure("--", "bash", "-c", "make -rsj8 && times")
    spent = sum(float(time.strip("s").split("m")[1]) for time in run.stdout.split())
    assert run.total["cpu_time"] == pytest.approx(spent, rel=0.03, abs=0.02)
    assert sum(row["cpu_time"] or 0 for row in run.functions) == pytest.approx(run.total["cpu_time"], abs=1e-3)
    assert any(row.data["module"] == "cc1" and row.data["name"] != "[unknown]" for row in run.functions)


def test_descriptors_stay_flat_while_programs_come_and_go(bench):
    """Each copy is a binary of its own, which pftop holds open for a while."""
    script = "echo ready; while read n; do for i in $(seq 100); do cp /bin/true $n-$i; ./$n-$i; done; echo done; done"
    target = bench.start_until_ready("sh", "-c", script)
    monitor = bench.attach(target.pid)
    descriptors = pathlib.Path(f"/proc/{monitor.pid}/fd")
    before = len(list(descriptors.iterdir()))
    for batch in range(3):
        print(batch, file=target.stdin, flush=True)
        assert target.stdout.readline() == "done\n"
    wait_until(lambda: len(list(descriptors.iterdir())) < before + 60, "the descriptors to be closed")
    target.communicate("")
    bench.finish(monitor)


def test_more_sleepers_than_descriptors_lose_no_time(bench):
    build(bench, "program")
    script = "for i in $(seq 80); do sleep 600 >&- 2>&- & done; ./program; times; kill $(jobs -p)"
    result = bench.run("prlimit", "--nofile=44", "pftop", "-o", "run.json", "--", "bash", "-c", script)
    spent = sum(float(time.strip("s").split("m")[1]) for time in result.stdout.split())
    assert Snapshot(bench.directory / "run.json").total["cpu_time"] >= 0.95 * spent


def test_attaching_with_too_few_descriptors_fails(bench):
    result = bench.run("sh", "-c", "prlimit --nofile=16 pftop -b -t 1 -p $$; exit $?")
    assert result.returncode == 125 and "ulimit -n" in result.stderr


def test_more_programs_at_once_than_descriptors_lose_no_time_and_no_report(bench):
    build(bench, "program")
    script = ("for i in $(seq 300); do cp /bin/true $i; ./$i; done; ./program; times")
    result = bench.run("prlimit", "--nofile=64", "pftop", "-o", "run.json", "--", "bash", "-c", script)
    assert result.returncode == 0, result.stderr
    run = Snapshot(bench.directory / "run.json")
    spent = sum(float(time.strip("s").split("m")[1]) for time in result.stdout.split())
    assert run.total["cpu_time"] == pytest.approx(spent, rel=0.05)
    assert run.function("hot_function")["cpu_time"] == pytest.approx(BURN_SECONDS, abs=0.1)


@pytest.mark.quick
def test_a_target_that_stays_a_zombie_ends_the_run(bench):
    build(bench, "program")
    target = bench.start_until_ready("./program", "wait")
    monitor = bench.attach(target.pid)
    print("go", file=target.stdin, flush=True)
    run = bench.finish(monitor)
    assert "\nState:\tZ" in pathlib.Path(f"/proc/{target.pid}/status").read_text()
    assert run.total["cpu_time"] == pytest.approx(BURN_SECONDS, abs=0.05)


REUSE = """
sleep 600 & old=$!
sleep 600 & keeper=$!
pftop -b -o run.json -p $old,$keeper & monitor=$!
until [ $(ls /proc/$monitor/task | wc -l) -gt 1 ]; do sleep 0.02; done
sleep 0.02
kill -STOP $monitor
kill $old; wait $old
echo $((old - 1)) > /proc/sys/kernel/ns_last_pid
yes > /dev/null & new=$!
until [ $(cut -d' ' -f14 /proc/$new/stat) -gt 10 ]; do sleep 0.02; done
kill -CONT $monitor
sleep 1.2
kill $keeper
wait $monitor && [ $new = $old ]
"""


def test_a_reused_pid_brings_no_figures_of_its_new_owner(bench):
    need_namespaces(bench)
    if not os.path.exists("/proc/sys/kernel/ns_last_pid"):
        pytest.skip("this kernel cannot be told which pid to give next")
    result = bench.run("unshare", "-Urpf", "--kill-child", "--mount-proc", "sh", "-c", REUSE)
    assert result.returncode == 0, result.stderr
    run = Snapshot(bench.directory / "run.json")
    assert {row.data["name"] for row in run.threads} - {"[ended threads]"} == {"sleep"}
    assert run.total["cpu_time"] < 0.05


@pytest.mark.alone
def test_when_lockable_memory_runs_out_the_report_says_so(bench, own_user):
    """The kernel gives each user a small allowance beyond ulimit -l, which a few monitors use up."""
    command = "prlimit", "--memlock=0", "pftop", "--no-replay", "--", "sh", "-c", "echo ready; read line; exit 0"
    monitors = []
    for _ in range(16):
        monitors.append(bench.start(*command, stdin=subprocess.PIPE))
        assert monitors[-1].stdout.readline() == "ready\n"
    reports = [monitor.communicate("\n", timeout=PATIENCE)[1] for monitor in monitors]
    assert all(monitor.returncode == 0 for monitor in monitors)
    assert "ulimit -l" in reports[-1] and "CPU Time (sec)" in reports[-1]
    assert os.geteuid() or "ulimit -l" not in reports[0]


def test_a_soft_limit_on_descriptors_is_raised(bench):
    target = bench.start_until_ready("shapes", "crowd")
    monitor = bench.attach(target.pid, under=["prlimit", "--nofile=256:"])
    monitor.send_signal(signal.SIGTERM)
    assert "of 601 threads" not in bench.finish(monitor).report


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags = set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)


@pytest.mark.quick
def test_hostile_names_stay_text_in_every_format(bench):
    raw, shown = b"=1+1,\"a) b;\n\033[2J<blink>\xff\xe8\xa8\x88", "=1+1,\"a) b;??[2J<blink>?計"
    build(bench, "program", source=BURN + """
        #include <sys/prctl.h>
        void hot_function(void) { BURN; }
        int main(int argc, char **argv) { prctl(PR_SET_NAME, argv[1]); hot_function(); }""")
    tool(bench, "objcopy", "--redefine-sym", b"hot_function=" + raw, "program")
    os.rename(bench.directory / "program", bench.directory / os.fsdecode(raw))
    run = bench.measure("--", os.fsdecode(b"./" + raw), os.fsdecode(raw))
    assert run.function(shown).data["module"] == shown and run.thread(shown[:15])
    texts = {}
    for name in ("proginf", "ftrace", "pipeline", "json", "csv", "folded", "html"):
        result = bench.run("pftop", "report", "--format", name, "run.json", encoding="utf-8")
        assert result.returncode == 0 and result.stdout.replace("\n", "").replace("\t", "").isprintable(), name
        assert name == "pipeline" or "blink" in result.stdout, name
        texts[name] = result.stdout
    assert json.loads(texts["json"])["run"]["command"] == run.data["run"]["command"]
    table = list(csv.reader(io.StringIO(texts["csv"])))
    assert len(set(map(len, table))) == 1 and not any(cell.startswith("=") for row in table for cell in row)
    assert any(cell.endswith(shown) for row in table for cell in row)
    assert all(line.rpartition(" ")[2].isdigit() for line in texts["folded"].splitlines())
    assert "blink" not in Page(texts["html"]).tags


def test_a_live_run_in_a_locale_with_decimal_commas(bench):
    if bench.run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de_DE").returncode:
        pytest.skip("the sources of locales are not installed")
    german = {"LOCPATH": str(bench.directory), "LC_ALL": "de_DE"}
    run = bench.measure("-d", "0.5", "--", "/usr/bin/printf", "%.1f", "1", env=german)
    assert run.stdout == "1,0"
    assert run.report == bench.run("pftop", "report", "run.json", env={"LC_ALL": "C"}).stdout
