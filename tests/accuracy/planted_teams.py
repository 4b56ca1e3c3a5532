"""OpenMP: whether planted serial code and imbalance are found, and whether their gains match what the fixes save."""
import json
import pathlib
import re
import statistics

from running import Job
from tables import print_head, print_row, verdict

SOURCE = pathlib.Path(__file__).parents[1] / "workloads/openmp/teams.c"
LINES = {mark: f"teams.c:{number}" for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
         for mark in re.findall(r"/\* line: (\w+) \*/", line)}
FAULTS = {"serial": ("serial", "serial"), "uneven": ("imbalance", "uneven"), "moving": ("imbalance", "uneven")}
SECONDS, STEP_MICROSECONDS = 2, 20000
WORST_GAIN_RATIO, WORST_TIME_ERROR = 2, 15


def cases(runner):
    programs = {"GCC": runner.build / "tests/workloads/openmp/teams",
                "LLVM": runner.build / "tests/accuracy/teams-clang"}
    return {f"team: {fault}, {runtime}, {policy}": (fault, program, policy)
            for fault in FAULTS for runtime, program in programs.items() for policy in ("active", "passive")}


def measure(runner, name, case, program, policy):
    run = runner.measure(name, Job(["./teams", case, SECONDS, STEP_MICROSECONDS], {"teams": program},
                                   {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": policy}))
    return run, json.loads(run.output)


def compare(runner, name, fault, program, policy):
    """The error of the fault's time in percent, its gain over the true one, and the false alarms of both runs."""
    cause, mark = FAULTS[fault]
    run, truth = measure(runner, name, fault, program, policy)
    twin, fixed = measure(runner, f"{name}, fixed", f"{fault}+fixed", program, policy)
    saved = truth["elapsed"] - truth["steps"] * fixed["elapsed"] / fixed["steps"]
    found = [advice for advice in run.snapshot["advice"]
             if (advice.get("cause"), advice.get("line")) == (cause, LINES[mark])]
    alarms = [advice for advice in run.snapshot["advice"] + twin.snapshot["advice"]
              if advice.get("cause") in ("serial", "imbalance", "lock_contention") and advice not in found]
    return (100 * (run.metric(f"{cause}_time")["value"] / truth[cause] - 1),
            found[0]["gain"]["value"] / saved if found else 0, len(alarms))


def judge(runner, chosen, runs):
    print_head("OpenMP", "Case", "Error of its time", "Target", "Gain / true gain", "Target", "False alarms")
    met = []
    for name, case in chosen.items():
        error, ratio, alarms = map(statistics.median, zip(*(compare(runner, name, *case) for _ in range(runs))))
        met += [abs(error) <= WORST_TIME_ERROR, 1 / WORST_GAIN_RATIO <= ratio <= WORST_GAIN_RATIO, not alarms]
        print_row(name, f"{error:+.0f}%", verdict(f"±{WORST_TIME_ERROR}%", met[-3]), f"{ratio:.2f}",
                  verdict(f"within {WORST_GAIN_RATIO}×", met[-2]), verdict(f"{alarms:.0f}", met[-1]))
    return all(met)
