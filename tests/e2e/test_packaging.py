"""Installing, the Debian package, the man pages and completion."""
import os
import pathlib
import re
import shutil
import subprocess

import pytest

from harness import NOBODY, Snapshot
from terminal import Terminal

CHECKOUT = pathlib.Path(__file__).parents[2]
PACKAGING = CHECKOUT / "packaging"
BUILD = pathlib.Path(os.environ.get("PFTOP_BUILD", CHECKOUT / "build"))


def output_of(*command, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make(*words):
    if "libasan" in output_of("ldd", BUILD / "pftop"):
        pytest.skip("a sanitized build is not for installing")
    output_of("make", "-C", CHECKOUT, f"BUILD={os.path.relpath(BUILD, CHECKOUT)}", *words,
              env={"PATH": os.environ["PATH"]}, umask=0o077)


def manual(name):
    """As text, with each paragraph on one line. Any warning of the formatter's fails."""
    result = subprocess.run(["groff", "-ww", "-man", "-Tascii", "-P-cbou", "-rLL=1000n", PACKAGING / name],
                            capture_output=True, text=True, check=True)
    assert not result.stderr
    return result.stdout


def files_under(directory):
    return [path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir()]


def use_without_the_checkout(bench, prefix):
    """Measures the example of the man page, both under pftop and by itself."""
    if os.geteuid() or subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("hiding the checkout needs root and a mount namespace")
    example = re.search(r"EXAMPLES\n(.*\n +}\n)", manual("ftrace_region_begin.3"), re.DOTALL)[1]
    (bench.directory / "sum.c").write_text(example)
    script = """cc -O2 -finstrument-functions sum.c $(pkg-config --define-variable=libdir=$0/lib \
                    --define-variable=includedir=$0/include --cflags --libs ftrace) -Wl,-rpath,$0/lib -o sum
                pftop -b -o run.json -- ./sum
                ./sum
                pftop ftrace
                pftop doctor"""
    result = bench.run("unshare", "-m", "sh", "-ec", 'mount -t tmpfs none "$0"; exec "$@"', CHECKOUT,
                       "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
                       "sh", "-ec", script, prefix, user=0,
                       env={"PATH": f"{prefix}/bin:/usr/bin:/bin", "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"})
    assert result.returncode == 0, result.stderr
    run = Snapshot(bench.directory / "run.json")
    assert run.function("main")["calls"] == 1
    assert [region["name"] for region in run.data["regions"]] == ["loop#1"]
    assert re.search(r"^ +1 .* loop#1$", result.stdout, re.MULTILINE)
    assert "libftrace-mpi.so is not" not in result.stdout
    if os.uname().machine == "x86_64":
        timed = bench.run("forbid", "perf_event_open", 13, prefix / "bin/pftop", "--", "cat", "/proc/self/maps")
        assert f"{prefix}/lib/pftop-timer/libpftop-timer.so" in timed.stdout and "ld.so:" not in timed.stderr


def test_install_and_uninstall(bench, perf_events):
    prefix = bench.directory / "prefix"
    make("install", f"PREFIX={prefix}")
    assert all(path.stat().st_mode & 0o004 for path in prefix.rglob("*")), "readable by all, whatever the umask"
    assert f"-L{prefix}/lib " in output_of("pkg-config", "--libs", prefix / "lib/pkgconfig/ftrace.pc")
    use_without_the_checkout(bench, prefix)
    (prefix / "bin" / "another").touch()
    make("uninstall", f"PREFIX={prefix}")
    assert files_under(prefix) == [prefix / "bin" / "another"]


@pytest.mark.quick
def test_destdir_with_a_space(bench):
    stage = bench.directory / "a stage"
    make("install", f"DESTDIR={stage}")
    assert os.access(stage / "usr/local/bin/pftop", os.X_OK)
    assert str(stage) not in (stage / "usr/local/lib/pkgconfig/ftrace.pc").read_text()
    make("uninstall", f"DESTDIR={stage}")
    assert not files_under(stage)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    if not shutil.which("dpkg-deb"):
        pytest.skip("this is not Debian")
    directory = tmp_path_factory.mktemp("deb")
    make("deb", f"DEB_DIRECTORY={directory}")
    version = output_of(BUILD / "pftop", "--version").split()[1]
    return directory / f"pftop_{version}_{output_of('dpkg', '--print-architecture').strip()}.deb"


def test_the_package(bench, package, perf_events):
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libc6", "libncursesw6", "libproc2", "libpfm4", "libdw1", "libjansson4"))
    assert "mpi" not in depends
    assert ("mpi" in output_of("dpkg-deb", "--field", package, "Recommends")) == (BUILD / "pftop-mpi").exists()
    output_of("dpkg-deb", "--extract", package, bench.directory / "root")
    assert (bench.directory / "root/usr/share/man/man3/ftrace_region_end.3.gz").is_file()
    use_without_the_checkout(bench, bench.directory / "root/usr")


def test_lintian_has_no_complaint(package):
    if not shutil.which("lintian"):
        pytest.skip("lintian is not installed")
    output_of("lintian", "--fail-on", "error,warning", package)


@pytest.fixture
def usage(bench):
    """With each list of choices on one line."""
    text = re.sub(r"\n {26}(?=[^ (])", " ", bench.run("pftop", "--help").stdout)
    assert listed_flags(text) and commands_in(text) and keywords_in(text)
    return text


def flags_in(text):
    return set(re.findall(r"(?<![\w-])(?:--[a-z][a-z-]+|-[a-zA-Z]\b)", text))


def listed_flags(text):
    return flags_in(" ".join(re.findall(r"^ +((?:-\w, )?--[\w-]+)", text, re.MULTILINE)))


def commands_in(usage):
    return set(re.findall(r"^ +pftop ([a-z]+)", usage, re.MULTILINE))


def keywords_in(usage):
    """For each flag that takes one of several words, those words."""
    found = re.findall(r"(--[\w-]+) [A-Z]+ .*\n +\(([a-z, ]+); default", usage)
    return {flag: set(re.split(", | or ", words)) for flag, words in found}


def test_the_man_page_is_in_step_with_help(usage):
    page = manual("pftop.1")
    assert listed_flags(page.partition("\nOPTIONS")[2]) == listed_flags(usage)
    assert commands_in(page.partition("\nDESCRIPTION")[0]) == commands_in(usage)
    for pattern in (r"\([^()]*; default [^()]*\)", r"\b[A-Z]+_[A-Z_]+\b(?<!XDG_CONFIG_HOME)"):
        assert set(re.findall(pattern, page)) == set(re.findall(pattern, usage)) != set()


def test_the_library_page_is_in_step_with_the_header():
    names = r"\bFTRACE_(?:OK|E[A-Z]+)\b|int ftrace_\w+\(.*\);"
    header = (CHECKOUT / "runtime/ftrace/ftrace.h").read_text()
    assert set(re.findall(names, manual("ftrace_region_begin.3"))) == set(re.findall(names, header)) != set()


def bash_completes(line):
    script = f""". /usr/share/bash-completion/bash_completion; . {PACKAGING}/completion.bash
                 COMP_LINE=$0 COMP_POINT=${{#0}} COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
                 _pftop pftop; echo "${{COMPREPLY[@]}}" """
    return set(output_of("bash", "-c", script, line, *line.split(" ")).split())


def test_bash_completes_what_pftop_takes(bench, usage):
    assert bash_completes("pftop ") == commands_in(usage)
    for flag, words in keywords_in(usage).items():
        assert bash_completes(f"pftop {flag} ") == words
    offered = {command: bash_completes(f"pftop {command} --") for command in ("-b", *commands_in(usage))}
    assert set().union(*offered.values()) == {flag for flag in listed_flags(usage) if flag.startswith("--")}
    assert "--exact" not in offered["report"] and "--format" not in offered["-b"]
    assert str(os.getpid()) in bash_completes("pftop -p ")
    assert "sha256sum" in bash_completes("pftop -b -- sha25")
    assert "sha256sum" in bash_completes("pftop -m mem sha25")


def test_zsh_completes_what_pftop_takes(bench, usage):
    text = (PACKAGING / "completion.zsh").read_text()
    assert flags_in(" ".join(re.findall(r"(?:\{-.*?\}|'--[\w-]+)", text))) == listed_flags(usage)
    choices = re.findall(r"(--\w+)=.*:\(([a-z ]+)\)", text)
    assert {flag: set(words.split()) for flag, words in choices} == keywords_in(usage)
    (bench.directory / "_pftop").write_text(text)
    (bench.directory / ".zshrc").write_text("fpath+=(~); autoload compinit; compinit -u -D; PS1='zsh> '")
    terminal = Terminal(bench)
    terminal.enter("zsh")
    terminal.wait_for("zsh>")
    for typed, completed in [("rep\t--form\tfol\t", "report --format=folded"), ("-b sha25\t", "-b sha256sum"),
                             ("--no-r\t-m pi\t-- sha25\t", "--no-replay -m pipeline -- sha256sum")]:
        terminal.type(f"\025pftop {typed}")
        terminal.wait_for(f"pftop {completed}")
