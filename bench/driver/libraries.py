"""How each library builds the benchmark's programs and starts a job."""

from __future__ import annotations

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from model import Job

SOURCES = Path(__file__).resolve().parent.parent
TESTHOSTS = SOURCES.parent / "scripts" / "testhosts"


class Library(ABC):
    def __init__(self, name: str, compiler: Path, directory: Path) -> None:
        self.name = name
        self.compiler = compiler
        self.directory = directory
        self.built: set[str] = set()

    @abstractmethod
    def launcher(self, job: Job, variant: str) -> list[str]:
        """The words before the program. A variant is a side of Sinew, or a peer's tuning."""

    def command(self, job: Job, variant: str) -> list[str]:
        program, *arguments = job.command.split()
        words = [*self.launcher(job, variant), str(self.build(program)), *arguments]
        if job.cores is None:
            return words
        cores = sorted(os.sched_getaffinity(0))[: job.cores]
        return ["taskset", "-c", ",".join(map(str, cores)), *words]

    def build(self, program: str) -> Path:
        output = self.directory / program
        if program not in self.built:
            self.directory.mkdir(parents=True, exist_ok=True)
            sources = [SOURCES / f"{program}.c", SOURCES / "harness.c"]
            subprocess.run([self.compiler, "-O2", "-pthread", *sources, "-o", output], check=True)
            self.built.add(program)
        return output


def on_test_hosts(job: Job, verb: str) -> list[str]:
    return [str(TESTHOSTS), "--hosts", str(job.ranks), *(job.hosts or "").split(), verb]


class Sinew(Library):
    def __init__(self, build: Path) -> None:
        super().__init__("Sinew", build / "bin" / "oshcc", build / "bench" / "sinew")

    def launcher(self, job: Job, variant: str) -> list[str]:
        if job.hosts is None:
            return [str(self.compiler.with_name("sinew")), "run", "-n", str(job.ranks)]
        settings = [f"SINEW_REFLEX={'on' if variant == 'reflex' else 'off'}"]
        settings += ["SINEW_STATS=1"] if job.counters else []
        return ["env", *settings, *on_test_hosts(job, "hydra")]


class OpenMpi(Library):
    # Without its memory hooks, which serve only RDMA, Open MPI 4.1 does not crash at exit.
    ALWAYS = "--mca memory ^patcher"
    ON_ONE_HOST = "--allow-run-as-root --mca pml_ucx_tls any --mca pml_ucx_devices any"
    SEGMENTS = "-x UCX_TCP_TX_SEG_SIZE=256k -x UCX_TCP_RX_SEG_SIZE=256k"
    YIELD = "--mca mpi_yield_when_idle 1"
    TUNINGS = {
        "default": "",
        "large segments": SEGMENTS,
        "ob1": SEGMENTS + " --mca pml ob1 --mca btl {btl},self",
        "basic collectives": SEGMENTS + " --mca scoll basic",
        "yield": YIELD,
        "yield, ob1": YIELD + " --mca pml ob1 --mca btl {btl},self",
    }

    def __init__(self, mpirun: Path, build: Path) -> None:
        super().__init__("Open MPI", mpirun.with_name("oshcc"), build / "bench" / "openmpi")
        self.mpirun = mpirun

    def launcher(self, job: Job, variant: str) -> list[str]:
        tuning = self.TUNINGS[variant].format(btl="vader" if job.hosts is None else "tcp")
        options = f"{self.ALWAYS} {tuning}".split()
        if job.hosts is not None:
            return [*on_test_hosts(job, "oshrun"), *options]
        if job.cores is not None:
            options += ["--oversubscribe", "--bind-to", "none"]
        return [str(self.mpirun), "-n", str(job.ranks), *self.ON_ONE_HOST.split(), *options]


def installed_peers(build: Path) -> list[Library]:
    mpirun = shutil.which("mpirun.openmpi")
    if mpirun and Path(mpirun).with_name("oshcc").exists():
        return [OpenMpi(Path(mpirun), build)]
    return []
