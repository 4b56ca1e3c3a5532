"""A target, a monitor in a terminal, and what the monitor costs."""
import contextlib
import os
import pathlib
import re
import select
import signal
import statistics
import subprocess
import tempfile
import termios
import time

ROWS, COLUMNS = 40, 120


class Target:
    def __init__(self, *command):
        self.process = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True)
        self.pid = self.process.pid
        self.ask()

    def ask(self):
        print(file=self.process.stdin, flush=True)
        return self.process.stdout.readline().split()

    def clocks(self):
        """Seconds so far: elapsed, lost by the busy thread, and the part of those in which it waited for a CPU."""
        while (answer := self.ask())[2] == "0":
            time.sleep(0.01)
        elapsed, lost, tid = answer
        waited = pathlib.Path(f"/proc/{self.pid}/task/{tid}/schedstat").read_text().split()[1]
        return float(elapsed), float(lost), int(waited) * 1e-9

    def close(self):
        self.process.kill()
        self.process.communicate()


def family(pid):
    """A process and its descendants."""
    lists = pathlib.Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(found for path in lists for child in path.read_text().split() for found in family(int(child)))]


def status_mebibytes(pid, key):
    return int(re.search(rf"^{key}:\s*(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1]) / 1024


class Monitor:
    """Its figures include those of its helper processes."""

    def __init__(self, command, awaited):
        self.home = tempfile.TemporaryDirectory()
        self.terminal, its_end = os.openpty()
        termios.tcsetwinsize(its_end, (ROWS, COLUMNS))
        self.awaited, self.output, self.first_screen = awaited, b"", None
        environment = {"PATH": os.environ["PATH"], "HOME": self.home.name, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        self.start = time.monotonic()
        self.process = subprocess.Popen(command, env=environment, cwd=self.home.name,
                                        preexec_fn=lambda: os.login_tty(its_end), close_fds=False)
        os.close(its_end)

    def watch(self, seconds):
        """Reads the screen for so long, and notes when it first shows what is awaited."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self.terminal], [], [], left)[0]:
                try:
                    self.output = self.output[-2000:] + os.read(self.terminal, 1 << 16)
                except OSError:
                    raise ChildProcessError(self.output.decode(errors="replace")) from None
                if self.first_screen is None and self.awaited in self.output:
                    self.first_screen = time.monotonic() - self.start

    def cpu_seconds(self):
        # The clock's number is the kernel's encoding of a process's.
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in family(self.process.pid))

    def mebibytes(self, key):
        """Pages that the processes share count once for each."""
        return sum(status_mebibytes(pid, key) for pid in family(self.process.pid))

    def descriptors(self):
        return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in family(self.process.pid))

    def close(self):
        self.process.send_signal(signal.SIGTERM)
        with contextlib.suppress(ChildProcessError):
            self.watch(20)
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)
        self.home.cleanup()


def with_spread(values, digits):
    """The median, and the least and the most."""
    if not values:
        return "-"
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def print_table(rows):
    widths = [max(len(cell) for cell in column) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
    print(flush=True)
