"""Prints replay's figures beside the true ones, and fails if a target is missed. Usage: accuracy.py BUILD [CASE...]"""
import dataclasses
import functools
import json
import pathlib
import resource
import subprocess
import sys

from cost import measure_cost
from programs import ENVIRONMENT, count_instructions, general_programs

SECONDS = 5
BUILD = pathlib.Path(sys.argv[1])
DIRECTORY = BUILD / "tests/accuracy"
KERNELS = BUILD / "tests/workloads/replay/kernels"
IN_L1, IN_DRAM = 1000, 16_000_000


@dataclasses.dataclass
class Figure:
    name: str
    estimate: dict
    truth: float
    target: float
    unit: str = "%"  # of the truth; or "points", for a figure that is itself a percentage

    def scaled(self, difference):
        return 100 * difference / self.truth if self.unit == "%" else difference

    @property
    def known(self):
        return self.estimate.get("value") is not None

    @property
    def error(self):
        return self.scaled(self.estimate["value"] - self.truth)

    @property
    def interval(self):
        return self.scaled(self.estimate.get("error", 0))

    @property
    def on_target(self):
        return self.known and abs(self.error) <= self.target

    @property
    def in_interval(self):
        return self.known and abs(self.error) <= self.interval


class Run:
    """A command under pftop, at its default settings."""

    def __init__(self, command, prints_counts=True):
        path = DIRECTORY / "run.json"
        output = subprocess.run([str(word) for word in [BUILD / "pftop", "-b", "--source", "replay", "-o", path, "--",
                                                        *command]], env=ENVIRONMENT, check=True, text=True,
                                stdout=subprocess.PIPE if prints_counts else subprocess.DEVNULL,
                                stderr=subprocess.DEVNULL).stdout
        self.counts = json.loads(output) if prints_counts else None
        self.snapshot = json.loads(path.read_text())

    def metric(self, key, function=None):
        rows = [row for row in self.snapshot["functions"] if row["name"] == function]
        return (rows[0] if function else self.snapshot["total"])["metrics"].get(key, {})


def numerical(*command, target=5):
    """Valgrind is slow, so it counts two short runs, and the line through them gives the long one."""
    run = Run([*command, SECONDS])
    repetitions = run.counts["repetitions"]
    few = 10 ** (len(str(repetitions // 100)) - 1)
    short, longer = (count_instructions([*command, 0, count], DIRECTORY) for count in (few, 2 * few))
    instructions = short + (longer - short) * (repetitions - few) / few
    return run, [Figure("FLOPs", run.metric("flop_count"), run.counts["flops"], target),
                 Figure("instructions", run.metric("instructions"), instructions, target)]


def general(make_command):
    command = make_command()
    run = Run(command, prints_counts=False)
    return run, [Figure("instructions", run.metric("instructions"), count_instructions(command, DIRECTORY), 10)]


def alternating():
    size = 4000
    run = Run([KERNELS, "alternate", size, SECONDS])
    calls = run.counts["repetitions"]
    return run, [Figure("vector FLOPs", run.metric("flop_count", "triad_loop"), 2 * size * calls, 7),
                 Figure("vector calls", run.metric("calls", "triad_loop"), calls, 7),
                 Figure("scalar FLOPs", run.metric("flop_count", "scalar_loop"), 3 * size / 10 * calls, 7),
                 Figure("scalar calls", run.metric("calls", "scalar_loop"), calls, 7),
                 Figure("scalar VEC%", run.metric("vector_op_ratio", "scalar_loop"), 0, 1, "points")]


def user_time(kernel, size, *arguments):
    """Without pftop. Also returns the repetitions."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    output = subprocess.check_output([str(word) for word in [KERNELS, kernel, size, *arguments]])
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before, json.loads(output)["repetitions"]


def seconds_per_element(kernel, size):
    """A repetition of the chase has the same length at any size."""
    seconds, repetitions = user_time(kernel, size, 1)
    return (seconds - user_time(kernel, size, 0, 0)[0]) / repetitions / (1 if kernel == "chase" else size)


def true_miss_share(kernel, size, size_in_l1):
    return 0 if size == size_in_l1 else 1 - seconds_per_element(kernel, size_in_l1) / seconds_per_element(kernel, size)


def misses(kernel, function, size, size_in_l1):
    """The machine's speed drifts, so the truth is measured on both sides of the run."""
    before = true_miss_share(kernel, size, size_in_l1)
    run = Run([KERNELS, kernel, size, SECONDS])
    truth = (before + true_miss_share(kernel, size, size_in_l1)) / 2
    return run, [Figure("miss share", run.metric("miss_percent", function), 100 * max(truth, 0), 15, "points")]


def cases():
    case = functools.partial
    in_l2 = int(subprocess.check_output(["getconf", "LEVEL2_CACHE_SIZE"])) // 2 // 24
    return {"triad in L1": case(numerical, KERNELS, "triad", IN_L1),
            "triad in DRAM": case(numerical, KERNELS, "triad", IN_DRAM),
            "stencil": case(numerical, KERNELS, "stencil", 600),
            "FFT": case(numerical, KERNELS, "fft", 1 << 14),
            "sparse product": case(numerical, KERNELS, "sparse", 300_000),
            "n-body with a cutoff": case(numerical, KERNELS, "nbody", 3000),
            "OpenBLAS dgemm": case(numerical, BUILD / "tests/workloads/dgemm", 600),
            "OpenMP Jacobi": case(numerical, DIRECTORY / "openmp"),
            "Fortran elimination": case(numerical, DIRECTORY / "elimination"),
            "a system call every 1.6 MFLOP": case(numerical, KERNELS, "calling", 8000, target=10),
            "a system call every 0.2 MFLOP": case(numerical, KERNELS, "calling", IN_L1, target=30),
            "signals blocked": case(numerical, KERNELS, "blocking-threaded", IN_L1),
            **{name: case(general, command) for name, command in general_programs(DIRECTORY).items()},
            "alternating functions": alternating,
            "stream in L1": case(misses, "triad", "triad_loop", IN_L1, IN_L1),
            "stream in L2": case(misses, "triad", "triad_loop", in_l2, IN_L1),
            "stream in DRAM": case(misses, "triad", "triad_loop", IN_DRAM, IN_L1),
            "chase in L1": case(misses, "chase", "chase", 1 << 10, 1 << 10),
            "chase in DRAM": case(misses, "chase", "chase", 1 << 25, 1 << 10),
            "divide in DRAM": case(misses, "divide", "divide_loop", IN_DRAM, IN_L1)}


def print_row(name, run, figure):
    unit = "%" if figure.unit == "%" else " points"
    result = f"{figure.error:+.1f}{unit} | ±{figure.interval:.1f}" if figure.known else "n/a | "
    covered = run.metric("replayed_percent").get("value") or 0
    print(f"| {name} | {figure.name} | {figure.truth:.3g} | {result} | {figure.target:g}"
          f"{'' if figure.on_target else ' missed'} | {covered:.0f}% |", flush=True)


def print_costs():
    programs = general_programs(DIRECTORY)
    print("\n| Work | Helper, % of a core | Pauses, % of the thread's time |\n|---|---|---|")
    for name, command in {"OpenBLAS dgemm": [BUILD / "tests/workloads/dgemm", 600, 60],
                          "xz": [*programs["xz"]()[:-1], programs["gzip"]()[-1]]}.items():
        helper, pauses = measure_cost(BUILD / "pftop", command)
        print(f"| {name} | {helper:.1f} | {pauses:.2f} |")


def is_wanted(name):
    return len(sys.argv) == 2 or any(word in name for word in sys.argv[2:])


def main():
    figures = []
    print("| Work | Figure | Truth | Error | Stated interval | Target | Time covered |\n|---|---|---|---|---|---|---|")
    for name, case in cases().items():
        if is_wanted(name):
            run, found = case()
            for figure in found:
                print_row(name, run, figure)
            figures += found
    on_target, held = sum(figure.on_target for figure in figures), sum(figure.in_interval for figure in figures)
    print(f"\n{on_target} of {len(figures)} figures are on target, and {held} of the stated intervals hold the truth.")
    if is_wanted("cost"):
        print_costs()
    return 0 if on_target == len(figures) and held >= 0.9 * len(figures) else 1


sys.exit(main())
