"""The terminal is shared with a shell and a launched command, and is always given back."""
import fcntl
import os
import random
import select
import signal
import termios

import pytest

from harness import PATIENCE, Snapshot, wait_until
from terminal import Terminal, start_subject
from ways import has_ended, stat_of

pytestmark = pytest.mark.parallel

REPORT = "Program  Information"
UNTIL_TOLD = "while [ -e running ]; do sleep 0.05; done"


@pytest.fixture
def terminal(bench):
    (bench.directory / "running").touch()
    return Terminal(bench)


def start_pftop(terminal, arguments):
    """Returns its pid once the screen is up."""
    terminal.enter(f"sh -c 'echo $$ >pid; exec \"$@\"' - pftop {arguments}")
    terminal.wait_for("[1 Threads]", "TID")
    return int((terminal.bench.directory / "pid").read_text())


def launch(terminal, script, redirections=""):
    (terminal.bench.directory / "script").write_text(script)
    return start_pftop(terminal, f"-- sh script {redirections}")


def release_command(bench):
    (bench.directory / "running").unlink()


def read_until(stream, text):
    seen = b""
    while text not in seen:
        assert select.select([stream], [], [], PATIENCE)[0], f"no {text} in {seen}"
        seen += stream.read(4096)


def assert_restored(terminal, modes):
    terminal.wait_for_shell()
    assert terminal.flag("cursor_flag")
    assert not terminal.flag("mouse_any_flag")
    assert not terminal.flag("keypad_cursor_flag")
    assert terminal.ask_shell("stty -g") == modes


@pytest.mark.quick
@pytest.mark.parametrize("ending", ["q", "C-c", "SIGTERM", "target"])
def test_every_ending_restores_the_terminal_and_reports(bench, terminal, ending):
    subject = start_subject(bench)
    modes = terminal.ask_shell("stty -g")
    pid = start_pftop(terminal, f"-p {subject.pid}")
    assert terminal.flag("alternate_on")
    if ending == "SIGTERM":
        os.kill(pid, signal.SIGTERM)
    elif ending == "target":
        subject.kill()
    else:
        terminal.press(ending)
    assert_restored(terminal, modes)
    assert REPORT in terminal.history()
    assert ending == "target" or subject.poll() is None


@pytest.mark.parametrize("launched", [False, True])
def test_suspending_and_resuming(bench, terminal, launched):
    modes = terminal.ask_shell("stty -g")
    start_pftop(terminal, "-- screen_subject" if launched else f"-p {start_subject(bench).pid}")
    for view, columns in [("[7 Report]", 100), ("[1 Threads]", 80)]:
        terminal.press("C-z")
        assert_restored(terminal, modes)
        terminal.resize(columns, 24)
        terminal.enter("fg")
        terminal.wait(lambda text: len(text.split("recent")[0].splitlines()[-1]) > columns - 20 and "Quit" in text,
                      "the screen at its new size")
        terminal.press(view[1])
        terminal.wait_for(view)
        terminal.wait(lambda _: terminal.flag("keypad_cursor_flag") and terminal.flag("mouse_any_flag"), "its modes")
    release_command(bench)
    assert_restored(terminal, modes)


def test_in_the_background_it_runs_on_and_leaves_the_terminal_alone(bench, terminal):
    modes = terminal.ask_shell("stty -g")
    pid = start_pftop(terminal, "-- screen_subject")
    terminal.press("C-z")
    terminal.wait_for_shell()
    terminal.enter("bg")
    assert terminal.ask_shell("stty -g") == modes
    terminal.enter("fg")
    terminal.wait_for("[1 Threads]")
    terminal.press("C-z")
    terminal.wait_for_shell()
    terminal.enter("bg")
    release_command(bench)
    wait_until(lambda: has_ended(pid), "pftop to end in the background")
    assert REPORT in terminal.history()


def test_what_the_rest_of_a_pipeline_prints_stays_on_the_terminal(terminal):
    terminal.enter(f"pftop -- sh -c 'echo result; {UNTIL_TOLD}' | sed -u s/result/kept-$((6 * 7))/")
    terminal.wait_for("kept-42")
    release_command(terminal.bench)
    terminal.wait_for_shell()
    assert "kept-42" in terminal.history()
    assert "There was no screen" in terminal.history()


@pytest.mark.parametrize("before, ahead", [("yes |", ""), ("sleep 0.3;", "\n")], ids=["piped input", "stray Enter"])
def test_the_screen_opens_in_spite_of(terminal, before, ahead):
    terminal.enter(f"{before} pftop -- sh -c '{UNTIL_TOLD}'{ahead}")
    terminal.wait_for("[1 Threads]")
    release_command(terminal.bench)
    terminal.wait_for_shell()


def test_a_second_pftop_of_the_job_closes_the_screen_and_both_reports_stay(bench, terminal):
    (bench.directory / "both").write_text(f"""(until [ -e second ]; do sleep 0.05; done; pftop -- echo result) &
        pftop -- sh -c '{UNTIL_TOLD}'; wait""")
    terminal.enter("sh both")
    terminal.wait_for("[1 Threads]")
    (bench.directory / "second").touch()
    terminal.wait(lambda text: REPORT in text, "the second's report", read=terminal.history)
    assert not terminal.flag("alternate_on")
    release_command(bench)
    terminal.wait_for_shell()
    assert terminal.history().count(REPORT) == 2 and "\nresult\n" in terminal.history()


def test_ctrl_c_ends_a_series_though_the_command_exits_with_0(bench, terminal):
    terminal.enter(f"pftop --repeat 2 -- sh -c 'trap \"exit 0\" INT; echo >>began; {UNTIL_TOLD}'")
    wait_until((bench.directory / "began").exists, "the command")
    terminal.press("C-c")
    terminal.wait_for_shell()
    assert (bench.directory / "began").read_text() == "\n"


@pytest.mark.parametrize("flags", ["", "-b"])
def test_ctrl_c_ends_a_shells_loop(bench, terminal, flags):
    (bench.directory / "loop").write_text(
        f"for i in 1 2; do pftop {flags} -- sh -c ': >began; {UNTIL_TOLD}'; : >next; done")
    terminal.enter("bash loop")
    wait_until((bench.directory / "began").exists, "the command")
    terminal.press("C-c")
    wait_until(lambda: REPORT in terminal.history(), "the report")
    release_command(bench)
    terminal.wait_for_shell()
    assert not (bench.directory / "next").exists()


def test_ctrl_c_reaches_the_foreground_job_of_a_shell_behind_the_screen(bench, terminal):
    (bench.directory / "job").write_text(f"trap ': >interrupted; exit' INT; : >began; {UNTIL_TOLD}")
    launch(terminal, "set -m; sh job; :")
    wait_until((bench.directory / "began").exists, "the job")
    terminal.press("C-c")
    wait_until((bench.directory / "interrupted").exists, "the job's handler")


def test_ctrl_z_stops_nothing_where_no_shell_could_continue_it(bench, terminal):
    """As under `ssh -t host pftop`. The command's handler runs. Its child's would stop it, as an editor's does."""
    (bench.directory / "child").write_text(
        f"trap 'trap - TSTP; kill -TSTP $$' TSTP; : >started; {UNTIL_TOLD}")
    (bench.directory / "script").write_text("""
        trap ': >continued' CONT
        trap ': >taken' TSTP
        sh child &
        until wait; do :; done
        : >ended""")
    terminal.enter("exec pftop -- sh script")
    wait_until((bench.directory / "started").exists, "the command")
    terminal.press("C-z")
    wait_until((bench.directory / "taken").exists, "its handler")
    release_command(bench)
    wait_until((bench.directory / "ended").exists, "its end")
    assert not (bench.directory / "continued").exists()
    wait_until(lambda: has_ended(terminal.shell), "pftop to end")


def test_mouse_events_that_were_not_read_do_not_reach_the_shell(bench, terminal):
    """pftop reads no keys while it writes its file, which here waits for the test."""
    bench.run("mkfifo", "run.html")
    with open(bench.directory / "run.html", "r+b", buffering=0) as page:
        fcntl.fcntl(page, fcntl.F_SETPIPE_SZ, 4096)
        start_pftop(terminal, "-o run.html -- screen_subject")
        release_command(bench)
        assert select.select([page], [], [], PATIENCE)[0]
        terminal.type("\033[Ma++")  # the wheel
        with open(f"/proc/{terminal.shell}/fd/0", opener=lambda path, _: os.open(path, os.O_NOCTTY)) as keys:
            assert select.select([keys], [], [], PATIENCE)[0]
        read_until(page, b"</html>")
    terminal.wait_for_shell()
    assert terminal.ask_shell("echo clean") == "clean"


def test_without_a_controlling_terminal_it_says_why_there_is_no_screen(terminal):
    terminal.enter("for words in '-o run.json -- true' 'view run.json' ''; do setsid -w pftop $words; done")
    terminal.wait(lambda text: text.count("as under su -c") == 3, "three reasons", terminal.history)


def test_modes_that_a_killed_command_leaves_are_mended(terminal):
    modes = terminal.ask_shell("stty -g")
    terminal.enter("pftop -b --proginf no -- sh -c 'stty -echo -icanon; kill -KILL $$'")
    assert terminal.ask_shell("stty -g") == modes


def test_the_screen_comes_back_after_sigstop(bench, terminal):
    modes = terminal.ask_shell("stty -g")
    os.kill(start_pftop(terminal, f"-p {start_subject(bench).pid}"), signal.SIGSTOP)
    terminal.wait_for("Stopped")
    terminal.enter(f"stty {modes}; fg")  # as most shells do by themselves
    terminal.wait_for_absence("Stopped")
    terminal.press("7")
    terminal.wait_for("[7 Report]")


@pytest.mark.parametrize("hangup_ignored", [False, True])
def test_a_lost_terminal_ends_the_run_with_its_file_written(bench, terminal, hangup_ignored):
    subject = start_subject(bench)
    terminal.enter("export ASAN_OPTIONS=detect_leaks=0")  # see Terminal.end_jobs
    if hangup_ignored:
        terminal.enter("trap '' HUP")
    pid = start_pftop(terminal, f"-o run.json -p {subject.pid}")
    terminal.wait_for("busy")
    terminal.server.kill()
    wait_until(lambda: has_ended(pid), "pftop to end")
    assert Snapshot(bench.directory / "run.json").thread("busy")["cpu_time"] > 0
    assert subject.poll() is None


def test_a_terminal_that_takes_no_output_is_not_waited_for(bench):
    subject = start_subject(bench)
    master, slave = os.openpty()
    with open(master, "r+b", buffering=0) as terminal, open(slave, "r+b", buffering=0) as device:
        pftop = bench.start("pftop", "-o", "run.json", "-p", subject.pid, env={"TERM": "xterm"}, stdin=device,
                            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        read_until(terminal, b"Snapshot")
        terminal.write(b" ")
        read_until(terminal, b"PAUSED")
        wait_until(lambda: stat_of(pftop.pid)[0] == "S", "the end of the frame")
        termios.tcflow(device, termios.TCOOFF)
        terminal.write(b" 7q")
        wait_until((bench.directory / "run.json").exists, "the file to be written")


def test_an_unknown_terminal_type_gets_one_line(bench, terminal):
    modes = terminal.ask_shell("stty -g")
    assert terminal.ask_shell(f"TERM=no-such pftop -p {start_subject(bench).pid} 2>error; echo $?") == "125"
    [line] = (bench.directory / "error").read_text().splitlines()
    assert "'no-such' is unknown" in line
    assert_restored(terminal, modes)


@pytest.mark.quick
def test_redirected_input_and_output_pass_byte_for_byte(bench, terminal):
    data = b"q\n\r\n\003\004" + random.Random(1).randbytes(1 << 20)
    (bench.directory / "in").write_bytes(data)
    launch(terminal, f"cat; {UNTIL_TOLD}; exit 7", "<in >out")
    terminal.press("7")
    terminal.wait_for("[7 Report]")
    release_command(bench)
    terminal.wait_for_shell()
    assert terminal.ask_shell("echo $?") == "7"
    assert (bench.directory / "out").read_bytes() == data


def test_terminal_output_is_shown_and_then_printed_in_full(bench, terminal):
    launch(terminal, rf"seq -f 'line %g.' 300; printf '\033[31mred\033[0m\tend\n' >&2; {UNTIL_TOLD}; echo last")
    terminal.wait_for("6 Output")
    assert "line 300." not in terminal.text()
    terminal.press("6")
    terminal.wait_for("line 300.", "red     end")
    terminal.press("Home")
    terminal.wait_for("line 1.")
    release_command(bench)
    terminal.wait_for_shell()
    printed = [line.rstrip() for line in terminal.history().split(REPORT)[0].splitlines()]
    start = printed.index("line 1.")
    assert printed[start:start + 302] == [f"line {n}." for n in range(1, 301)] + ["red     end", "last"]


def test_q_twice_ends_the_command(bench, terminal):
    launch(terminal, f"echo $$ >command; echo started; {UNTIL_TOLD}")
    terminal.wait_for("6 Output")
    terminal.press("q")
    terminal.wait_for("q ends it")
    terminal.press("Escape")
    terminal.wait_for_absence("q ends it")
    terminal.press("q", "q")
    terminal.wait_for_shell()
    assert has_ended(int((bench.directory / "command").read_text()))
    assert REPORT in terminal.history()


def test_ending_a_shell_ends_its_pipeline_but_no_daemon(bench, terminal):
    (bench.directory / "child").write_text("echo $$ >$1; exec sleep 600")
    launch(terminal, "setsid sh child daemon & sh child piped | cat")
    files = [bench.directory / name for name in ("daemon", "piped")]
    daemon, piped = (int(wait_until(lambda: file.exists() and file.read_text(), file.name)) for file in files)
    bench.cleanups.append(lambda: os.kill(daemon, signal.SIGKILL))
    terminal.press("q", "q")
    terminal.wait_for_shell()
    wait_until(lambda: has_ended(piped), "the end of the pipeline")
    assert not has_ended(daemon)


def test_d_leaves_a_command_that_can_still_write(bench, terminal):
    launch(terminal, f"{UNTIL_TOLD}; seq 100000 && echo finished && touch wrote")
    terminal.press("q", "d")
    terminal.wait(lambda text: REPORT in text, "the report", read=terminal.history)
    assert not terminal.flag("alternate_on")
    release_command(bench)
    wait_until((bench.directory / "wrote").exists, "the command's writes to succeed")
    terminal.wait_for("finished")


def test_sigkill_of_an_attached_pftop_gives_the_terminal_back(bench, terminal):
    modes = terminal.ask_shell("stty -g")
    os.killpg(start_pftop(terminal, f"-p {start_subject(bench).pid}"), signal.SIGKILL)
    terminal.wait(lambda _: not terminal.flag("alternate_on"), "the screen to close")
    terminal.press("Enter")
    assert_restored(terminal, modes)


@pytest.mark.quick
def test_the_screen_makes_way_for_a_question_and_comes_back(bench, terminal):
    (bench.directory / "script").write_text("printf 'Name? '; read name; echo got $name; screen_subject")
    terminal.enter("pftop -- sh script")
    terminal.wait_for("Ctrl-]", "Name?")
    terminal.press("C-]")
    terminal.wait_for("[1 Threads]")
    terminal.press("i")
    terminal.wait_for("Name?")
    terminal.enter("q")
    terminal.wait_for("[1 Threads]", "busy")
    release_command(bench)
    terminal.wait_for_shell()
    assert "Name? q\ngot q\n" in terminal.history()


def test_a_busy_command_that_also_listens_stays_behind_the_screen(bench, terminal):
    launch(terminal, "echo started; screen_subject & read line; echo got $line")
    terminal.wait_for_match(r"threads? +(?!00:00)\d\d:\d\d")
    terminal.press("i")
    terminal.wait_for("Ctrl-]", "started")
    terminal.enter("stop")
    terminal.wait_for_shell()
    assert "got stop" in terminal.history()


def test_a_flood_of_output_closes_the_screen_and_measuring_goes_on(bench, terminal):
    launch(terminal, f"while [ ! -e flood ]; do sleep 0.05; done; head -c 34M /dev/zero; echo end; {UNTIL_TOLD}")
    (bench.directory / "flood").touch()
    terminal.wait_for("the screen has closed", "\nend\n")
    assert REPORT not in terminal.history()
    release_command(bench)
    terminal.wait_for_shell()
    assert REPORT in terminal.history()
