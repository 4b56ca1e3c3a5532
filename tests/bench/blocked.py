"""The share of a core that all of pftop takes to watch 1,000 blocked threads, beside perf top."""
import contextlib
import pathlib
import subprocess
import sys
import tempfile

from watching import Monitor

THREADS, SECONDS, GOAL_PERCENT = 1000, 10, 5


def percent_of_a_core(command, pid):
    """From its start, so with the first look at each thread."""
    with contextlib.closing(Monitor([*command, "-p", str(pid)], b"Waits")) as monitor:
        monitor.watch(SECONDS)
        return 100 * monitor.cpu_seconds() / SECONDS


def main():
    build = pathlib.Path(sys.argv[1])
    with tempfile.NamedTemporaryFile() as file, subprocess.Popen(
            [build / "tests/workloads/waits/stuck", file.name, str(THREADS)], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        own, peer = (percent_of_a_core(command, target.pid) for command in ([str(build / "pftop")], ["perf", "top"]))
    print(f"{THREADS} blocked threads: pftop takes {own:.1f}% of a core (goal: {GOAL_PERCENT}%), and perf top, "
          f"which shows no waits, {peer:.1f}%: a ratio of {own / peer:.2f}")
    return own > GOAL_PERCENT


if __name__ == "__main__":
    sys.exit(main())
