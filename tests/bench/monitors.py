"""pftop beside perf top and htop: each in a terminal, on the same process, taking turns."""
import argparse
import contextlib
import json
import pathlib
import resource
import time

from watching import Monitor, Target, print_table, with_spread

SETTLING_SECONDS, STEADY_SECONDS, FIRST_SCREEN_PATIENCE = 4, 5, 20
CASES = {
    "4-threads": ("bench_target", "asleep", 4),
    "1000-threads": ("bench_target", "asleep", 1000),
    "1000-waking": ("bench_target", "waking", 1000),
    "10000-threads": ("bench_target", "asleep", 10000),
    "10000-symbols": ("bench_target_10000", "asleep", 4),
    "100000-symbols": ("bench_target_100000", "asleep", 4),
}
FIGURES = {"slowdown %": 2, "without waits %": 2, "own CPU %": 2, "start CPU s": 2, "peak MiB": 1,
           "first screen s": 2}
YARDSTICK = "perf top"


def monitors(build):
    pftop = str(build / "pftop")
    return {"pftop": [pftop], "pftop --no-replay": [pftop, "--no-replay"], YARDSTICK: ["perf", "top"], "htop": ["htop"]}


def losses(target, wait):
    """Other programs on the machine add mostly to the waits, so the second figure is the steadier."""
    before = target.clocks()
    wait(STEADY_SECONDS)
    elapsed, lost, waited = (end - start for start, end in zip(before, target.clocks()))
    return {"slowdown %": 100 * lost / elapsed, "without waits %": 100 * (lost - waited) / (elapsed - waited)}


def measure(command, target):
    with contextlib.closing(Monitor([*command, "-p", str(target.pid)], b"hot_function")) as monitor:
        monitor.watch(SETTLING_SECONDS)
        while command != ["htop"] and not monitor.first_screen and \
                time.monotonic() < monitor.start + FIRST_SCREEN_PATIENCE:
            monitor.watch(1)
        start_cpu = monitor.cpu_seconds()
        lost = losses(target, monitor.watch)
        return {**lost, "own CPU %": 100 * (monitor.cpu_seconds() - start_cpu) / STEADY_SECONDS,
                "start CPU s": start_cpu, "peak MiB": monitor.mebibytes("VmHWM"),
                "first screen s": monitor.first_screen}


def run_round(build, case, number):
    """Each round begins with another monitor. What the target loses with none is taken off their slowdowns."""
    program, *arguments = CASES[case]
    turns = list(monitors(build).items())
    results = {}
    with contextlib.closing(Target(build / "tests/bench" / program, *arguments)) as target:
        alone = losses(target, time.sleep)
        for name, command in turns[number % len(turns):] + turns[:number % len(turns)]:
            try:
                results[name] = measure(command, target)
                results[name].update({figure: results[name][figure] - alone[figure] for figure in alone})
            except ChildProcessError as failure:
                print(f"{name} ended early on {case}: {str(failure)[-300:]!r}")
    return {"alone": alone, "monitors": results}


def report(case, rounds, names):
    def figures(name, figure):
        return [one["monitors"].get(name, {}).get(figure) for one in rounds]

    def cell(name, figure):
        return with_spread([value for value in figures(name, figure) if value is not None], FIGURES[figure])

    def ratio(name, figure):
        pairs = zip(figures(name, figure), figures(YARDSTICK, figure))
        return with_spread([own / other for own, other in pairs if own is not None and other], 2)

    print(f"{case}: median (least to most) of {len(rounds)} rounds; "
          f"alone, the target loses {with_spread([one['alone']['slowdown %'] for one in rounds], 2)}%")
    print_table([["", *FIGURES], *([name, *(cell(name, figure) for figure in FIGURES)] for name in names),
                 *([f"{name} / {YARDSTICK}", *(ratio(name, figure) for figure in FIGURES)] for name in names[:2])])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("--case", action="append", choices=CASES, help="only this one; may be repeated")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=pathlib.Path, help="add the rounds to those in this file, and report on all")
    options = parser.parse_args()
    # perf top does not raise its own limit far enough for 10,000 threads.
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    kept = json.loads(options.keep.read_text()) if options.keep and options.keep.exists() else {}
    for case in options.case or CASES:
        rounds = kept.setdefault(case, [])
        for _ in range(options.rounds):
            rounds.append(run_round(options.build, case, len(rounds)))
        if options.keep:
            options.keep.write_text(json.dumps(kept))
        if rounds:
            report(case, rounds, list(monitors(options.build)))


if __name__ == "__main__":
    main()
