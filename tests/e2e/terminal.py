"""A shell in a tmux server of its own, to type at and to read."""
import contextlib
import os
import re
import signal
import time

from harness import PATIENCE, wait_until

PROMPT = "ready>"
CLICK = (0, 3)
WHEEL_UP, WHEEL_DOWN = 64, 65


class Terminal:
    def __init__(self, bench, columns=80, rows=24):
        self.bench = bench
        self.socket = bench.directory / "tmux.socket"
        # In the foreground, so that the bench can end it.
        self.server = bench.start("tmux", "-u", "-S", self.socket, "-f", "/dev/null", "-D", env={"SHELL": "/bin/sh"})
        wait_until(lambda: bench.run("tmux", "-N", "-S", self.socket, "start-server").returncode == 0, "tmux")
        # Unlike bash, this shell does not repair terminal modes that a job left behind.
        self.tmux("new-session", "-d", "-x", columns, "-y", rows,
                  "env", f"PS1={PROMPT} ", f"PATH={bench.environment['PATH']}", "TERM=screen-256color", "sh", "-i")
        self.shell = int(self.tmux("display-message", "-p", "#{pane_pid}"))
        bench.cleanups.append(self.end_jobs)
        self.wait_for(PROMPT)

    def end_jobs(self):
        """Ends what this shell started. A hang-up would not do: its SIGCONT can make a leak check spin for ever."""
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(pid) == self.shell:
                    os.kill(pid, signal.SIGKILL)

    def tmux(self, *arguments):
        result = self.bench.run("tmux", "-u", "-N", "-S", self.socket, *arguments, encoding="utf-8")
        assert result.returncode == 0, result.stderr
        return result.stdout

    def press(self, *keys):
        """Keys by their tmux names."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def enter(self, command):
        self.type(command + "\n")

    def mouse(self, text, *buttons):
        """Sends mouse events at once where the text last appears, in the X10 encoding that this TERM uses."""
        row, line = [(row, line) for row, line in enumerate(self.lines()) if text in line][-1]
        events = b"".join(b"\033[M" + bytes([32 + button, 33 + line.index(text), 33 + row]) for button in buttons)
        self.tmux("send-keys", "-H", *events.hex(" ").split())

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def lines(self):
        return self.text().splitlines()

    def history(self):
        """Everything printed outside the screen, with wrapped lines joined."""
        return self.text("-J", "-S", "-")

    def flag(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip() == "1"

    def wait(self, condition, what, read=None):
        """Polls the text until the condition gives something true for it, and returns that."""
        deadline = time.monotonic() + PATIENCE
        while not (result := condition(text := (read or self.text)())):
            assert time.monotonic() < deadline, f"gave up waiting for {what} in\n{text}"
            time.sleep(0.02)
        return result

    def wait_for(self, *parts):
        return self.wait(lambda text: all(part in text for part in parts) and text, parts)

    def wait_for_match(self, pattern):
        return self.wait(re.compile(pattern, re.MULTILINE).search, pattern)

    def wait_for_absence(self, part):
        self.wait(lambda text: part not in text, f"the end of {part!r}")

    def wait_for_shell(self):
        """Waits until the screen has closed and the prompt is back."""
        self.wait(lambda text: text.rstrip().endswith(PROMPT) and not self.flag("alternate_on"), "the prompt")

    def ask_shell(self, command):
        """The one line that a command prints."""
        answer = self.bench.directory / "answer"
        answer.unlink(missing_ok=True)
        self.enter(f"{command} >answer")
        return wait_until(lambda: answer.exists() and answer.read_text(), command).strip()


def start_subject(bench, *sleepers):
    (bench.directory / "running").touch()
    return bench.start("screen_subject", *sleepers)
