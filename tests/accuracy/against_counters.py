"""Prints replay's rates beside those of the hardware counters, where there are any. Usage: against_counters.py BUILD"""
import json
import pathlib
import subprocess
import sys

BUILD = pathlib.Path(sys.argv[1])
KERNELS = BUILD / "tests/workloads/replay/kernels"
SECONDS = 5
WORK = {"triad in L1": [KERNELS, "triad", 1000], "triad in DRAM": [KERNELS, "triad", 16_000_000],
        "FFT": [KERNELS, "fft", 1 << 14], "OpenBLAS dgemm": [BUILD / "tests/workloads/dgemm", 600]}
# Rates, since two runs of the same length do different amounts of work.
RATES = ["cpi", "clock_ghz", "mflops", "miss_percent"]


def measure(source, command):
    path = BUILD / "tests/accuracy/run.json"
    subprocess.run([str(word) for word in [BUILD / "pftop", "-b", "--source", source, "-o", path, "--", *command]],
                   check=True, capture_output=True)
    return json.loads(path.read_text())["total"]["metrics"]


def text_of(metric):
    return "n/a" if metric["value"] is None else f"{metric['value']:.4g} ±{metric.get('error', 0):.2g}"


def main():
    if measure("counters", [KERNELS, "triad", 1000, 0.2])["cycles"]["value"] is None:
        print("This machine has no hardware counters to check replay against.\n")
        return
    print("| Work | Figure | Counters | Replay |\n|---|---|---|---|")
    for name, command in WORK.items():
        counted, replayed = (measure(source, [*command, SECONDS]) for source in ("counters", "replay"))
        for key in RATES:
            print(f"| {name} | {key} | {text_of(counted[key])} | {text_of(replayed[key])} |", flush=True)
    print()


main()
