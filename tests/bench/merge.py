"""The time and memory that it takes to report on the snapshots of many ranks."""
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time

from watching import print_table, with_spread

RANK_COUNTS, ROUNDS = (250, 1000), 3
# A program with a few hundred functions and deep stacks, as a real rank has.
WORK = "import ast, time\nwhile time.process_time() < 3: ast.unparse(ast.parse(open(ast.__file__).read()))"


def write_ranks(pftop, directory, count):
    """One recorded run, as each rank of a job."""
    original = directory / "original.json"
    if not original.exists():
        subprocess.run([pftop, "-b", "--proginf", "no", "-o", original, "--", sys.executable, "-c", WORK], check=True)
    snapshot = json.loads(original.read_text())
    for thread in snapshot["threads"]:
        thread["rank"] = 0
    for number in range(count):
        snapshot["ranks"] = [{"universe": 0, "rank": number, "world_size": count, **snapshot["total"]}]
        (directory / f"rank-{number}.json").write_text(json.dumps(snapshot, separators=(",", ":")))
    return [directory / f"rank-{number}.json" for number in range(count)]


def seconds_and_mebibytes(command):
    """time(1) stands between, as a child's peak would begin at this script's size."""
    start = time.monotonic()
    result = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                            check=True)
    return time.monotonic() - start, int(result.stderr.split()[-1]) / 1024


def main():
    pftop = pathlib.Path(sys.argv[1]) / "pftop"
    rows = [["ranks", "files MiB", "seconds", "peak MiB"]]
    with tempfile.TemporaryDirectory() as name:
        for count in RANK_COUNTS:
            files = write_ranks(pftop, pathlib.Path(name), count)
            seconds, memory = zip(*(seconds_and_mebibytes([pftop, "report", *files]) for _ in range(ROUNDS)))
            rows.append([str(count), f"{sum(map(os.path.getsize, files)) / 2**20:.0f}", with_spread(seconds, 2),
                         with_spread(memory, 1)])
    print(f"merging with pftop report: median (least to most) of {ROUNDS} rounds")
    print_table(rows)


if __name__ == "__main__":
    main()
