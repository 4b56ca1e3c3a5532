"""A pftop for each rank, under mpirun: one report and one file, however the ranks end, and nothing left behind."""
import os
import shlex

import pytest

from harness import PATIENCE, Snapshot, wait_until
from mpi_jobs import FLAVOURS, HEADING, Mpi, files_in, ranks_of, skip_if_sanitized, traffic

pytestmark = pytest.mark.parallel

RANK = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"
# Each rank goes on only when both are being measured.
MEET = f"touch $MARKS/{RANK}; until [ -e $MARKS/0 -a -e $MARKS/1 ]; do sleep 0.02; done"


@pytest.fixture(params=FLAVOURS)
def mpi(request, bench):
    if request.param != "mpich":
        skip_if_sanitized(bench.programs)
    return job_of(bench, request.param)


@pytest.fixture
def mpich(bench):
    return job_of(bench, "mpich")


def job_of(bench, flavour):
    (bench.directory / "marks").mkdir()
    (bench.directory / "marks").chmod(0o777)
    bench.environment["MARKS"] = "marks"
    return Mpi(bench, flavour)


def saved(bench):
    return Snapshot(bench.directory / "run.json")


def warnings_of(snapshot):
    return [note["text"] for note in snapshot.data["notes"] if note["text"].startswith("Rank ")]


def jobs_directory(bench):
    return f".pftop-jobs-{os.geteuid() or bench.user}"


def until(condition):
    return f"until {condition}; do sleep 0.02; done"


def test_the_ranks_give_one_report_and_one_file(mpi, bench):
    result = mpi.run(*mpi.two_ranks, "pftop", "-o", "run.json", "--", mpi.program("mpi_crashes"), "never")
    assert result.stderr.count(HEADING) == 1 and "Over 2 ranks" in result.stderr and "warning" not in result.stderr
    assert {number: traffic(rank) for number, rank in ranks_of(saved(bench)).items()} == {0: (1, 4), 1: (1, 4)}
    assert files_in(bench) == ["marks", "run.json"]


def test_a_plain_program_with_no_file(mpi, bench):
    result = mpi.run(*mpi.two_ranks, "pftop", "--", "sh", "-c", MEET)
    assert result.stderr.count(HEADING) == 1 and "Over 2 ranks" in result.stderr
    assert files_in(bench) == ["marks"]


def test_ranks_that_the_launcher_kills_after_a_crash_keep_their_figures(mpi, bench):
    result = bench.run(*mpi.two_ranks, "pftop", "-o", "run.json", "--", mpi.program("mpi_crashes"))
    assert result.returncode
    wait_until(lambda: files_in(bench) == ["marks", "run.json"], "the merged file alone")
    assert {number: traffic(rank) for number, rank in ranks_of(saved(bench)).items()} == {0: (1, 4), 1: (1, 4)}
    assert warnings_of(saved(bench))


def test_a_report_that_nobody_reads_is_saved(mpich, bench):
    mpich.run(*mpich.two_ranks, "sh", "-c",
              f"pftop -- sh -c {shlex.quote(f'{MEET}; ' + until('[ -e marks/closed-$0 ]'))} {RANK} 2>&1 | "
              f"{{ exec <&-; touch marks/closed-{RANK}; }}")
    marks, name = files_in(bench)
    assert sorted(ranks_of(Snapshot(bench.directory / name))) == [0, 1]


def test_a_rank_that_cannot_start_is_named(mpich, bench):
    result = bench.run(*mpich.two_ranks, "sh", "-c",
                       f"if [ {RANK} = 0 ]; then pftop -o run.json -- sh -c '{MEET}'; else "
                       f"{until('[ -e marks/0 ]')}; pftop -o run.json -- ./missing; touch marks/1; fi")
    assert result.stderr.count(HEADING) == 1 and "command not found" in result.stderr
    assert list(ranks_of(saved(bench))) == [0] and warnings_of(saved(bench))[0].startswith("Rank 1 left no figures")
    assert files_in(bench) == ["marks", "run.json"]


def test_a_rank_that_comes_after_the_report_is_added_to_the_file(mpich, bench):
    mpich.run(*mpich.two_ranks, "sh", "-c",
              f"[ {RANK} = 0 ] || {until('[ -e marks/done ]')}; pftop -o run.json -- true; touch marks/done")
    assert sorted(ranks_of(saved(bench))) == [0, 1]
    assert files_in(bench) == ["marks", "run.json"]


def test_a_rank_that_comes_after_the_report_is_added_to_a_file_that_is_no_snapshot(mpich, bench):
    mpich.run(*mpich.two_ranks, "sh", "-c",
              f"[ {RANK} = 0 ] || {until('[ -e marks/done ]')}; pftop -o run.txt -- true; touch marks/done")
    assert "Over 2 ranks" in (bench.directory / "run.txt").read_text()
    assert files_in(bench) == ["marks", "run.txt"]


def test_commands_in_sequence_get_a_report_each(mpich, bench):
    """Rank 0 is in its second command while rank 1 is still in its first."""
    first = f"{MEET}; [ {RANK} = 0 ] || {until('[ -e second/0 ]')}"
    (bench.directory / "second").mkdir()
    (bench.directory / "second").chmod(0o777)
    result = mpich.run(*mpich.two_ranks, "sh", "-c",
                       f"pftop -- sh -c '{first}'; MARKS=second pftop -- bash -c '{MEET}'")
    reports = result.stderr.split(HEADING)[1:]
    assert [("Over 2 ranks" in report, "`bash -c" in report, "`sh -c" in report) for report in reports] == [
        (True, False, True), (True, True, False)]
    assert files_in(bench) == ["marks", "second"]


def test_two_jobs_in_one_directory_stay_apart(mpi, bench):
    wait = f"touch marks/$0-{RANK}; " + until("[ $(ls marks | wc -l) = 4 ]")
    jobs = []
    for shell in "sh", "bash":
        jobs.append(bench.start(*mpi.two_ranks, "pftop", "--", shell, "-c", wait))
        # Two of Open MPI's launchers that start at once can collide in making their own directory.
        wait_until((bench.directory / "marks" / f"{shell}-0").exists, "the job")
    for job, shell in zip(jobs, ["`sh -c", "`bash -c"]):
        report = job.communicate(timeout=PATIENCE)[1]
        assert report.count(HEADING) == 1 and "Over 2 ranks" in report and shell in report


def test_names_that_a_script_gives_each_rank_stay_apart(mpich, bench):
    result = mpich.run(*mpich.two_ranks, "sh", "-c", f"pftop -o r{RANK}.json -- {mpich.program('mpi_traffic')}")
    assert result.stderr.count(HEADING) == 1
    assert [list(ranks_of(Snapshot(bench.directory / f"r{rank}.json"))) for rank in (0, 1)] == [[0], [1]]
    assert files_in(bench) == ["marks", "r0.json", "r1.json"]


def test_an_mpi_program_leaves_no_figures_for_ranks_that_cannot_come(mpich, bench):
    mpich.run(*mpich.two_ranks, "sh", "-c", f"pftop -o r{RANK}.txt -- {mpich.program('mpi_traffic')}")
    assert files_in(bench) == ["marks", "r0.txt", "r1.txt"]


def test_the_next_job_clears_up_after_one_that_was_killed_and_keeps_its_figures(mpich, bench):
    for job, names in ("0badc0de.0", ["lock", "0", "1"]), ("0badf00d.0", ["lock", "0", "1", "1.json"]):
        path = f"{jobs_directory(bench)}/{job}"
        bench.run("sh", "-c", f"mkdir -p {path} && cd {path} && touch {' '.join(names)}")
    result = mpich.run(*mpich.two_ranks, "pftop", "--", "sh", "-c", MEET)
    marks, kept = files_in(bench)
    assert os.listdir(bench.directory / kept) == ["1.json"] and kept in result.stderr


def test_a_link_in_place_of_the_directory_is_not_followed(mpich, bench):
    (bench.directory / jobs_directory(bench)).symlink_to("marks")
    result = mpich.run(*mpich.two_ranks, "pftop", "--", "true")
    assert result.stderr.count(HEADING) == 2 and "Each task reports by itself" in result.stderr
    assert not os.listdir(bench.directory / "marks")


@pytest.mark.parametrize("options, advice", [([], "`./srun pftop -- true`"),
                                             (["--repeat", "2"], "`srun -n 4 pftop -- ./program`")])
def test_the_advised_command_has_no_option_that_a_rank_refuses(bench, options, advice):
    (bench.directory / "srun").symlink_to("/bin/true")
    assert advice in bench.run("pftop", *options, "--", "./srun", "true").stderr.splitlines()[0]
