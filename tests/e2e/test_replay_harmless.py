"""Replay stops a thread without its noticing, and says why where it cannot."""
import errno
import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from harness import PATIENCE, wait_until
from replaying import (EAGER, UNDISTURBED, WITNESSES, children_of, helpers_of, kill_at_random_moments, needs_replay,
                       replay_note, skip_unless_attaching_is_allowed, start_witness, status_of, what_it_saw,
                       wait_for_a_probe, windows_run)

pytestmark = needs_replay
OTHER_USER = 65533


def threads_of(pid):
    return os.listdir(f"/proc/{pid}/task")


def spinner(bench):
    skip_unless_attaching_is_allowed()
    return bench.start("kernels", "triad", 1000, 1000)


@pytest.mark.parametrize("signals", WITNESSES)
def test_a_program_sees_no_interruption_short_write_or_wrong_signal(bench, signals):
    snapshot = bench.measure(*EAGER, "--", "witness", signals, 1.5)
    assert json.loads(snapshot.stdout) == UNDISTURBED
    assert windows_run(snapshot) >= 20


@pytest.mark.parametrize("wait, signals", [("epoll", "ignored"), ("epoll", "caught"), ("epoll", "child"),
                                           ("sleep", "caught"), ("write", "ignored"), ("sigwaitinfo", "ignored")])
def test_a_stop_turns_no_signal_aside_into_another_threads_wait(bench, wait, signals):
    snapshot = bench.measure(*EAGER, "--", "bystander", wait, signals, 0.7)
    assert (snapshot.stdout, snapshot.thread("computing")["pause_time"]) == ("0\n", 0)
    assert signals == "child" or "pthread_sigmask" in replay_note(snapshot)["text"]


@pytest.mark.parametrize("wait, signals", [("lock", "caught"), ("sleep", "ignored"), ("blocked", "caught"),
                                           ("sigwait", "ignored")])
def test_a_main_thread_is_probed_where_no_signal_can_break_a_wait(bench, wait, signals):
    snapshot = bench.measure(*EAGER, "--", "bystander", wait, signals, 0.7)
    assert snapshot.stdout == "0\n"
    assert snapshot.thread("computing")["pause_time"] > 0


def test_a_main_thread_is_probed_beside_a_runtime_that_waits_again(bench):
    script = ("import select, threading, time\n"
              "for wait in select.epoll().poll, lambda: time.sleep(1000):\n"
              "    threading.Thread(target=wait, daemon=True).start()\n"
              "while time.process_time() < 1: sum(range(100000))")
    assert windows_run(bench.measure(*EAGER, "--", "/usr/bin/python3", "-c", script)) >= 10


def test_a_setuid_program_keeps_its_privilege(bench):
    if os.geteuid():
        pytest.skip("only root can make a program that runs as another user")
    program = shutil.copy("/usr/bin/id", bench.directory)
    os.chown(program, OTHER_USER, OTHER_USER)
    os.chmod(program, 0o4755)
    if bench.run(program, "-u").stdout != f"{OTHER_USER}\n":
        pytest.skip("setuid has no effect here")
    count_then_exec = "(i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done; exec ./id -u);"
    snapshot = bench.measure(*EAGER, "--", "sh", "-c", count_then_exec * 12)
    assert snapshot.stdout == f"{OTHER_USER}\n" * 12
    assert snapshot.total["pause_time"] > 0


@pytest.mark.quick
@pytest.mark.parametrize("with_helpers", [False, True])
@pytest.mark.parametrize("signals", ["ignored", "handled"])
def test_killing_pftop_in_a_probe_disturbs_nothing(bench, signals, with_helpers):
    skip_unless_attaching_is_allowed()
    witness = start_witness(bench, signals)
    kill_at_random_moments(bench, witness, 4, with_helpers)
    assert what_it_saw(witness) == UNDISTURBED


def test_a_real_time_thread_is_left_alone(bench):
    skip_unless_attaching_is_allowed()
    witness = start_witness(bench, "blocked")
    try:
        for pid in witness.pid, *wait_until(lambda: children_of(witness.pid), "its reader"):
            os.sched_setscheduler(pid, os.SCHED_FIFO, os.sched_param(1))
    except PermissionError:
        pytest.skip("this user may not set a real-time priority")
    snapshot = bench.measure(*EAGER, "-t", 1, "-p", witness.pid)
    assert what_it_saw(witness) == UNDISTURBED
    assert snapshot.total["pause_time"] == 0
    assert "chrt" in replay_note(snapshot)["text"] and replay_note(snapshot)["warning"]


def test_pauses_are_the_time_that_a_busy_thread_was_blocked(bench):
    snapshot = bench.measure(*EAGER, "--", "kernels", "triad", 1000, 1)
    thread, total = snapshot.thread("kernels"), snapshot.total
    assert 0 < thread["longest_pause"] < thread["pause_time"] <= total["pause_time"] < total["real_time"]
    assert total["pause_time"] > 0.8 * thread["blocked_time"] - 0.05
    assert "Held by pftop" in snapshot.report and "Longest Hold by pftop" in snapshot.report


def test_merged_runs_have_the_sum_of_the_pauses_and_the_longest(bench):
    totals = []
    for name in "ab":
        totals.append(bench.measure(*EAGER, "--", "kernels", "triad", 1000, 0.4).total)
        os.rename(bench.directory / "run.json", bench.directory / f"{name}.json")
    merged = json.loads(bench.run("pftop", "report", "--format", "json", "a.json", "b.json").stdout)["total"]["metrics"]
    assert all(total["longest_pause"] > 0 for total in totals)
    assert merged["pause_time"]["value"] == pytest.approx(sum(total["pause_time"] for total in totals))
    assert merged["longest_pause"]["value"] == pytest.approx(max(total["longest_pause"] for total in totals))


def test_a_pause_that_ends_with_the_helpers_death_is_reported(bench):
    bench.crashes.helper_may_crash = True
    target = spinner(bench)
    monitor = bench.start("pftop", "-b", "-o", "run.json", *EAGER, "-p", target.pid)
    worker = helpers_of(monitor)[1]
    while True:
        wait_for_a_probe(target.pid)
        os.kill(worker, signal.SIGSTOP)
        wait_until(lambda: all(status_of(tid, "State") in (None, "T") for tid in threads_of(worker)), "the stop")
        stopped = time.monotonic()
        if status_of(target.pid, "State") == "t":
            break
        os.kill(worker, signal.SIGCONT)
    held = 0
    while (elapsed := time.monotonic() - stopped) and status_of(target.pid, "State") == "t":
        held = elapsed
    wait_until(lambda: helpers_of(monitor)[1] != worker, "another worker")
    monitor.terminate()
    assert bench.finish(monitor).total["longest_pause"] >= held > 0


@pytest.mark.parametrize("fate", [signal.SIGSEGV, signal.SIGSTOP])
def test_a_helper_that_crashes_or_stalls_in_a_probe_is_replaced(bench, fate):
    bench.crashes.helper_may_crash = True
    target = spinner(bench)
    monitor = bench.start("pftop", "-b", "-o", "run.json", *EAGER, "-p", target.pid)
    worker = helpers_of(monitor)[1]
    while status_of(worker, "State") not in (None, "Z"):
        wait_for_a_probe(target.pid)
        os.kill(worker, fate)
        wait_until(lambda: status_of(worker, "State") in (None, "Z", "T"), "the signal to act")
        if status_of(target.pid, "TracerPid") == "0" and status_of(worker, "State") == "T":
            os.kill(worker, signal.SIGCONT)
        else:
            wait_until(lambda: status_of(worker, "State") is None, "the worker to end")
    assert helpers_of(monitor)[1] != worker
    wait_for_a_probe(target.pid)
    monitor.terminate()
    bench.finish(monitor)
    assert (status_of(target.pid, "State"), status_of(target.pid, "TracerPid")) == ("R", "0")


@pytest.mark.quick
def test_job_control_passes_unchanged(bench):
    target = spinner(bench)
    bench.start("pftop", "-b", *EAGER, "-p", target.pid)
    for _ in range(20):
        wait_for_a_probe(target.pid)
        target.send_signal(signal.SIGSTOP)
        assert os.waitid(os.P_PID, target.pid, os.WSTOPPED).si_status == signal.SIGSTOP
        wait_until(lambda: status_of(target.pid, "State") == "T", "an ordinary stop")
        target.send_signal(signal.SIGCONT)
        assert os.waitid(os.P_PID, target.pid, os.WCONTINUED).si_code == os.CLD_CONTINUED


def test_a_command_killed_during_a_probe_keeps_its_status(bench):
    monitor = bench.start("pftop", "-b", *EAGER, "--", "sh", "-c", "echo $$; exec kernels triad 1000 1000")
    pid = int(monitor.stdout.readline())
    wait_for_a_probe(pid)
    os.kill(pid, signal.SIGUSR1)
    assert monitor.wait(timeout=PATIENCE) == 128 + signal.SIGUSR1


def test_under_gdb_time_is_measured_and_the_rest_is_explained(bench):
    debugger = bench.start("gdb", "-q", "-batch", "-ex", "starti", "-ex", "info inferiors", "-ex", "continue",
                           "--args", "kernels", "triad", 1000, 1000, stderr=subprocess.STDOUT)
    line = next(line for line in debugger.stdout if line.startswith("* 1"))
    pid = int(line.split()[3])
    snapshot = bench.measure("--source", "replay", "-t", 1.5, "-p", pid)
    assert snapshot.total["user_time"] > 0
    assert "debugger" in snapshot.total.metric("instructions")["reason"]
    assert replay_note(snapshot)["warning"]
    assert debugger.poll() is None and status_of(pid, "State") == "R"


@pytest.mark.parametrize("sanitizer", ["address", "leak", "address -static-libasan"])
def test_a_program_that_checks_for_leaks_is_left_alone(bench, sanitizer):
    skip_unless_attaching_is_allowed()
    source = '#include <stdio.h>\nint main(void) { puts("ready"); fflush(stdout); for (volatile int i = 0;; i = !i); }'
    subprocess.run(["gcc", *f"-fsanitize={sanitizer}".split(), "-xc", "-", "-o", bench.directory / "checked"],
                   input=source, text=True, check=True)
    snapshot = bench.measure(*EAGER, "-t", 0.7, "-p", bench.start_until_ready("./checked").pid)
    assert snapshot.total["pause_time"] == 0
    assert snapshot.total["instructions"] is None
    assert "LeakSanitizer" in replay_note(snapshot)["text"] and replay_note(snapshot)["warning"]


def test_where_ptrace_is_forbidden_the_report_names_the_remedy(bench):
    # LeakSanitizer needs ptrace too.
    monitor = bench.start("forbid", "ptrace", errno.EPERM, "pftop", "-b", "-o", "run.json", "--source", "replay", "--",
                          "kernels", "triad", 1000, 1, env={"ASAN_OPTIONS": "detect_leaks=0"})
    snapshot = bench.finish(monitor)
    assert snapshot.function("triad_loop")["cpu_time"] > 0.5
    assert snapshot.total["flop_count"] is None
    assert "SYS_PTRACE" in snapshot.report or "ptrace_scope" in snapshot.report


def test_no_replay_never_stops_the_target(bench):
    target = spinner(bench)
    wait_until(lambda: int(status_of(target.pid, "SigCgt"), 16), "the program to begin")
    sleeps = status_of(target.pid, "voluntary_ctxt_switches")
    total = bench.measure("--no-replay", "-t", 1, "-p", target.pid).total
    assert (total["flop_count"], total["pause_time"], total["longest_pause"]) == (None, 0, 0)
    assert status_of(target.pid, "voluntary_ctxt_switches") == sleeps
