"""What replay takes from a core and from a thread, once its burst is over."""
import pathlib
import subprocess
import time

from programs import ENVIRONMENT

SETTLING, SECONDS = 2.5, 5


def descendants(pid):
    children = subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE, text=True).stdout.split()
    return [found for child in children for found in [int(child), *descendants(child)]]


def cpu_seconds(pid):
    """Of a whole process, with its ended threads. The clock's number is the kernel's encoding."""
    return time.clock_gettime(~pid << 3 | 2)


def off_cpu_seconds(pid):
    """Neither running nor waiting to run, from some fixed moment."""
    run, wait, _ = pathlib.Path(f"/proc/{pid}/schedstat").read_text().split()
    return time.monotonic() - (int(run) + int(wait)) * 1e-9


def measure_cost(pftop, command):
    """The helper's CPU time and the thread's pauses, as percentages of the elapsed time."""
    options = {"env": ENVIRONMENT, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([str(word) for word in command], **options) as target:
        with subprocess.Popen([pftop, "-b", "--source", "replay", "-p", str(target.pid)], **options) as monitor:
            try:
                time.sleep(SETTLING)
                helpers = descendants(monitor.pid)
                before = sum(map(cpu_seconds, helpers)), off_cpu_seconds(target.pid)
                time.sleep(SECONDS)
                after = sum(map(cpu_seconds, helpers)), off_cpu_seconds(target.pid)
            finally:
                target.kill()
    return [100 * (end - start) / SECONDS for start, end in zip(before, after)]
