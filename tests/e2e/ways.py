"""The ways to run one command: alone, and under pftop."""
import contextlib
import errno
import os
import pathlib
import shlex
import signal

from harness import PATIENCE, wait_until
from raw_terminal import ALTERNATE_SCREEN, PROMPT, RawTerminal

# Any limit on memory, however generous, makes pftop measure from a process of its own.
AMPLE_LIMIT = "prlimit", f"--data={1 << 50}"
# It keeps the outer /proc, in which the leak check would look for the wrong threads.
NEW_PID_NAMESPACE = "env", "ASAN_OPTIONS=detect_leaks=0", "unshare", "--map-root-user", "--pid", "--fork"
UNDER_YAMA = "pretend", "yama/ptrace_scope=1"
NO_PERF = "forbid", "perf_event_open", str(errno.EACCES)
PREFIXES = {"alone": (), "attached": (), "launched": ("pftop", "-b", "--"), "screen": ("pftop", "--"),
            "launched, limited": (*AMPLE_LIMIT, "pftop", "-b", "--"), "screen, limited": (*AMPLE_LIMIT, "pftop", "--"),
            "launched, Yama": (*UNDER_YAMA, "pftop", "-b", "--"), "screen, Yama": (*UNDER_YAMA, "pftop", "--"),
            "screen, limited, Yama": (*UNDER_YAMA, *AMPLE_LIMIT, "pftop", "--"),
            "launched, timer": (*NO_PERF, "pftop", "-b", "--"), "screen, timer": (*NO_PERF, "pftop", "--")}


def stat_of(pid):
    """The state, the parent, the group, the session and so on."""
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return ["X"]


def has_ended(pid):
    return stat_of(pid)[0] in "ZX"


def processes_in(directory):
    """All that work in a directory, which nothing but the test has entered."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{pid}/cwd") == str(directory):
                found.append(int(pid))
    return found


def kill_all(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Run:
    """One command, in one way, in a directory of its own."""

    def __init__(self, fixture, way):
        """`fixture` gives a fixture by its name."""
        self.fixture, self.bench, self.way = fixture, fixture("bench"), way
        if "Yama" in way:
            fixture("namespaces")
        self.launched, self.on_screen = bool(PREFIXES[way]), way.startswith("screen")
        self.directory = self.bench.directory / way.replace(", ", "-")
        self.directory.mkdir()
        self.directory.chmod(0o777)
        self.process = self.terminal = self.monitor = None
        self.pid = 0  # the command's
        self.job = 0  # the pid that a user would signal
        self.report = ""

    def touch(self, name):
        (self.directory / name).touch()

    def wait_for_file(self, name):
        path = self.directory / name
        if self.terminal and self.terminal.master >= 0:
            self.terminal.wait(path.exists, name)
        wait_until(path.exists, name)

    def words(self, command, under):
        return [*under, *PREFIXES[self.way], "self_report", "gate", *map(str, command)]

    def release(self, **monitor_options):
        self.wait_for_file("ready")
        self.pid = int((self.directory / "ready").read_text())
        if self.way == "attached":
            self.monitor = self.bench.attach(self.pid, cwd=self.directory, **monitor_options)
        self.touch("go")

    def start(self, *command, under=(), preexec_fn=None, **options):
        """With no terminal. An attached pftop shares what `preexec_fn` sets up."""
        self.process = self.bench.start(*self.words(command, under), cwd=self.directory, preexec_fn=preexec_fn,
                                        **options)
        self.job = self.process.pid
        self.release(preexec_fn=preexec_fn)

    def finish(self, text=None):
        """The exit status as a shell gives it, and the output."""
        output, self.report = self.process.communicate(text, timeout=PATIENCE)
        if self.monitor:
            self.report = self.monitor.communicate(timeout=PATIENCE)[1]
        status = self.process.returncode
        return 128 - status if status < 0 else status, output

    def open_terminal(self, *command, under=(), then=""):
        """A shell at its prompt, in which `sh job` runs the command."""
        self.terminal = RawTerminal(self.bench, self.directory)
        (self.directory / "job").write_text(f"echo $$ >job.pid; exec {shlex.join(self.words(command, under))} {then}")
        self.terminal.forget()
        return self.terminal

    def enter(self, *command, **options):
        """At a shell's prompt."""
        terminal = self.open_terminal(*command, **options)
        terminal.type("sh job\n")
        terminal.wait_for("sh job\r\n")
        del terminal.received[:terminal.received.index(b"\n") + 1]
        if self.on_screen:
            terminal.wait(lambda: terminal.is_set(ALTERNATE_SCREEN), "the screen")
        self.wait_for_file("ready")
        self.job = int((self.directory / "job.pid").read_text())
        self.release()

    def wait_for_shell(self):
        """The exit status, what was printed, and the state in which the terminal is left."""
        terminal = self.terminal
        terminal.wait_for(PROMPT)
        printed, state = terminal.printed(), terminal.state()
        terminal.forget()
        terminal.type("echo $?\n")
        terminal.wait_for(PROMPT)
        return int(terminal.printed().split()[-2]), printed, state

    def kill_pftop(self):
        if self.launched or self.monitor:
            os.kill(self.job if self.launched else self.monitor.pid, signal.SIGKILL)

    def processes(self):
        return processes_in(self.directory)

    def end(self):
        kill_all(self.processes())
        if self.terminal:
            self.terminal.close()
