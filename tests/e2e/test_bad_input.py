"""Bad input gets one line with the cause and the remedy, the right exit status, and loses nothing."""
import gzip
import os
import pathlib

import pytest

pytestmark = [pytest.mark.quick, pytest.mark.parallel]

SOUND = (pathlib.Path(__file__).parents[1] / "data/version-1.json").read_bytes()


def assert_refused(result, status, cause):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    line, = result.stderr.splitlines()
    assert line.startswith("pftop: ") and cause in line and "; " in line and line.isprintable()


@pytest.mark.parametrize("arguments, cause", [
    ([], "nothing to watch"),
    (["reprot", "run.json"], "did you mean 'pftop report'?"),
    (["doctr"], "did you mean 'pftop doctor'?"),
    (["--frobnicate"], "unknown option --frobnicate"),
    (["-p", "two\nlines\033[2J"], "not a process id"),
    (["-m", "a\nb\033[2J", "-p", "1"], "op, mem or pipeline"),
    (["-d", "nan", "--", "echo", "ran"], "not a plain number"),
    (["--config", "missing.conf", "--", "echo", "ran"], "missing.conf: No such file"),
    (["--config", "x" * 3000, "--", "echo", "ran"], "too long"),
    (["--" + "x" * 3000], "unknown option"),
    (["report"], "no snapshot"),
])
def test_usage_errors(bench, arguments, cause):
    assert_refused(bench.run("pftop", *arguments), 2, cause)
    assert os.listdir(bench.directory) == []


@pytest.mark.parametrize("content, cause", [
    (b"mode = mem\r\ndelay = 0,5\r\n", "pftop.conf:2: 'delay': '0,5' has a comma"),
    ("mode = mem\n".encode("utf-16"), "pftop.conf:1: the file is UTF-16"),
    (b"# comment\n" * 10000, "over 64 KiB"),
], ids=["comma", "utf-16", "huge"])
def test_a_bad_configuration_file(bench, content, cause):
    path = bench.directory / ".config/pftop/pftop.conf"
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    assert_refused(bench.run("pftop", "--", "echo", "ran"), 2, cause)
    assert bench.run("pftop", "--help").returncode == 0


def test_a_pid_that_has_gone(bench):
    process = bench.start("true")
    process.wait()
    assert_refused(bench.run("pftop", "-p", process.pid), 125, str(process.pid))


def changed(old, new):
    assert old in SOUND
    return SOUND.replace(old, new)


def test_a_snapshots_keys_and_keywords_may_have_any_letter_case(bench):
    edited = SOUND
    for word in (b"format", b"pftop", b"functions", b"covered", b"instructions", b"estimated", b"exited"):
        edited = edited.replace(b'"%s"' % word, b'"%s"' % word.upper())
    (bench.directory / "sound.json").write_bytes(SOUND)
    (bench.directory / "edited.json").write_bytes(edited.replace(b'"os"', b'" Os "'))
    sound, result = (bench.run("pftop", "report", "--format", "json", name) for name in ("sound.json", "edited.json"))
    assert (result.returncode, result.stdout) == (0, sound.stdout)


BAD_SNAPSHOTS = {
    "is empty": b"",
    "is cut off": SOUND[:len(SOUND) // 2],
    "is not a pftop snapshot": b"\x7fELF\x02\x01\x01\0\0",
    "is JSON, but not": b'{"name": "something else"}',
    "JSON, but not a pftop": b"[1, 2]",
    "is UTF-16": SOUND.decode().encode("utf-16"),
    "is compressed": gzip.compress(SOUND),
    "one snapshot to a file": SOUND + SOUND,
    "version 2 snapshot": changed(b'"version": 1', b'"version": 2'),
    "no valid version": changed(b'"version": 1', b'"version": "1"'),
    ".total is missing": b'{"format": "pftop", "version": 1}',
    ".threads[1].tid should be a whole number": changed(b'"tid":4122', b'"tid":"4122"'),
    ".total.amounts.samples.sum should be a number": changed(b'"sum":1996', b'"sum":1e300'),
    "should be a position in .functions": changed(b'"function":1', b'"function":2'),
    "NaN": changed(b'"sum":1996', b'"sum":NaN'),
    "overflow": changed(b'"sum":1996', b'"sum":1e999'),
    "zero byte": SOUND + bytes(100),
    "bad.json:12:": changed(b'"tid":4122', b'"tid":4122 oops'),
    "bad.json:70012:": b"\n" * 70000 + changed(b'"tid":4122', b'"tid":4122 oops'),
    "near 'oops'": changed(b'"tid":4122', b'"tid":4122 oops'),
    "UTF8": changed(b"triad", b"tri\xe4d"),
    ".threads[1].tid should be given only once": changed(b'"tid":4122', b'"tid":4122,"TID":1'),
    ".samples should be given only once": changed(b'"samples":{', b'"samples":{"sum":1,"source":"os"},"samples":{'),
    ".functions should be given only once": changed(b'"functions": [', b'"functions": [], "functions": ['),
    ".threads[0].cells should be a list": changed(b'"cells":[', b'"cells":{},"x":['),
    ".threads[0].rank should be a position in .ranks": changed(b'"tid":4121', b'"tid":4121,"rank":0'),
    ".threads[0] should be an object": changed(b'"threads": [', b'"threads": [[{"cells": [1]}],'),
    "version 3 snapshot": b'{"threads": [{"pid": "as it may be then"}], "format": "pftop", "version": 3}',
    "is cut off after": changed(b'"tid":4122', b'"tid":"4122"')[:-9],
    "depth": b'{"a":' + b"[" * 100000,
}


@pytest.mark.parametrize("cause", BAD_SNAPSHOTS)
def test_a_bad_snapshot_among_sound_ones(bench, cause):
    (bench.directory / "good.json").write_bytes(SOUND)
    (bench.directory / "bad.json").write_bytes(BAD_SNAPSHOTS[cause])
    result = bench.run("pftop", "report", "good.json", "bad.json")
    assert_refused(result, 125, cause)
    assert "bad.json" in result.stderr


@pytest.mark.parametrize("script, cause", [
    ("pftop report missing.json", "No such file"),
    ("pftop report .", "Is a directory"),
    ("pftop report /dev/zero", "not a pftop snapshot"),
    ("truncate -s 1G huge; pftop report huge", "not a pftop snapshot"),
    ("(echo [; yes 1,) 2> /dev/null | pftop report -", "not a pftop snapshot"),
    (r"""(printf '{"a": "'; tr '\0' a < /dev/zero) 2> /dev/null | pftop report -""", "limit of 64 MiB"),
    ("""(echo {; yes '"a": 1,') 2> /dev/null | pftop report -""", "limit of 64 MiB"),
    ("pftop report good.json > /dev/full", "No space left"),
    ("pftop report --format json good.json > /dev/full", "No space left"),
    ("pftop -o nowhere/run.json -- echo ran", "create its directory"),
    ("pftop -o . -- echo ran", "Is a directory"),
    ("mkdir -m 555 shut; pftop -o shut/run.json -- echo ran", "Permission denied"),
    ("touch kept; chmod 444 kept; pftop -o kept -- echo ran", "Permission denied"),
    ("ln -s loop loop; pftop -o loop -- echo ran", "symbolic links"),
    ("pftop -o /dev/stdin -- echo ran < good.json", "Bad file descriptor"),
])
def test_files_that_cannot_be_read_or_written(bench, script, cause):
    (bench.directory / "good.json").write_bytes(SOUND)
    assert_refused(bench.run("sh", "-c", script), 125, cause)


def assert_failed_after_the_report(result, cause):
    assert "Program  Information" in result.stderr
    assert result.returncode == 125 and cause in result.stderr.splitlines()[-1]


def test_a_write_that_fails_halfway_keeps_the_old_file(bench):
    result = bench.run("sh", "-c", "echo old > run.json; ulimit -f 1; pftop -o run.json -- true")
    assert_failed_after_the_report(result, "File too large")
    assert {path.name: path.read_text() for path in bench.directory.iterdir()} == {"run.json": "old\n"}


def test_a_full_disk_keeps_the_old_file(bench):
    def on_a_small_disk(script):
        return bench.run("unshare", "-Urm", "sh", "-c", f"mkdir -p d && mount -t tmpfs -o size=64k none d && {script}")

    if on_a_small_disk("true").returncode:
        pytest.skip("an ordinary user cannot mount a private tmpfs here")
    fill = "cat /dev/zero > d/filler 2> /dev/null"
    assert_refused(on_a_small_disk(f"{fill}; pftop -o d/run.json -- echo ran"), 125, "No space left")
    result = on_a_small_disk(f"echo old > d/run.json; pftop -o d/run.json -- sh -c '{fill}'; status=$?;"
                             "ls -A d; cat d/run.json; exit $status")
    assert_failed_after_the_report(result, "No space left")
    assert result.stdout.split() == ["filler", "run.json", "old"]
