"""MPI jobs of two real ranks: counts, bytes, idle time, the two ways to launch, and harmlessness."""
import ctypes
import errno
import os
import re
import subprocess

import pytest

from harness import Snapshot, estimate, statistical
from instrumenting import ROOT
from mpi_jobs import FLAVOURS, HEADING, Mpi, link_static_mpi, ranks_of, traffic, traffic_by_caller
from terminal import Terminal

pytestmark = pytest.mark.parallel

DOUBLE, INT = 8, 4


@pytest.fixture(params=FLAVOURS)
def mpi(request, bench):
    return Mpi(bench, request.param)


@pytest.fixture
def openmpi(bench):
    return Mpi(bench, "openmpi")


def expected_traffic(rank):
    """Messages and bytes of each function of mpi_traffic.c."""
    return {
        "blocking": (1000, 1000 * 400 * DOUBLE),
        "send_and_receive": (4, (10 + 11) * DOUBLE + 2 * 5 * INT),
        "post": (2 * (100 + 7 * 2), 2 * (sum(range(1, 101)) + 7 * (1 + 2)) * DOUBLE),
        "complete": (0, 0),
        "persistent": (0, 0),
        "start": (2 * 6, 2 * 6 * 30 * DOUBLE),
        "matched": (1, 3 * DOUBLE),
        "no_messages": (0, 0),
        "derived_type": (2, 2 * 10 * 2 * DOUBLE),
        "tail_call": (1, 0),
        "reductions": (6, (1 + 10 + 100 + 2 + (1 + 3) + 2 * 5) * DOUBLE),
        "rooted": (4, (10 + 5 + 5 + 2 if rank else 20 + 8 + 8 + 4) * DOUBLE),
        "all_to_all": (5, (20 + 3 + 200 + (4 if rank else 3)) * DOUBLE + (2 * DOUBLE if rank else INT + DOUBLE)),
        "nonblocking_collectives": (4, (10 + 8 + 2) * DOUBLE),
        "neighbors": (2, (2 * 4 + 2) * DOUBLE),
        "between_groups": (1, 6 * DOUBLE),
        "one_sided": (2, (20 + 1) * DOUBLE),
        "in_thread": (2 * 2 * 20, 2 * 2 * 20 * INT),
        "main": (0, 0),
    }


def sum_of(pairs):
    return tuple(map(sum, zip(*pairs)))


def both_ranks():
    return {name: sum_of([expected_traffic(0)[name], expected_traffic(1)[name]]) for name in expected_traffic(0)}


def rank_file(bench, rank):
    return Snapshot(bench.directory / f"r{rank}.json")


def test_a_pftop_for_each_rank_counts_exactly_and_only_the_first_reports(mpi, bench):
    result = mpi.run(*mpi.two_ranks, "pftop", "-b", "-o", "r%r.json", "--", mpi.program("mpi_traffic"))
    assert result.stderr.count(HEADING) == 1
    for number in (0, 1):
        snapshot = rank_file(bench, number)
        assert traffic_by_caller(snapshot) == expected_traffic(number)
        (rank,) = ranks_of(snapshot).values()
        assert (rank.data["rank"], rank.data["world_size"]) == (number, 2)
        assert traffic(rank) == traffic(snapshot.total) == sum_of(expected_traffic(number).values())


def test_one_pftop_for_the_job_tells_ranks_from_the_launcher(mpi, bench):
    snapshot = bench.measure("--", *mpi.two_ranks, "sh", "-c", mpi.program("mpi_traffic"))
    assert sorted(snapshot.stdout.splitlines()) == ["rank 0 is done", "rank 1 is done"]
    assert snapshot.report.count(HEADING) == 1 and "Over 2 ranks" in snapshot.report
    assert traffic_by_caller(snapshot) == both_ranks()
    assert {number: traffic(rank) for number, rank in ranks_of(snapshot).items()} == {
        number: sum_of(expected_traffic(number).values()) for number in (0, 1)}
    assert sum(thread["mpi_count"] == 2 * 20 for thread in snapshot.threads) == 4
    launcher = [thread for thread in snapshot.threads if thread.data["name"].startswith("mpirun")]
    assert launcher and not any("rank" in thread.data for thread in launcher)


@pytest.mark.parametrize("binding", ["mpif_h", "use_mpi", "use_mpi_f08"])
def test_fortran_calls_count_once(mpi, bench, binding):
    snapshot = bench.measure("--", *mpi.two_ranks, mpi.program(f"mpi_{binding}"))
    assert traffic_by_caller(snapshot) == {"blocking_": (2 * 100, 2 * 100 * 400 * DOUBLE),
                                           "nonblocking_": (2 * 2, 2 * 2 * 10 * INT),
                                           "collectives_": (2 * 3, 2 * (8 + 8) * INT),
                                           "files_": (0, 0), "MAIN__": (0, 0)}


@pytest.mark.alone
@statistical
def test_waiting_is_idle_and_moving_data_is_not_with_one_rank_measured(mpi, bench):
    program = mpi.program("mpi_waits")
    result = mpi.run(mpi.launcher, "-np", 1, "pftop", "-o", "r%r.json", "--", program, ":", "-np", 1, program,
                     env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    snapshot = rank_file(bench, 0)
    waits = dict(line.split() for line in result.stdout.splitlines())
    # Its data is allowed more time than the peer is late, so only the polling can tell.
    with estimate():
        assert 0.005 < snapshot.function("at_large_receive")["mpi_idle_time"] < float(waits.pop("at_large_receive"))
    with estimate():
        assert snapshot.function("at_file")["mpi_time"] == pytest.approx(float(waits.pop("at_file")), rel=0.05)
    # Its polls are sampled, which leaves out the loop around them and time off the CPU.
    polling, elapsed, on_cpu = snapshot.function("at_status"), waits.pop("at_status"), waits.pop("cpu_at_status")
    idle = polling.metric("mpi_idle_time")
    with estimate():
        assert float(elapsed) / 4 < idle["value"] < 1.05 * float(elapsed)
        assert idle["value"] + idle["error"] > 0.75 * float(on_cpu)
        assert idle["value"] > 0.95 * polling["mpi_time"]
    assert len(waits) == 6
    for name, seconds in waits.items():
        row = snapshot.function(name)
        with estimate():
            assert row["mpi_time"] >= row["mpi_idle_time"] == pytest.approx(float(seconds), rel=0.05)
    with estimate():
        assert float(waits["at_barrier"]) > 0.8
    moving = snapshot.function("moving_data")
    with estimate():
        assert moving["mpi_idle_time"] < moving["mpi_time"] / 2
    assert moving.metric("mpi_idle_time")["source"] == "estimated"


def test_polls_that_are_not_timed_still_count_exactly(mpi, bench):
    snapshot = bench.measure("--", mpi.launcher, "-np", 1, mpi.program("mpi_polls"), "threads")
    rounds = 3 * 100 * 5
    callers = traffic_by_caller(snapshot)
    assert callers["post"] == callers["deliver"] == (rounds * 3, rounds * (1 + 2 + 3))
    assert traffic(snapshot.total) == sum_of([callers["post"], callers["deliver"]])


@pytest.mark.alone
@statistical
def test_the_time_of_quick_polls_is_an_estimate_that_leaves_out_the_work_between_them(openmpi, bench):
    snapshot = bench.measure("--", openmpi.launcher, "-np", 1, openmpi.program("mpi_polls"),
                             env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    probing = snapshot.function("probe_in_vain")
    assert probing.metric("mpi_time")["source"] == "estimated" and probing.metric("mpi_time")["error"] > 0
    with estimate():
        assert 0.2 < probing["mpi_idle_time"] <= probing["mpi_time"] < 0.7


@statistical
def test_the_layer_and_what_it_calls_for_itself_are_not_the_programs_work(mpi, bench, perf_events):
    snapshot = bench.measure("--", mpi.launcher, "-np", 1, mpi.program("mpi_polls"), "exchange")
    assert not [row.data["name"] for row in snapshot.functions if re.match("libftrace|adapter-", row.data["module"])]
    own = snapshot.function("[pftop]")["cpu_time"]
    with estimate():
        assert sum(row["cpu_time"] for row in snapshot.functions if row.data["module"] == "[vdso]") < own / 5
    folded = bench.run("pftop", "report", "--format", "folded", "run.json").stdout
    assert re.search(r"(?m);exchange;P?MPI_Sendrecv[; ]", folded) and re.search(r"(?m)^\[pftop\] \d+$", folded)
    assert ";intercept_call" not in folded and ";[pftop]" not in folded


def test_instrumented_ranks_write_a_file_each(mpi, bench, toolkit):
    program = toolkit.prefix / "bin" / f"app-{mpi.flavour}"
    subprocess.run([f"mpicc.{mpi.flavour}", "-O2", "-w", f"-I{ROOT}", "-finstrument-functions", *toolkit.flags,
                    ROOT / "tests" / "mpi" / "mpi_traffic.c", "-o", program], check=True)
    toolkit.open_to_all()
    mpi.run(*mpi.two_ranks, program, env={"MPIUNIVERSE": "3"})
    for number in (0, 1):
        snapshot = Snapshot(bench.directory / f"ftrace.out.3.{number}")
        assert traffic_by_caller(snapshot) == expected_traffic(number)
        assert snapshot.function("post")["calls"] == 8


def test_a_sanitized_program_starts_and_calls_count_after_an_exception(openmpi, bench):
    snapshot = bench.measure("--", *openmpi.two_ranks, openmpi.program("mpi_throws"),
                             env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert traffic_by_caller(snapshot) == {"main": (0, 0), "afterwards()": (2, 0)}


def test_a_job_inside_a_batch_script_has_its_own_ranks(openmpi, bench):
    snapshot = bench.measure("--", *openmpi.two_ranks, openmpi.program("mpi_traffic"), env={"SLURM_PROCID": "0"})
    assert [traffic(rank) for _, rank in sorted(ranks_of(snapshot).items())] == [
        sum_of(expected_traffic(number).values()) for number in (0, 1)]
    assert "rank" not in snapshot.threads[0].data


def test_one_rank_is_not_run_again(bench):
    result = bench.run("pftop", "--repeat", 2, "--", "true", env={"PMI_RANK": "1", "PMI_SIZE": "2"})
    assert result.returncode == 2 and "before the launcher" in result.stderr


@pytest.mark.parametrize("name, warned", [("run.json", True), ("r%r.json", False), ("%p.json", False)])
def test_ranks_that_would_overwrite_each_other_are_warned(bench, name, warned):
    result = bench.run("pftop", "-o", name, "--", "true", env={"PMI_RANK": "1"})
    assert result.returncode == 0 and ("put %r in the name" in result.stderr) == warned


def hold_at_barrier(mpi, *before):
    (mpi.bench.directory / "held").touch()
    job = mpi.bench.start(*before, *mpi.two_ranks, mpi.program("mpi_waits"), "held")
    mpi.bench.cleanups.append(lambda: release(mpi.bench) or job.wait())
    return job, [int(job.stdout.readline().split()[1]) for _ in range(2)]


def release(bench):
    (bench.directory / "held").unlink(missing_ok=True)


@pytest.mark.alone
@statistical
def test_attaching_shows_a_call_under_way_as_idle_and_spinning(mpi, bench, perf_events):
    job, _ = hold_at_barrier(mpi, "env", f"LD_PRELOAD={bench.programs}/libftrace-mpi.so")
    snapshot = bench.measure("-t", 2, "-p", job.pid)
    release(bench)
    assert job.wait() == 0
    waiting, late = ranks_of(snapshot)[0], ranks_of(snapshot)[1]
    assert traffic_by_caller(snapshot) == {"at_barrier": (0, 0)}
    with estimate():
        assert waiting["mpi_idle_time"] == pytest.approx(snapshot.total["real_time"], rel=0.1)
    assert late["mpi_time"] == 0
    with estimate():
        assert waiting["spin_percent"] > 70


def test_ranks_that_lack_the_layer_are_still_found(openmpi, bench):
    job, _ = hold_at_barrier(openmpi)
    snapshot = bench.measure("-t", 0.3, "-p", job.pid)
    assert sorted(ranks_of(snapshot)) == [0, 1]
    assert snapshot.total["mpi_time"] is None and "No MPI call was seen" in snapshot.report


def test_a_process_that_becomes_a_rank_late_is_found(bench):
    spin = "i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done"
    snapshot = bench.measure("--", "sh", "-c", f"{spin}; PMI_RANK=5 exec sleep 1")
    assert list(ranks_of(snapshot)) == [5]


def test_the_environment_of_a_busy_process_is_seldom_read(bench):
    open_or_close, event_size = 0x20 | 0x10, 16
    busy = bench.start_until_ready("sh", "-c", "echo ready; while :; do :; done")
    libc = ctypes.CDLL(None)
    events = libc.inotify_init1(os.O_NONBLOCK)
    bench.cleanups.append(lambda: os.close(events))
    assert libc.inotify_add_watch(events, f"/proc/{busy.pid}/environ".encode(), open_or_close) >= 0
    bench.measure("--no-replay", "-t", 2, "-p", busy.pid)
    assert 1 <= len(os.read(events, 1 << 16)) / event_size / 2 <= 7, "with gaps that double, not in all 20 scans"


def test_ranks_that_report_by_themselves_do_so_in_one_piece(mpi):
    result = mpi.run(mpi.launcher, "-np", 4, "sh", "-c", "MPIRANK=0 pftop -- true")
    marks = re.findall(f"{HEADING}|Start Time|Notes|No MPI call", result.stderr)
    assert marks == [HEADING, "Start Time", "Notes", "No MPI call"] * 4


def test_callers_are_named_without_perf_events(openmpi, bench):
    openmpi.run("forbid", "perf_event_open", errno.EACCES, "pftop", "-o", "r0.json", "--", *openmpi.two_ranks,
                openmpi.program("mpi_waits"))
    assert traffic_by_caller(rank_file(bench, 0))["at_barrier"] == (2, 0)


@pytest.mark.alone
def test_the_ranks_view_shows_who_waits_for_whom(openmpi, bench):
    terminal = Terminal(bench)
    (bench.directory / "held").touch()
    bench.cleanups.insert(0, lambda: release(bench))
    terminal.enter(f"pftop -d 0.5 -- {' '.join(openmpi.two_ranks)} {openmpi.program('mpi_waits')} held")
    terminal.wait_for("5 Ranks")
    terminal.press("5")
    terminal.wait_for_match(r"Imbalance (4[5-9]|50)%.*most .* \[0\.1\].*least .* \[0\.0\]")
    terminal.wait_for_match(r"^ +0\.0 .* (9\d|100)\.\d +~?(9\d|100)\.\d ")
    terminal.press("Enter")
    terminal.wait_for("MPI calls of rank 0.0", "at_barrier")
    release(bench)
    terminal.wait_for_shell()
    assert terminal.history().count(HEADING) == 1


def test_ranks_open_no_screen(bench):
    terminal = Terminal(bench)
    terminal.enter("PMI_RANK=1 pftop -- sh -c 'echo began; until [ -e go ]; do sleep 0.05; done' </dev/null")
    terminal.wait_for_match("^began")
    assert not terminal.flag("alternate_on")
    (bench.directory / "go").touch()
    terminal.wait_for_shell()


@pytest.mark.quick
def test_a_foreign_mpi_runs_untouched_with_a_note(bench):
    snapshot = bench.measure("--", "mpi_foreign")
    assert snapshot.stdout == "42\n"
    assert snapshot.total["mpi_count"] is None
    assert any("no adapter" in note["text"] and "libmpi_foreign.so" in note["text"] for note in snapshot.data["notes"])


@pytest.mark.quick
@pytest.mark.parametrize("with_libftrace", [False, True])
def test_a_program_with_a_static_mpi_runs_as_it_does_alone(bench, toolkit, with_libftrace):
    link_static_mpi(bench, toolkit.flags if with_libftrace else [])
    alone = bench.run("./app")
    assert (alone.returncode, alone.stdout) == (0, "42\n")
    snapshot = bench.measure("--", "./app", env={"PMI_RANK": "0", "PMI_SIZE": "2"})
    assert snapshot.stdout == "42\n"
    assert snapshot.total["mpi_count"] is None and "No MPI call was seen" in snapshot.report


def test_a_program_that_has_only_the_layer_for_an_mpi_stops_with_a_remedy(bench, toolkit):
    link_static_mpi(bench, [f"{toolkit.prefix}/lib/libftrace-mpi.so", f"-Wl,-rpath,{toolkit.prefix}/lib"])
    result = bench.run("./app")
    assert (result.returncode, result.stdout) == (127, "") and "pkg-config --libs ftrace" in result.stderr


@pytest.mark.quick
@pytest.mark.parametrize("script, variables, preloaded", [
    ("", {}, False),
    ("# mpirun -np 2 app", {}, False),
    ("", {"SLURM_PROCID": "0"}, False),
    ("", {"PMI_RANK": "0"}, True),
    ("false && /opt/mpi/bin/mpiexec.hydra -np 2 app", {}, True),
])
def test_only_a_launch_that_has_to_do_with_mpi_is_preloaded(bench, script, variables, preloaded):
    path = bench.directory / "job"
    path.write_text(f'#!/bin/sh\n{script}\necho "$LD_PRELOAD"\n')
    path.chmod(0o755)
    snapshot = bench.measure("--", "./job", env=variables)
    assert snapshot.stdout == (f"{bench.programs}/libftrace-mpi.so\n" if preloaded else "\n")


def test_the_users_own_preload_stays_first(bench):
    result = bench.run("pftop", "--", "printenv", "LD_PRELOAD",
                       env={"PMI_RANK": "0", "LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert result.stdout == f"libm.so.6:{bench.programs}/libftrace-mpi.so\n"


def test_a_python_program_whose_mpi_is_loaded_late(openmpi, bench):
    if bench.run("python3", "-c", "import mpi4py").returncode:
        pytest.skip("mpi4py is not installed")
    snapshot = bench.measure("--", *openmpi.two_ranks, "python3", "-c",
                             "from mpi4py import MPI; MPI.COMM_WORLD.Bcast(bytearray(1000))")
    assert traffic(snapshot.total) == (2, 2000)
