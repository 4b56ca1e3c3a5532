"""pftop's descriptors and memory while its target keeps making threads and processes."""
import argparse
import contextlib
import pathlib

from watching import Monitor, Target, print_table, with_spread

STRETCHES, READINGS_IN_STRETCH = 5, 12


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()
    minutes = options.minutes / STRETCHES
    rows = [["up to minute", "descriptors", "resident MiB", "own CPU %"]]
    with contextlib.closing(Target(options.build / "tests/bench/bench_target", "churn", 5)) as target, \
            contextlib.closing(Monitor([options.build / "pftop", "-p", str(target.pid)], b"")) as monitor:
        for stretch in range(1, STRETCHES + 1):
            descriptors, memory, before = [], [], monitor.cpu_seconds()
            for _ in range(READINGS_IN_STRETCH):
                monitor.watch(60 * minutes / READINGS_IN_STRETCH)
                descriptors.append(monitor.descriptors())
                memory.append(monitor.mebibytes("VmRSS"))
            rows.append([f"{stretch * minutes:g}", with_spread(descriptors, 0), with_spread(memory, 1),
                         f"{100 * (monitor.cpu_seconds() - before) / 60 / minutes:.2f}"])
    print(f"churn: median (least to most) of {READINGS_IN_STRETCH} readings in each stretch")
    print_table(rows)


if __name__ == "__main__":
    main()
