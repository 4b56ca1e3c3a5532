"""A program does the same alone and under pftop. Each case runs one, and returns what could be observed of it."""
import ctypes
import os
import pathlib
import re
import shutil
import signal
import subprocess

import pytest

from harness import PATIENCE, wait_until
from instrumenting import Trace
from memory_group import memory_group
from mpi_jobs import link_static_mpi
from raw_terminal import ALTERNATE_SCREEN, PROMPT
from ways import AMPLE_LIMIT, Run, has_ended, stat_of

PLAIN = "launched", "launched, limited", "attached", "launched, Yama", "launched, timer"
ON_TERMINAL = "screen", "screen, limited", "launched", "attached", "screen, Yama", "launched, Yama", "screen, timer"
ALL_PARENTS = "screen", "screen, limited", "screen, Yama", "launched", "launched, limited", "launched, timer"
UNTIL_SEEN = "self_report compute-until seen; :"
UNTIL_TOLD = "self_report compute-until told"
CASES = []


def case(ways, shows, **variants):
    """`shows` is a part of what is observed alone, so that a case cannot pass by doing nothing."""
    def register(function):
        for name, argument in variants.items() or [("", None)]:
            arguments = (argument,) if name else ()
            CASES.append(pytest.param(function, arguments, ways, shows, id=f"{function.__name__} {name}".strip()))
    return register


def need_address_space_limits(run):
    if b"__asan_init" in (run.bench.programs / "pftop").read_bytes():
        pytest.skip("AddressSanitizer needs more memory than this case allows")


@case(PLAIN, "output", exits="exit 7", is_killed="kill -KILL $$", crashes="kill -SEGV $$")
def status_of_a_program_that(run, ending):
    run.start("sh", "-c", f"cat; {ending}", stdin=subprocess.PIPE)
    return run.finish("input and output")


@case(PLAIN, "Max open files            200")
def descriptors_limits_and_environment(run):
    under = (*AMPLE_LIMIT, "--nofile=200:", "--memlock=65536:", f"--as={1 << 50}:", "sh", "-c", 'exec "$@" 7</ <&-',
             "-", "env", "-u", "PWD", "--ignore-signal=HUP,CHLD", "--block-signal=USR1", "DEBUGINFOD_URLS=file:///none")
    run.start("self_report", "surroundings", under=under)
    status, output = run.finish()
    if "timer" in run.way:
        output = re.sub(r"(?m)^(LD_PRELOAD|PFTOP_TIMER)=.*\n|^ASAN_OPTIONS=verify_asan.*\n|:verify_asan.*", "", output)
    return status, output


@case(("launched", "attached", "launched, timer"), "0 stray signals, 0 interrupted calls")
def signals_that_nobody_sent(run):
    run.start("self_report", "strays")
    return run.finish()


def make_setuid(run, path):
    if os.geteuid() or os.statvfs(run.directory).f_flag & os.ST_NOSUID:
        pytest.skip("making a setuid program needs root, and a file system that honours it")
    program = shutil.copy(path, run.directory)
    os.chown(program, 54321, 54321)
    os.chmod(program, 0o4755)
    return program


@case(("launched", "attached"), "20 54321")
def setuid_program_after_some_work(run):
    make_setuid(run, "/usr/bin/id")
    script = "for i in $(seq 20); do (while [ $((n += 1)) -lt 10000 ]; do :; done; exec ./id -u); done | uniq -c"
    run.start("sh", "-c", script)
    return run.finish()


@case(("launched", "attached"), "(0, '42", alone=False, and_libftrace=True)
def rank_with_a_static_mpi(run, with_libftrace):
    link_static_mpi(run.bench, run.fixture("toolkit").flags if with_libftrace else [])
    run.start(run.bench.directory / "app", env={"PMI_RANK": "0"})
    return run.finish()


@case(("launched", "attached"), "{'ftrace.out': [8], 'ftrace.out.old': [7]}")
def file_of_the_previous_run(run):
    program = run.fixture("toolkit").build("subject.c")
    run.start("sh", "-c", f"{program} many_calls 7; exec {program} many_calls 8")
    status, _ = run.finish()
    return status, {file.name: Trace(file).calls("leaf") for file in sorted(run.directory.glob("ftrace.*"))}


def start_counting(run, **options):
    run.start("self_report", "signals", **options)
    run.wait_for_file("counting")


def stop_counting(run):
    os.kill(run.job, signal.SIGRTMAX)
    return run.finish()


@case(PLAIN, "signal 15 came 1 times")
def signals_to_the_process(run):
    start_counting(run, under=("env", "--ignore-signal=INT,HUP"))
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGALRM, signal.SIGTERM, signal.SIGWINCH:
        os.kill(run.job, number)
    ctypes.CDLL(None).sigqueue(run.job, int(signal.SIGRTMIN), ctypes.c_void_p(42))
    return stop_counting(run)


@case(PLAIN, "signal 15 came 1 times")
def signals_to_the_group(run):
    start_counting(run)
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGTERM, signal.SIGRTMIN, signal.SIGRTMIN:
        os.killpg(run.job, number)
    return stop_counting(run)


@case(PLAIN, "signal 15 came 1 times", by_name_of_pftop=b"pftop\0", by_pattern=b"self_report")
def signal_sent(run, pattern):
    """As pkill -f does, but newest first, so that a busy machine cannot hold it up half way."""
    start_counting(run)
    matches = [pid for pid in run.processes() if pattern in pathlib.Path(f"/proc/{pid}/cmdline").read_bytes()]
    for pid in [*(set(matches if run.launched else []) - {run.job}), run.job]:
        os.kill(pid, signal.SIGTERM)
    return stop_counting(run)


@case(PLAIN, "last words", output=1, other=9)
def end_of_file_on_a_closed(run, descriptor):
    reader, writer = os.pipe()
    with open(reader) as pipe:
        run.start("sh", "-c", f"echo last words >&{descriptor}; exec {descriptor}>&-; {UNTIL_TOLD}", stdout=writer,
                  under=("sh", "-c", 'exec "$@" 9>&1 >/dev/null' if descriptor == 9 else 'exec "$@"', "-"))
        os.close(writer)
        words = run.bench.run("cat", stdin=pipe).stdout
    run.touch("told")
    return words, run.finish()


@case(PLAIN, f"-{signal.SIGPIPE.value}")
def broken_pipe_behind_a_closed_input(run):
    reader, writer = os.pipe()
    run.start("sh", "-c", f"exec <&-; {UNTIL_TOLD}", stdin=reader)
    os.close(reader)
    feeder = run.bench.start("yes", stdout=writer)
    os.close(writer)
    feeder.wait(PATIENCE)
    run.touch("told")
    return feeder.returncode, run.finish()


@case(PLAIN, "141")
def broken_pipe_in_front(run):
    run.start("yes")
    run.process.stdout.close()
    return run.finish()


@case(("launched", "attached", "launched, timer"), "filled", at_once=(64, 58, 0), by_degrees=(64, 58, 5000),
      from_the_start=(10, 5, 0), to_the_last_two_megabytes=(64, 62, 0), from_the_start_to_the_last_two=(10, 8, 0))
def nearly_all_of_a_cgroups_memory(run, sizes):
    need_address_space_limits(run)
    limit, megabytes, pause = sizes
    with memory_group(limit, run.end) as join:
        run.start("self_report", "memory", megabytes, pause, preexec_fn=join)
        observed = run.finish()
    assert not run.launched or ("Real Time" in run.report and "cgroup" in run.report)
    return observed


@case(("launched", "attached"), "filled", too_little_to_measure=(2, True), too_little_for_replay=(20, False))
def address_space(run, expectation):
    need_address_space_limits(run)
    spare, steps_aside = expectation
    to_load = next(megabytes for megabytes in range(8, 200, 2)
                   if not run.bench.run("prlimit", f"--as={megabytes << 20}", "pftop", "--version").returncode)
    run.start("self_report", "memory", 10, 20000, under=("prlimit", f"--as={to_load + spare << 20}"))
    observed = run.finish()
    assert not run.launched or ("Real Time" in run.report and ("stepped aside" in run.report) == steps_aside)
    return observed


@case(ON_TERMINAL, "24 80")
def terminal_as_the_program_finds_and_leaves_it(run):
    script = r"stty -g; stty size; self_report surroundings | grep ^desc; printf 'a\r\nb\rc' >/dev/tty; stty -echoe"
    run.enter("sh", "-c", script, then="5>&1")
    return run.wait_for_shell()


@case(ON_TERMINAL, "signal 28 came 1 times")
def signals_on_a_terminal(run):
    run.enter("self_report", "signals", then=">counts")
    run.wait_for_file("counting")
    run.terminal.type("\003")
    run.wait_for_file("interrupted")
    run.terminal.resize(100, 30)
    os.killpg(run.job, signal.SIGTERM)
    with open(f"/proc/{run.pid}/fd/0", opener=lambda path, _: os.open(path, os.O_NOCTTY)) as own:
        run.terminal.wait(lambda: os.get_terminal_size(own.fileno()).columns == 100, "the new size")
    os.kill(run.job, signal.SIGRTMAX)
    status, _, state = run.wait_for_shell()
    return status, state, (run.directory / "counts").read_text()


@case(ON_TERMINAL, ", 0)", ctrl_z="\032", sigstop=None)
def stopped_and_continued_by(run, key):
    run.enter("sh", "-c", f"touch started; {UNTIL_TOLD}; echo done")
    run.wait_for_file("started")
    run.terminal.type(key) if key else os.killpg(run.job, signal.SIGSTOP)
    run.terminal.wait(lambda: PROMPT.encode() in run.terminal.received and stat_of(run.pid)[0] in "TD", "the stop")
    state = key and run.terminal.state()
    run.terminal.forget()
    run.terminal.type("fg\n")
    run.touch("told")
    run.terminal.wait_for("done")
    return state, run.wait_for_shell()[0]


def status_at_prompt(run):
    """The job's status, whether it has stopped or ended, and the terminal's state."""
    status, _, state = run.wait_for_shell()
    run.terminal.forget()
    return status, state


@case(ALL_PARENTS, "(147,")
def program_that_stops_itself(run):
    """It is continued by fg, by bg, and by a signal that the shell knows nothing of."""
    run.enter("sh", "-c", "kill -STOP $$; kill -TSTP $$; touch in_background; kill -STOP 0; exit 5")
    first = status_at_prompt(run)
    run.terminal.type("fg\n")
    second = status_at_prompt(run)
    run.terminal.type("bg\n")
    run.wait_for_file("in_background")
    run.terminal.wait(lambda: stat_of(run.pid)[0] == stat_of(run.job)[0] == "T", "the third stop")
    os.killpg(run.pid, signal.SIGCONT)
    run.terminal.wait(lambda: has_ended(run.job), "the job to end")
    return first, second


@case(ALL_PARENTS, "(5,")
def ctrl_z_that_is_caught(run):
    run.enter("sh", "-c", f"trap 'touch told' TSTP; (trap '' TSTP; touch started; {UNTIL_TOLD}) & wait; wait; exit 5")
    run.wait_for_file("started")
    run.terminal.type("\032")
    return status_at_prompt(run)


@case(("screen", "launched"), "(148,")
def script_stopped_by_its_command(run):
    run.enter("sh", "-c", "kill -TSTP 0; exit 5", under=("sh", "-c", '"$@"; exit $?', "-"))
    stopped = status_at_prompt(run)[0]
    run.terminal.wait(lambda: not run.terminal.is_set(ALTERNATE_SCREEN), "the screen to close")
    run.terminal.type("fg\n")
    return stopped, status_at_prompt(run)


@case(("screen", "screen, limited"), "True")
def ctrl_c_after_the_caller_has_died_of_it(run):
    """The shell has the terminal back before pftop can pass the signal on."""
    run.enter("self_report", "signals", under=("xargs", "-a", "/dev/null"))
    run.wait_for_file("counting")
    held = [pid for pid in run.processes() if run.launched and stat_of(pid)[1:2] == [str(run.job)]]
    for pid in held:
        os.kill(pid, signal.SIGSTOP)
        run.terminal.wait(lambda: stat_of(pid)[0] == "T", "pftop to stop")
    run.terminal.type("\003")
    run.terminal.wait(lambda: os.tcgetpgrp(run.terminal.master) == run.terminal.shell.pid, "the shell")
    for pid in held:
        os.kill(pid, signal.SIGCONT)
    run.wait_for_file("interrupted")
    return has_ended(run.job)


@case(("screen", "screen, limited"), "(148,")
def script_stopped_by_ctrl_z(run):
    run.enter("sh", "-c", f"touch started; {UNTIL_TOLD}; exit 5", under=("sh", "-c", '"$@"; exit $?', "-"))
    run.wait_for_file("started")
    run.terminal.type("\032")
    stopped = status_at_prompt(run)
    run.terminal.wait(lambda: stat_of(run.pid)[0] in "TD", "the stop")
    return stopped


@case(("screen", "screen, limited"), "(130,")
def keys_for_a_program_that_becomes_another_user(run):
    """As doas and pkexec do. pftop may then not signal it."""
    program = make_setuid(run, shutil.which("setpriv"))
    run.enter(program, "--reuid=54321", "sh", "-c", "touch started; exec sleep 600")
    run.wait_for_file("started")
    run.terminal.type("\032")
    stopped = status_at_prompt(run)
    run.terminal.type("fg\n")
    run.terminal.wait(lambda: stat_of(run.pid)[0] != "T", "it to go on")
    run.terminal.type("\003")
    return stopped, status_at_prompt(run)


@case(ALL_PARENTS, "ended", terminated="kill %1; kill -CONT %1", killed="kill -KILL %1")
def stopped_job_that_is(run, line):
    run.enter("sh", "-c", "kill -STOP 0; while read line; do :; done")
    status_at_prompt(run)
    run.terminal.type(line + "\n")
    run.terminal.wait(lambda: has_ended(run.pid) and has_ended(run.job), "the job to end")
    return "ended"


@case(ALL_PARENTS, "got answer", asked_in_the_background=True, asked_later=False)
def question_after_bg_and_fg(run, in_background):
    run.enter("sh", "-c", f"kill -STOP $$; touch continued; {UNTIL_TOLD}; printf Name?\\ ; read name; echo got $name")
    status_at_prompt(run)
    run.terminal.type("bg\n")
    run.wait_for_file("continued")
    if in_background:
        run.touch("told")
        run.terminal.wait(lambda: stat_of(run.pid)[0] == stat_of(run.job)[0] == "T", "the stop for input")
    run.terminal.type("fg\n")
    run.terminal.wait(lambda: os.tcgetpgrp(run.terminal.master) != run.terminal.shell.pid, "fg")
    run.touch("told")
    run.terminal.wait_for("Name? ")
    run.terminal.forget()
    run.terminal.type("answer\n")
    run.terminal.wait_for("got answer")
    return re.findall(r"got \w*", run.terminal.printed()), run.wait_for_shell()[0]


@case(ALL_PARENTS, "True True")
def process_group_on_a_terminal(run):
    run.enter("python3", "-c", "import os; print(os.getpgrp() == os.getpid(), os.tcgetpgrp(0) == os.getpid())")
    return run.wait_for_shell()


@case(PLAIN, "143")
def program_that_ends_its_group(run):
    run.start("sh", "-c", "sleep 600 & kill -TERM 0")
    return run.finish()


@case(("launched", "launched, limited", "launched, timer"), "143")
def job_that_ends_its_group_by_number(run):
    run.enter("sh", "-c", "sleep 600 & echo $! >child; kill -TERM -$$")
    status = run.wait_for_shell()[0]
    run.terminal.wait(lambda: has_ended(int((run.directory / "child").read_text())), "the child to end")
    return status


@case(("launched", "launched, limited", "launched, timer"), "True")
def caller_that_ends_what_was_left_in_the_group(run):
    run.start("sh", "-c", "sleep 600 >&- 2>&- & echo $!")
    child = int(run.finish()[1])
    return os.getpgid(child) == run.job


@case(ALL_PARENTS, "USR1\\r\\nstatus 5", itself="kill -USR1 $PPID", from_a_fork=f"(kill -USR1 $PPID; {UNTIL_SEEN})")
def signal_to_the_parent(run, sending):
    """What the command sends to its own group must stay there."""
    caller = ("import os, signal, subprocess, sys\n"
              "for name in 'USR1', 'USR2':\n"
              "    signal.signal(signal.Signals['SIG' + name], lambda *_, name=name: open('seen', 'a').write(name))\n"
              "def lead():\n"
              "    os.setpgid(0, 0); signal.signal(signal.SIGTTOU, signal.SIG_IGN); os.tcsetpgrp(0, os.getpid())\n"
              "status = subprocess.call(sys.argv[1:], preexec_fn=lead)\n"
              "print(open('seen').read(), f'status {status}', sep='\\n')")
    run.enter("sh", "-c", f"trap : USR2; kill -USR2 0; {sending}; exit 5", under=("python3", "-c", caller))
    return run.wait_for_shell()


@case(ALL_PARENTS, "held, then free")
def record_lock_taken_before_exec(run):
    """It is the command's own, to take again and to release."""
    locker = "import os, sys; os.lockf(9, os.F_LOCK, 0); os.execvp(sys.argv[1], sys.argv[1:])"
    script = ("import os\n"
              "def state():\n"
              "    if not os.fork(): os._exit(os.lockf(9, os.F_TEST, 0) or 0)\n"
              "    return 'held' if os.wait()[1] else 'free'\n"
              "os.close(2); first = state(); os.lockf(9, os.F_TLOCK, 0); os.close(9)\n"
              "os.dup2(os.open('lock', os.O_RDWR), 9); print(first, state(), sep=', then ')")
    run.enter("python3", "-c", script, under=("python3", "-c", locker), then="9>lock")
    return run.wait_for_shell()


@case(("launched", "launched, timer"), "(7, 'ran", four=(4, False), twelve=(12, True), twenty=(20, True))
def descriptors_limited_to(run, expectation):
    limit, has_totals = expectation
    run.start("sh", "-c", "echo ran; exit 7", under=("prlimit", f"--nofile={limit}"))
    observed = run.finish()
    assert not run.launched or ("ulimit -n" in run.report and ("Real Time" in run.report) == has_totals)
    return observed


@case(("screen", "screen, limited"), "got first\\r\\n", whole="first\necho sec''ond\n", unfinished="fir")
def keys_typed_ahead(run, keys):
    terminal = run.open_terminal("sh", "-c", "read name; echo got $name")
    terminal.type("sh job\n" + keys)
    run.release()
    terminal.type("" if "\n" in keys else "st\necho sec''ond\n")
    terminal.wait_for("second")
    return re.findall("got .*\n|second", terminal.printed())


@case(("screen",), "got qs")
def question_earlier_in_the_pipeline(run):
    terminal = run.open_terminal("sh", "-c", "read name; echo got $name")
    terminal.type("""python3 -c "import getpass; print(getpass.getpass('Na' 'me? '))" | sh job\n""")
    run.release()
    terminal.wait_for("Name? ")
    terminal.type("qs\r")
    return run.wait_for_shell()


EDITOR = """
import os, signal, termios, tty
modes = termios.tcgetattr(0)
for words in b"editing", b"editing again":
    tty.setraw(0)
    os.write(1, b"\\033[?25l" + words + b"\\n")
    key = os.read(0, 1)
    os.write(1, b"\\033[?25h%r" % key)
    termios.tcsetattr(0, termios.TCSANOW, modes)
    if key == b"\\032":
        os.kill(0, signal.SIGTSTP)
"""


@case(("screen", "screen, limited", "screen, Yama", "launched", "attached"), "x03")
def editor_that_reads_control_keys_and_suspends_itself(run):
    run.enter("python3", "-c", EDITOR)
    run.terminal.wait_for("editing\n")
    run.terminal.type("\032")
    run.terminal.wait_for(PROMPT)
    stopped = run.terminal.state()
    run.terminal.forget()
    run.terminal.type("fg\n")
    run.terminal.wait_for("editing again\n")
    run.terminal.type("\003")
    status, printed, state = run.wait_for_shell()
    return stopped, status, printed.partition("editing again")[2], state


PROMPTS = {
    "read": ("sh", "-c", "printf 'Name? '; read name; echo got $name"),
    "read_below": ("sh", "-c", "echo 'Name? '; read name; echo got $name"),
    "select": ("bash", "-c", "read -t 600 -p 'Name? ' name; echo got $name"),
    "line_editor": ("bash", "-c", "read -e -p 'Name? ' name; echo got $name"),
    "epoll": ("python3", "-c", "import select; print('Name? ', end='', flush=True); poller = select.epoll(); "
              "poller.register(0, select.EPOLLIN); poller.poll(); print('got', input())"),
    "getpass": ("python3", "-c", "import getpass; print('got', getpass.getpass('Name? '))"),
}


@case(("screen", "launched", "attached"), "got qs", **PROMPTS)
def question_through(run, command):
    run.enter(*command)
    run.terminal.wait_for("Name? ")
    run.terminal.type("qx\177s\r")
    return run.wait_for_shell()


@case(("screen", "screen, limited", "screen, Yama", "launched", "attached"), "got secret")
def password_with_every_stream_redirected(run):
    run.enter(*PROMPTS["getpass"], then="</dev/null >answer 2>&1")
    run.terminal.wait_for("Name? ")
    run.terminal.type("secret\r")
    return run.wait_for_shell(), (run.directory / "answer").read_text()


@case(ON_TERMINAL, "before\\r\\nafter")
def pftop_killed(run):
    run.enter("sh", "-c", f"echo before; touch wrote; {UNTIL_TOLD}; echo after")
    run.wait_for_file("wrote")
    run.kill_pftop()
    run.terminal.wait_for("before")
    run.touch("told")
    run.terminal.wait_for("after\r\n")
    run.terminal.wait(lambda: PROMPT.encode() in run.terminal.received, "the shell")
    return run.terminal.printed().replace("Killed\r\n", "").replace(PROMPT, ""), run.terminal.state()


@case(ON_TERMINAL, "before")
def whole_job_killed(run):
    run.enter("sh", "-c", f"echo before; touch wrote; {UNTIL_TOLD}; echo after")
    run.wait_for_file("wrote")
    os.killpg(run.job, signal.SIGKILL)
    run.terminal.wait_for("before")
    run.terminal.wait(lambda: run.processes() == [run.terminal.shell.pid], "all but the shell to end")
    return re.findall("before|after", run.terminal.printed()), run.terminal.state()


@case(("screen", "screen, limited", "launched", "attached"), "99999")
def ctrl_c_after_the_last_write(run):
    """Alone, its output is on the terminal by then. Behind the screen, it is being printed."""
    run.enter("seq", 100000)
    run.terminal.wait_for("\n10000\r" if run.on_screen else PROMPT)
    if run.on_screen:
        run.terminal.type("\003")
    status, printed, state = run.wait_for_shell()
    return status, printed.replace("^C", "").split(), state


@case(("screen", "launched", "attached"), "0, 3000000")
def more_output_than_can_be_held(run):
    run.enter("sh", "-c", f"head -c 3000000 /dev/zero; echo all; {UNTIL_TOLD}", under=("prlimit", "--fsize=1000000"))
    run.terminal.wait_for("all\r\n")
    run.touch("told")
    status, printed, state = run.wait_for_shell()
    return status, printed.count("\0"), state


@case(ON_TERMINAL, "True")
def terminal_lost_by_a_daemon(run):
    """Its writes must then fail, and nothing may stay behind."""
    run.enter("sh", "-c", "(trap '' HUP; while echo alive; do sleep 0.02; done; touch failed) &")
    run.terminal.wait_for(PROMPT)
    run.terminal.forget()
    run.terminal.wait_for("alive")
    run.terminal.close()
    run.wait_for_file("failed")
    wait_until(lambda: not run.processes(), "every process to end")
    return has_ended(run.pid)


@case(("screen, limited", "screen, limited, Yama"), "got answer")
def measuring_process_killed(run):
    """As the kernel does when memory runs out."""
    run.enter("sh", "-c", f"echo before; touch wrote; {UNTIL_TOLD}; printf 'Name? '; read name; echo got $name; exit 5")
    run.wait_for_file("wrote")
    for pid in run.processes():
        if stat_of(pid)[1:2] == [str(run.job)] and pathlib.Path(f"/proc/{pid}/comm").read_text() == "pftop\n":
            os.kill(pid, signal.SIGKILL)
    run.terminal.wait_for("before")
    assert not run.terminal.is_set(ALTERNATE_SCREEN)
    assert run.launched == (b"stepped aside" in run.terminal.received)
    run.touch("told")
    run.terminal.wait_for("Name? ")
    run.terminal.type("answer\r")
    return run.wait_for_shell()


@pytest.mark.parametrize("function, arguments, ways, shows", CASES)
def test_the_same_alone_and_under_pftop(request, function, arguments, ways, shows):
    def observe(way):
        run = Run(request.getfixturevalue, way)
        try:
            return function(run, *arguments)
        finally:
            run.end()

    alone = observe("alone")
    assert shows in repr(alone)
    for way in ways:
        assert observe(way) == alone, way
