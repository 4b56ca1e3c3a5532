"""Starting jobs of two ranks under Open MPI and MPICH, on shared memory and loopback alone."""
import os
import shutil
import subprocess

import pytest

from harness import Row
from instrumenting import ROOT

ENVIRONMENT = {
    "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_osc": "sm", "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1", "UCX_TLS": "self,sm", "HYDRA_IFACE": "lo",
}
FLAVOURS = ["openmpi", "mpich"]
HEADING = "Program  Information"


class Mpi:
    def __init__(self, bench, flavour):
        if not shutil.which(f"mpicc.{flavour}"):
            pytest.skip(f"{flavour} is not installed")
        self.bench = bench
        self.flavour = flavour
        self.launcher = f"mpirun.{flavour}"
        self.two_ranks = [self.launcher, "-np", "2"]
        bench.environment.update(ENVIRONMENT, TMPDIR=str(bench.directory))

    def program(self, name):
        if not (self.bench.programs / f"{name}-{self.flavour}").exists():
            pytest.skip(f"{name} was not built, for want of a compiler")
        return f"{name}-{self.flavour}"

    def run(self, *command, **options):
        result = self.bench.run(*command, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result


def link_static_mpi(bench, flags):
    sources = ROOT / "tests" / "mpi" / "foreign"
    subprocess.run(f"gcc -I{ROOT} -c {sources}/library.c && ar rcs libmpi.a library.o && "
                   f"gcc -I{ROOT} {sources}/program.c {' '.join(flags)} libmpi.a -o app && chmod 755 app",
                   shell=True, check=True, cwd=bench.directory)


def ranks_of(snapshot):
    return {rank["rank"]: Row(rank) for rank in snapshot.data["ranks"]}


def files_in(bench):
    """Without what MPI's launchers leave when they abort."""
    return sorted(name for name in os.listdir(bench.directory) if not name.startswith(("ompi.", "pmix")))


def skip_if_sanitized(programs):
    if b"__asan_init" in (programs / "pftop").read_bytes():
        pytest.skip("the sanitized build would only repeat this")


def traffic(row):
    return row["mpi_count"], row["mpi_bytes"]


def traffic_by_caller(snapshot):
    return {row.data["name"]: traffic(row) for row in snapshot.functions if row["mpi_time"] is not None}
