"""Open MPI 5 and MPICH from conda-forge, with the adapters that were built from Debian's older ones."""
import pathlib

import pytest

from conda_mpi import build_with, conda_mpi
from harness import PATIENCE, Snapshot, estimate, statistical, wait_until
from mpi_jobs import FLAVOURS, HEADING, ranks_of, skip_if_sanitized, traffic_by_caller


@pytest.fixture(params=FLAVOURS)
def prefix(request, bench):
    skip_if_sanitized(bench.programs)
    with conda_mpi(bench, request.param) as prefix:
        build_with(prefix, "mpi_waits")
        yield prefix


def test_threads_of_a_session_may_call_at_once_though_the_world_has_one_thread(bench):
    """MPICH gives a later session no more than the world's thread level."""
    skip_if_sanitized(bench.programs)
    rounds = 5000
    with conda_mpi(bench, "openmpi") as prefix:
        program = build_with(prefix, "mpi_polls", f"-DROUNDS={rounds}", "-DVAIN_POLLS=1")
        snapshot = bench.measure("--", prefix / "bin/mpirun", "-np", 1, program, "session")
    callers, rounds_in_all = traffic_by_caller(snapshot), 3 * 5 * rounds
    assert callers["post"] == callers["deliver"] == (rounds_in_all * 3, rounds_in_all * (1 + 2 + 3))


def cpu_seconds(pid):
    return int(pathlib.Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


@statistical
def test_waiting_is_mpi_time_and_spinning_whatever_its_functions_are_called(prefix, bench, perf_events):
    held = bench.directory / "held"
    held.touch()
    bench.cleanups.append(lambda: held.unlink(missing_ok=True))
    job = bench.start(prefix / "bin/mpirun", "-np", 2, "pftop", "-o", "run.json", "--", prefix / "mpi_waits", "held")
    pids = [int(job.stdout.readline().split()[1]) for _ in range(2)]
    (waiter,) = [pid for pid in pids if b"RANK=1" not in pathlib.Path(f"/proc/{pid}/environ").read_bytes()]
    before = cpu_seconds(waiter)
    wait_until(lambda: cpu_seconds(waiter) > before + 1.5, "rank 0 to wait")
    held.unlink()
    report = job.communicate(timeout=PATIENCE)[1]
    assert job.returncode == 0 and report.count(HEADING) == 1, report
    snapshot = Snapshot(bench.directory / "run.json")
    assert traffic_by_caller(snapshot) == {"at_allreduce": (2, 8), "at_barrier": (2, 0), "at_receive": (2, 8),
                                           "at_finalize": (0, 0)}
    assert snapshot.function("at_barrier")["mpi_idle_time"] > 1.4
    with estimate():
        assert ranks_of(snapshot)[0]["spin_percent"] > 60
