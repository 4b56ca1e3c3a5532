"""Where threads are blocked or in the kernel, against what the workloads are written to do and to time."""
import collections
import gzip
import json
import re
import subprocess

import made_up
import pytest
from harness import Snapshot, estimate, statistical, wait_until
from python_layout import ROOT
from terminal import Terminal

pytestmark = pytest.mark.parallel

REFUSED = ("forbid", "perf_event_open", 13)
POOL_THREADS = 6
STUCK_THREADS = 14 + POOL_THREADS + 2


def folded(bench, metric, *files):
    result = bench.run("pftop", "report", *(files or ["run.json"]), "--format", "folded", "--metric", metric)
    assert result.returncode == 0, result.stderr
    return {stack: int(count) / 1e6 for stack, count in (line.rsplit(" ", 1) for line in result.stdout.splitlines())}


def seconds_in(stacks, *frames):
    return sum(seconds for stack, seconds in stacks.items() if all(frame in stack.split(";") for frame in frames))


def await_all_waits(bench):
    """For two intervals, since a thread may first have been seen on its way."""
    log = bench.directory / "debug.log"
    text = wait_until(lambda: log.exists() and re.search(f"(; {STUCK_THREADS} are blocked.*){{2}}|calls of process",
                                                         log.read_text(), re.DOTALL), "the waits")[0]
    if text.startswith("calls"):
        pytest.skip("Yama does not let a user look at a process that is no descendant")


def watch_stuck(bench, program, attached, under=()):
    words = ["pftop", "-b", "-o", "run.json", "--debug", "debug.log", "--no-replay"]
    if attached:
        holder = bench.start_until_ready(program, "claimed")
        monitor = bench.start(*under, *words, "-p", holder.pid)
    else:
        holder = monitor = bench.start(*under, *words, "--", program, "claimed", stdin=subprocess.PIPE)
    await_all_waits(bench)
    holder.stdin.close()
    holder.stdin = None
    return bench.finish(monitor)


@pytest.mark.parametrize("program, attached, under", [
    ("stuck", False, ()), ("stuck_framed", True, ()), ("stuck_framed", False, REFUSED), ("stuck", True, REFUSED)])
def test_each_wait_has_its_stack_kind_and_object(bench, program, attached, under):
    snapshot = watch_stuck(bench, program, attached, under)
    longest = {row["function"]: row for row in sorted(snapshot.data["waits"], key=lambda row: row["seconds"])}
    expected = {"post_entry": ("lock", "ledger_lock"), "browse": ("lock", "catalogue+0x108"),
                "claim_file": ("lock", str(bench.directory / "claimed")), "await_work": ("condition", "work_ready"),
                "read_pipe": ("pipe", None), "epoll_pipe": ("pipe", None), "receive": ("network", "UNIX"),
                "poll_socket": ("network", "UNIX"), "doze": ("sleep", None), "reap": ("child", None),
                "write_pipe": ("pipe", None), "poll_output": ("pipe", None), "select_output": ("pipe", None)}
    for function, (kind, what) in expected.items():
        row = longest[function]
        assert (row["kind"], row.get("object", "").removesuffix("-STREAM") or None) == (kind, what)
        frames = [frame.get("name") for frame in row["stack"] if frame.get("name") != "[inferred]"]
        assert None not in frames and frames[frames.index(function) - 1] == "run"

    stacks = folded(bench, "blocked_time")
    assert sum(stacks.values()) == pytest.approx(snapshot.total["blocked_time"], rel=0.02)
    assert seconds_in(stacks, "post_entry", "[lock: ledger_lock]") > 0
    assert seconds_in(stacks, "await_work") > 3 * seconds_in(stacks, "post_entry")
    assert longest["await_work"]["idle_seconds"] > longest["await_work"]["seconds"] / 2
    assert not any("idle_seconds" in longest[name]
                   for name in ("post_entry", "write_pipe", "poll_output", "select_output"))
    assert not any("surely_idle_seconds" in longest[name] for name in expected.keys() - {"reap"})
    assert longest["follow"]["idle_seconds"] > longest["follow"]["seconds"] / 2
    assert snapshot.total["pause_time"] == 0


def own_timing(snapshot):
    return {name: dict(zip(("blocked", "cpu", "faults"), map(float, figures)))
            for name, *figures in map(str.split, snapshot.stdout.splitlines())}


def error_of(rows, function):
    return 1.96 * sum(row.get("variance", 0) for row in rows if row["function"] == function) ** 0.5


@statistical
def test_short_and_long_waits_get_their_own_time(bench):
    snapshot = bench.measure("--no-replay", "--", "rounds", "waits", 2)
    own, stacks = own_timing(snapshot), folded(bench, "blocked_time")
    without_callers = seconds_in(stacks, "[cut off]") + seconds_in(stacks, "[no stack]")
    assert seconds_in(stacks, "compute", "[sleep: clock_nanosleep]") == 0
    source = (ROOT / "tests/workloads/waits/rounds.c").read_text().splitlines()
    lines = {"short_naps": source.index("\t\tusleep(150);") + 1, "long_nap": source.index("\tusleep(3000);") + 1}
    placed = [row for row in snapshot.data["waits"] + snapshot.data["advice"]
              if row.get("function") in lines and "line" in row]
    assert [row["line"] for row in placed] == [f"rounds.c:{lines[row['function']]}" for row in placed]
    with estimate():
        assert any("text" in row for row in placed)
        assert without_callers < snapshot.total["blocked_time"] / 2
        for name in ("short_naps", "long_nap"):
            slack = 2 * error_of(snapshot.data["waits"], name) + 0.1 * own[name]["blocked"]
            assert -slack - without_callers <= seconds_in(stacks, name) - own[name]["blocked"] <= slack


def measure_kernel_rounds(bench, under, name):
    """Returns each job's CPU time by its own clock."""
    result = bench.run(*under, "pftop", "-b", "-o", name, "--no-replay", "--", "rounds", "kernel", 2.5)
    assert result.returncode == 0, result.stderr
    snapshot = Snapshot(bench.directory / name, result.stdout, result.stderr)
    system = snapshot.total["system_time"]
    assert sum(folded(bench, "system_time", name).values()) == pytest.approx(system, abs=0.03)
    assert snapshot.function("[kernel]")["cpu_time"] == pytest.approx(system, abs=1e-6)
    assert sum(folded(bench, "cpu_time", name).values()) == pytest.approx(snapshot.total["cpu_time"], rel=0.01)
    return collections.Counter({job: usage["cpu"] for job, usage in own_timing(snapshot).items()})


@pytest.mark.parametrize("under", [(), REFUSED])
@statistical
def test_kernel_time_goes_to_the_function_that_caused_it(bench, under):
    """In two runs, since a sanitized pftop can afford many looks only in the first second or so of each."""
    names = "1.json", "2.json"
    own = sum((measure_kernel_rounds(bench, under, name) for name in names), collections.Counter())
    stacks = folded(bench, "system_time", *names)
    merged = json.loads(bench.run("pftop", "report", *names, "--format", "json").stdout)
    assert seconds_in(stacks, "compute") == seconds_in(stacks, "_dl_fixup") == 0
    with estimate():
        assert seconds_in(stacks, "touch_pages") == pytest.approx(own["touch_pages"], rel=0.5)
        assert seconds_in(stacks, "touch_pages", "[page fault]") > seconds_in(stacks, "touch_pages", "munmap")
        assert seconds_in(stacks, "[system call: getppid]") == seconds_in(stacks, "small_calls", "syscall") > 0
        assert seconds_in(stacks, "large_reads", "[system call: read]") > own["large_reads"] / 4
        assert "page_faults" in [advice.get("cause") for advice in merged["advice"]]
        assert seconds_in(stacks, "fresh_buffer", "[page fault]") < seconds_in(stacks, "[page fault]") / 3


@pytest.mark.parametrize("under", [(), REFUSED])
@statistical
def test_the_faults_of_a_leaf_called_through_a_pointer_are_not_its_siblings(bench, under):
    result = bench.run(*under, "pftop", "-b", "-o", "run.json", "--no-replay", "--", "rounds", "faults", 1.2)
    assert result.returncode == 0, result.stderr
    stacks = folded(bench, "system_time")
    with estimate():
        assert seconds_in(stacks, "renew_pages", "[page fault]") < sum(stacks.values()) / 5


@statistical
def test_a_leaf_called_through_a_pointer_adds_no_kernel_time_to_its_sibling(bench):
    snapshot = bench.measure("--no-replay", "--", "rounds", "siblings", 2)
    own, stacks = own_timing(snapshot), folded(bench, "system_time")
    with estimate():
        # The reads are all kernel time, so the sibling can have only the rest.
        rest = snapshot.total["system_time"] - own["large_reads"]["cpu"]
        slack = 2 * error_of(snapshot.data["kernel"], "small_calls") + 0.2 * snapshot.total["system_time"]
        assert seconds_in(stacks, "small_calls") <= rest + slack and seconds_in(stacks, "large_reads") > 0


@statistical
def test_a_call_that_is_left_over_in_another_handlers_array_gets_no_kernel_time(bench):
    snapshot = bench.measure("--no-replay", "--debug", "log", "--", "rounds", "handlers", 0.7)
    stacks = folded(bench, "system_time")
    looks = re.findall(r"of (\d+) looks", (bench.directory / "log").read_text())
    with estimate():
        assert sum(map(int, looks)) > 0
        assert seconds_in(stacks, "greet") < snapshot.total["system_time"] / 10


def row(kind, seconds, *frames, **more):
    stack = [{"name": name, "module": "libc.so.6" if name in ("read", "fsync", "munmap") else "solver"}
             for name in frames]
    return {"kind": kind, "seconds": seconds, "samples": 100, "stack": stack, **more}


def save_service(bench, name="run.json"):
    """Ten seconds: 4 of CPU time, of which 1.5 in the kernel, and 108 blocked."""
    data = made_up.snapshot(4, [made_up.function("serve", 2.5), made_up.function("[kernel]", 1.5, module="")], waits=[
        row("condition", 100, "main", "await_work", call="futex", object="work_ready", idle_seconds=100),
        row("lock", 5, "main", "serve", "save", call="futex", object="<b>store_lock"),
        row("disk", 2, "main", "serve", "save", "fsync", call="fsync", object="/var/a;b 1")], kernel=[
        row("page fault", 0.75, "main", "serve", page_faults=5000),
        row("system call", 0.25, "main", "serve", "munmap", call="munmap")])
    data["total"]["amounts"].update({key: {"sum": seconds, "source": "os"} for key, seconds in {
        "real_time": 10, "system_time": 1.5, "blocked_time": 108, "wait_time": 0, "available_cores": 2}.items()})
    made_up.save(bench, name, data)


def test_folded_stacks_of_each_time_add_up_over_files(bench):
    save_service(bench)
    save_service(bench, "other.json")
    assert folded(bench, "blocked_time", "run.json", "other.json") == {
        "main;await_work;[condition: work_ready]": 200, "main;serve;save;[lock: <b>store_lock]": 10,
        "main;serve;save;fsync;[disk: fsync /var/a:b 1]": 4, "[no stack]": 2}
    assert folded(bench, "system_time") == {
        "main;serve;[page fault]": 0.75, "main;serve;munmap;[system call: munmap]": 0.25, "[kernel]": 0.5}
    assert folded(bench, "cpu_time") == {
        "serve": 2.5, "main;serve;[kernel]": 0.75, "main;serve;munmap;[kernel]": 0.25, "[kernel]": 0.5}


def test_waiting_for_a_cpu_is_listed_and_kept_apart(bench):
    save_service(bench)
    data = json.loads((bench.directory / "run.json").read_text())
    data["run_queue"] = [row("run queue", 3, "main", "serve", "save")]
    data["total"]["amounts"]["wait_time"]["sum"] = 4
    made_up.save(bench, "run.json", data)
    made_up.save(bench, "other.json", data)
    text = bench.run("pftop", "report", "run.json").stdout
    assert re.search(r"3\.000 +0\.30 +run queue +save\n", text)
    assert re.search(r"1\.000 +0\.10 +run queue +\[no stack\]", text)
    both = json.loads(bench.run("pftop", "report", "run.json", "other.json", "--format", "json").stdout)
    assert [(row["kind"], row["function"], row["seconds"]) for row in both["run_queue"]] == [("run queue", "save", 6)]
    assert sum(folded(bench, "blocked_time").values()) == 108
    assert sum(folded(bench, "system_time").values()) == 1.5
    assert folded(bench, "wait_time") == {"main;serve;save;[run queue]": 3, "[no stack];[run queue]": 1}
    whole = folded(bench, "thread_time")
    assert (sum(whole.values()), seconds_in(whole, "save")) == (4 + 108 + 4, 5 + 2 + 3)
    assert re.search(r"10\.000 +0\.000 +3\.000 +7\.000 +save\n", text)
    assert [(row["seconds"], row["wait_time"]) for row in both["elapsed"] if row["function"] == "save"] == [(20, 6)]


def test_reports_put_the_wait_that_matters_first(bench):
    save_service(bench)
    text = bench.run("pftop", "report", "run.json").stdout
    assert re.search(r"Longest waits\n.*\n +5\.000 +0\.50 +lock +save \(<b>store_lock\)\n +2\.000 +0\.20 +disk", text)
    assert re.search(r"0\.750 .* page fault +serve \(about 5000 faults\)", text)
    again = json.loads(bench.run("pftop", "report", "run.json", "--format", "json").stdout)
    assert [(row["function"], row["seconds"], row.get("idle_seconds")) for row in again["waits"]] == [
        ("await_work", 100, 100), ("save", 5, None), ("save", 2, None)]
    # Threads have work for 4 + 5 + 2 seconds in 10.
    assert {advice["cause"]: (advice["function"], advice["gain"]["value"]) for advice in again["advice"]} == {
        "lock_contention": ("save", pytest.approx(5 * 10 / 11)), "blocked": ("save", pytest.approx(2 * 10 / 11)),
        "page_faults": ("serve", 0.75), "system_calls": ("serve", 0.25)}
    page = bench.run("pftop", "report", "run.json", "--format", "html").stdout
    assert '<section id="waits">' in page and "&lt;b&gt;store_lock" in page and "<b>store_lock" not in page


@pytest.mark.parametrize("idleness, mark", [
    ({}, "idle or held up"), ({"idle_seconds": 30}, "idle or held up"),
    ({"idle_seconds": 30, "surely_idle_seconds": 30}, "idle")])
def test_a_busy_pool_and_a_stuck_queue_are_not_told_apart_by_guessing(bench, idleness, mark):
    save_service(bench)
    data = json.loads((bench.directory / "run.json").read_text())
    waits = [row("condition", 30, "main", "take", call="futex", object="ready", **idleness)]
    made_up.save(bench, "run.json", {**data, "waits": waits, "kernel": []})
    again = bench.run("pftop", "report", "run.json", "-o", "again.json")
    assert again.returncode == 0, again.stderr
    assert f"take (ready, {mark})" in bench.run("pftop", "report", "again.json").stdout
    assert f"ready, {mark}<" in bench.run("pftop", "report", "run.json", "--format", "html").stdout


def test_the_openmp_runtimes_own_calls_get_no_advice_to_batch_them(bench):
    save_service(bench)
    data = json.loads((bench.directory / "run.json").read_text())
    data["kernel"][1] = row("system call", 0.25, "main", "serve", "[OpenMP barrier]", "munmap", call="munmap")
    made_up.save(bench, "run.json", data)
    again = json.loads(bench.run("pftop", "report", "run.json", "--format", "json").stdout)
    assert {advice["cause"] for advice in again["advice"]} == {"lock_contention", "blocked", "page_faults"}


@pytest.mark.parametrize("waits, named", [
    ([row("network", 6, "main", "serve", call="epoll_wait", object="TCP")], ["serve"]),
    ([row("sleep", 6, "main", "tick", call="nanosleep")], ["tick"]),
    ([row("sleep", 6, "monitor"), row("condition", 5, "park"), row("pipe", 5, "poll_network")], []),
    ([row("pipe", 9, "grep", "read"), row("child", 9, "shell"), row("sleep", 6, "writer")], []),
    ([row("lock", 40, "follow", object="accept_lock", holder_waiting_seconds=39)], [])])
def test_a_wait_that_may_hold_nothing_up_has_no_remedy_and_no_gain(bench, waits, named):
    save_service(bench)
    data = json.loads((bench.directory / "run.json").read_text())
    made_up.save(bench, "run.json", {**data, "waits": waits, "kernel": []})
    advice = json.loads(bench.run("pftop", "report", "run.json", "--format", "json").stdout)["advice"]
    assert [item["function"] for item in advice] == named
    assert all("gain" not in item and "would not shorten that wait" in item["text"] for item in advice)


def test_the_view_lists_waits_and_opens_their_stacks(bench):
    save_service(bench)
    terminal = Terminal(bench, 100, 30)
    terminal.enter("pftop view run.json")
    terminal.wait_for("Functions")
    terminal.press("9")
    terminal.wait_for("[9 Waits]", "save < serve < main", "under save: 0.00 CPU, 0.00 queued, 7.00 blocked",
                      "work_ready")
    rows = [line.split() for line in terminal.lines() if re.match(r" *[\d.]+s +[\d.]+s ", line)]
    assert [next(word for word in words if word.isalpha()) for words in rows] == [
        "lock", "disk", "blocked", "page", "kernel", "system", "condition"]
    terminal.press("Enter")
    terminal.wait_for("Stacks of lock: <b>store_lock", "main")
    terminal.press("Escape")
    terminal.wait_for("work_ready")


@pytest.mark.parametrize("flags, complaint", [
    (("--format", "folded", "--metric", "cpi"), "use cpu_time, blocked_time, system_time, wait_time or thread_time"),
    (("--metric", "blocked_time"), "add --format folded")])
def test_a_metric_that_stacks_lack_is_refused(bench, flags, complaint):
    save_service(bench)
    result = bench.run("pftop", "report", "run.json", *flags)
    assert result.returncode == 2 and complaint in result.stderr


@pytest.mark.parametrize("stack, complaint", [
    ([], ".waits[0].stack should be"), ([{"name": "f", "module": "m"}] * 258, ".waits[0].stack should be shorter"),
    ([{"name": 3, "module": "m"}], ".waits[0].stack[0].name")])
def test_a_damaged_wait_is_refused(bench, stack, complaint):
    made_up.save(bench, "run.json", made_up.snapshot(1, waits=[{"kind": "lock", "seconds": 1, "stack": stack}]))
    result = bench.run("pftop", "report", "run.json")
    assert result.returncode == 125 and complaint in result.stderr


def pprof_rows(bench, name, *flags):
    """Own and cumulative milliseconds, by name."""
    result = bench.run("go", "tool", "pprof", "-top", "-unit=ms", "-nodefraction=0", *flags, name)
    assert result.returncode == 0, result.stderr
    return {name: (float(own), float(whole)) for own, whole, name in
            re.findall(r"^ *([\d.]+)(?:ms)? +\S+% +\S+% +([\d.]+)(?:ms)? +\S+% +(.*)", result.stdout, re.MULTILINE)}


def test_go_opens_the_pprof_export(bench):
    save_service(bench)
    for name in ("run.pb.gz", "run.pprof"):
        assert bench.run("pftop", "report", "run.json", "-o", name).returncode == 0
        assert b"blocked_time" in gzip.decompress((bench.directory / name).read_bytes())
    assert pprof_rows(bench, "run.pb.gz")["serve"] == (2500, 3500)
    assert pprof_rows(bench, "run.pb.gz", "-sample_index=blocked_time")["save"] == (0, 7000)
    assert pprof_rows(bench, "run.pb.gz", "-sample_index=system_time")["[page fault]"] == (750, 750)


def test_exports_keep_hostile_names_recursion_and_the_deepest_stacks_apart(bench):
    names = ["a;b", "#c", "d 12", "e\nf 3", "", "x" * 5000, *made_up.HOSTILE_NAMES]
    functions = [made_up.function(name, 1) for name in [*names, "odd"]] + [made_up.function("even", 0)]
    deepest = [(len(names) + depth - 1 if depth else None, len(names) + depth % 2, int(depth == 256))
               for depth in range(257)]
    data = made_up.snapshot(len(names) + 1, functions,
                            stacks=made_up.stacks(*[(None, at, 1) for at in range(len(names))], *deepest),
                            waits=[row("lock", 2, *["odd", "even"] * 128, "odd", object="a;b\n 1")])
    made_up.save(bench, "run.json", data)
    stacks = folded(bench, "thread_time")
    assert sorted(stacks.values()) == [1] * (len(names) + 1) + [2]
    assert {"a:b", "_#c", "d_12", "e?f_3"} < set(stacks)
    assert sorted(stack.count(";") for stack in stacks) == [0] * len(names) + [256, 256]
    assert bench.run("pftop", "report", "run.json", "-o", "run.pb.gz").returncode == 0
    rows = pprof_rows(bench, "run.pb.gz", "-sample_index=thread_time")
    assert (rows["odd"], rows["even"]) == ((1000, 3000), (0, 3000))
    assert rows["a;b"] == rows["計算する"] == (1000, 1000)


def test_an_empty_profile_exports_as_empty(bench):
    made_up.save(bench, "run.json", made_up.snapshot(0))
    assert folded(bench, "thread_time") == {}
    assert bench.run("pftop", "report", "run.json", "-o", "run.pb.gz").returncode == 0
    assert pprof_rows(bench, "run.pb.gz") == {}


def test_python_that_only_waits_has_its_lines_in_pprof(bench):
    stack = [{"name": name, "module": "job.py"} for name in ("serve", "job.py:31")]
    made_up.save(bench, "run.json", made_up.snapshot(1, waits=[{"kind": "sleep", "seconds": 2, "stack": stack}]))
    assert bench.run("pftop", "report", "run.json", "-o", "run.pb.gz").returncode == 0
    assert pprof_rows(bench, "run.pb.gz", "-lines", "-sample_index=blocked_time")["serve job.py:31"] == (0, 2000)


def test_the_pprof_export_has_source_lines(bench):
    snapshot = bench.measure("--no-replay", "--", "rounds", "compute", 0.3)
    assert bench.run("pftop", "report", "run.json", "-o", "run.pb.gz").returncode == 0
    lines = {name: own for name, (own, _) in pprof_rows(bench, "run.pb.gz", "-lines").items()
             if re.fullmatch(r"compute \S*(rounds\.c|burn\.h):\d+", name)}
    assert sum(lines.values()) == pytest.approx(1000 * snapshot.function("compute")["cpu_time"], rel=0.25)
