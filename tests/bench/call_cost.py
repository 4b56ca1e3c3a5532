"""What an instrumented call costs under libftrace and under `uftrace record`, in turns.

Each figure is the calling thread's own CPU time, so uftrace's recorder, which writes 32 bytes a call, is not in it.
"""
import argparse
import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parents[2]
GOAL = 1 / 3


def build(program, *flags):
    subprocess.run([os.environ.get("CC", "cc"), "-O2", "-finstrument-functions", f"-I{ROOT}",
                    ROOT / "tests/bench/calls.c", *flags, "-o", program], check=True)
    return program


def counted_calls(directory):
    snapshot = json.loads((directory / "ftrace.out").read_text(encoding="utf-8"))
    return next(row["metrics"]["calls"]["value"] for row in snapshot["functions"] if row["name"] == "empty")


def measure(built, directory, calls, rounds):
    flags = subprocess.check_output(["pkg-config", "--libs", built / "ftrace.pc"], text=True).split()
    plain = build(directory / "plain")
    commands = {"empty hooks": [plain], "libftrace": [build(directory / "traced", *flags)],
                "uftrace record": ["uftrace", "record", "--no-libcall", "-d", "uftrace.data", plain]}
    costs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(float(subprocess.check_output([*command, str(calls)], cwd=directory)))
        shutil.rmtree(directory / "uftrace.data")
        if counted_calls(directory) != calls:
            sys.exit(f"libftrace counted {counted_calls(directory)} of {calls} calls")
    return costs


def spread(values, digits):
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=pathlib.Path, default=ROOT / "build")
    parser.add_argument("--calls", type=int, default=3_000_000)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    if not shutil.which("uftrace"):
        sys.exit("uftrace is not installed; run: sudo apt install uftrace")
    with tempfile.TemporaryDirectory(prefix="pftop-bench-") as directory:
        costs = measure(options.build, pathlib.Path(directory), options.calls, options.rounds)
    print(f"An instrumented call, entry and exit: median and range of {options.rounds} rounds of {options.calls}")
    for name, values in costs.items():
        print(f"  {name:20}{spread(values, 1)} ns")
    ratios = [ours / theirs for ours, theirs in zip(costs["libftrace"], costs["uftrace record"])]
    print(f"  {'libftrace / uftrace':20}{spread(ratios, 3)}; the goal is at most {GOAL:.3f}")


if __name__ == "__main__":
    main()
