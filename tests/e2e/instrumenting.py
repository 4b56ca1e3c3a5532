"""An installed copy of pftop and libftrace, and programs built against it as the manual says."""
import functools
import os
import pathlib
import shutil
import subprocess

from harness import Row, Snapshot, only_row_named

ROOT = pathlib.Path(__file__).parents[2]
BUILD = pathlib.Path(os.environ.get("PFTOP_BUILD", ROOT / "build"))


class Toolkit:
    def __init__(self, prefix):
        self.prefix = prefix
        for directory, files in {"bin": [BUILD / "pftop"], "lib": BUILD.glob("libftrace*.so")}.items():
            (prefix / directory).mkdir()
            for file in files:
                shutil.copy(file, prefix / directory)
        if (BUILD / "pftop-mpi").exists():
            shutil.copytree(BUILD / "pftop-mpi", prefix / "lib/pftop-mpi")
        self.flags = subprocess.check_output(
            ["pkg-config", f"--define-variable=libdir={prefix}/lib", "--cflags", "--libs", BUILD / "ftrace.pc"],
            text=True).split()
        self.open_to_all()

    def open_to_all(self):
        for path in [self.prefix, *self.prefix.rglob("*")]:
            path.chmod(0o755)

    @functools.cache
    def build(self, source, *options, compiler="gcc", instrumented=True, linked=True):
        """The library's flags come first, where a linker that drops unused libraries would lose it."""
        program = self.prefix / "bin" / f"{source.split('.')[0]}{len(list(self.prefix.glob('bin/*')))}"
        hooks = ["-finstrument-functions"] if instrumented else []
        flags = self.flags if linked else []
        # The user who runs the tests' programs may not be able to read the checkout.
        readable_source = shutil.copy(ROOT / "tests" / "ftrace" / source, self.prefix)
        subprocess.run([compiler, "-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}", *hooks, *flags, *options,
                        readable_source, "-o", program], check=True, cwd=self.prefix)
        self.open_to_all()
        return program


class Trace(Snapshot):
    def region(self, name):
        return only_row_named(name, [Row(row) for row in self.data["regions"]])

    def calls(self, *names):
        return [self.function(name)["calls"] for name in names]


def trace(bench, *command, status=0, **options):
    """Runs a program on its own, and gives the ftrace.out that is there as soon as it has exited."""
    result = bench.run(*command, **options)
    assert result.returncode == status, result.stderr
    return Trace(bench.directory / "ftrace.out", result.stdout, result.stderr)
