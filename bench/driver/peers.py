"""The peers that may be installed, and the ways to set each of them up."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from libraries import SOURCES, TESTHOSTS, Library, on_test_hosts
from model import Job

SEGMENTS = "UCX_TCP_TX_SEG_SIZE=256k UCX_TCP_RX_SEG_SIZE=256k"


class Peer(Library):
    # Each tuning is a list of environment variables.
    TUNINGS: dict[str, str]

    def __init__(self, name: str, mpirun: Path, compilers: dict[str, Path], build: Path) -> None:
        banner = subprocess.run([mpirun, "--version"], capture_output=True, text=True).stdout
        version = re.findall(r"\d+\.\d+", banner)[0]
        super().__init__(f"{name} {version}", compilers, build)
        self.mpirun = mpirun

    def tunings(self, job: Job) -> list[str]:
        if job.command.split("/")[0] not in self.compilers:
            return []
        return [each for each in job.tunings if each in self.TUNINGS]


class OpenMpi(Peer):
    # Without its memory hooks, which serve only RDMA, Open MPI 4.1 does not crash at exit.
    ALWAYS = "OMPI_MCA_memory=^patcher OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any"
    OB1 = "OMPI_MCA_pml=ob1 OMPI_MCA_btl={btl},self OMPI_MCA_osc=^ucx"
    YIELD = "OMPI_MCA_mpi_yield_when_idle=1"
    TUNINGS = {
        "default": "",
        "large segments": SEGMENTS,
        "ob1": f"{SEGMENTS} {OB1}",
        "basic collectives": f"{SEGMENTS} OMPI_MCA_scoll=basic",
        "yield": YIELD,
        "yield, ob1": f"{YIELD} {OB1}",
        "progress thread": f"{OB1} OMPI_MCA_btl_tcp_progress_thread=1",
    }

    def launcher(self, job: Job, variant: str) -> list[str]:
        tuning = self.TUNINGS[variant].format(btl="vader" if job.hosts is None else "tcp")
        settings = ["env", *f"{self.ALWAYS} {tuning}".split()]
        if job.hosts is not None:
            return [*settings, f"TESTHOSTS_MPIRUN={self.mpirun}", *on_test_hosts(job, "oshrun")]
        options = ["--oversubscribe", "--bind-to", "none"] if job.cores else []
        return [*settings, str(self.mpirun), "--allow-run-as-root", "-n", str(job.ranks), *options]


class Mpich(Peer):
    TUNINGS = {
        "default": "",
        "large segments": SEGMENTS,
        # The default, for rows that leave Open MPI out.
        "UCX": "",
        "progress thread": f"{SEGMENTS} MPIR_CVAR_ASYNC_PROGRESS=1",
        # With allocated windows, NWChem on one host aborts or gives a wrong energy.
        "created windows": "ARMCI_USE_WIN_ALLOCATE=0",
    }

    def launcher(self, job: Job, variant: str) -> list[str]:
        settings = ["env", *self.TUNINGS[variant].split()]
        if job.hosts is None:
            return [*settings, str(self.mpirun), "-bind-to", "core", "-n", str(job.ranks)]
        return [*settings, "UCX_TLS=tcp,self", f"TESTHOSTS_HYDRA={self.mpirun}",
                *on_test_hosts(job, "hydra")]


class MpichWithOfi(Mpich):
    TUNINGS = {**Mpich.TUNINGS, "libfabric": "MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp"}


class Pingpong(Peer):
    """Libfabric's own test of latency, which runs in place of the job's program."""

    TUNINGS = {"pingpong": ""}

    def __init__(self, name: str, mpirun: Path, compilers: dict[str, Path], build: Path) -> None:
        super().__init__(name, mpirun.with_name("fi_info"), compilers, build)

    def launcher(self, job: Job, variant: str) -> list[str]:
        return [str(TESTHOSTS), *(job.hosts or "").split(), str(SOURCES / "pingpong")]

    def command(self, job: Job, variant: str) -> list[str]:
        return [*self.launcher(job, variant), str(job.provider)]


def installed_peers(build: Path) -> list[Peer]:
    """Debian's, and those of scripts/peers."""
    debian = Path("/usr/bin")
    openmpi, mpich = (build / "peers" / name / "bin" for name in ("openmpi", "mpich"))
    places: list[tuple[type[Peer], str, Path, dict[str, str]]] = [
        (OpenMpi, "Open MPI", debian / "mpirun.openmpi",
         {"mpi": "mpicc.openmpi", "shmem": "oshcc"}),
        (OpenMpi, "Open MPI", openmpi / "mpirun", {"mpi": "mpicc", "shmem": "oshcc"}),
        (Mpich, "MPICH", debian / "mpiexec.hydra",
         {"mpi": "mpicc.mpich", "applications": "mpicc.mpich"}),
        (MpichWithOfi, "MPICH", mpich / "mpiexec.hydra", {"mpi": "mpicc"}),
        (Pingpong, "libfabric", debian / "fi_pingpong", {"mpi": "fi_pingpong"}),
    ]
    return [
        kind(name, mpirun, {api: mpirun.with_name(tool) for api, tool in tools.items()}, build)
        for kind, name, mpirun, tools in places
        if mpirun.exists()
    ]
