"""How each library builds the benchmark's programs and starts a job."""

from __future__ import annotations

import os
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from model import Job

SOURCES = Path(__file__).resolve().parent.parent
TESTHOSTS = SOURCES.parent / "scripts" / "testhosts"
# What a program needs beside its own file, the harness and its folder's api.c, if that has one.
MORE_SOURCES = {
    "floor": ("line.c",),
    "instructions": ("line.c", "counting.c"),
    "paging": ("shmem/api.c",),
    "solver": ("shmem/api.c", *(f"../examples/cg/{n}.c" for n in ("grid", "messages", "shared"))),
}
SYSTEM_COMPILER = {"MPICH_CC": "cc", "OMPI_CC": "cc", "OSHMEM_CC": "cc"}


class Library(ABC):
    def __init__(self, name: str, compilers: dict[str, Path], build: Path) -> None:
        """`compilers` has one for each folder of programs that the library can run."""
        self.name = name
        self.compilers = compilers
        self.directory = build / "bench" / name.lower().replace(" ", "-")
        self.built: set[str] = set()

    @abstractmethod
    def launcher(self, job: Job, variant: str) -> list[str]:
        """The words before the program. A variant is a side of Sinew, or a peer's tuning."""

    def command(self, job: Job, variant: str) -> list[str]:
        program, *arguments = job.command.split()
        path = SOURCES / program if is_prebuilt(job) else self.build(program)
        counter = [str(SOURCES / "counted")] if job.counted else []
        words = [*self.launcher(job, variant), *counter, str(path), *arguments]
        if job.cores is None:
            return words
        cores = sorted(os.sched_getaffinity(0))[: job.cores]
        return ["taskset", "-c", ",".join(map(str, cores)), *words]

    def build(self, program: str) -> Path:
        output = self.directory / program
        if program not in self.built:
            output.parent.mkdir(parents=True, exist_ok=True)
            compiler = self.compilers[Path(program).parent.name]
            options = ["-O2", "-pthread", f"-Wl,-rpath,{compiler.parent.parent / 'lib'}"]
            subprocess.run([compiler, *options, *sources_of(program), "-o", output, "-lm"],
                           check=True, env={**os.environ, **SYSTEM_COMPILER})
            self.built.add(program)
        return output


def sources_of(program: str) -> list[Path]:
    """A program that has the name of a folder of examples is built from that folder."""
    source = SOURCES / f"{program}.c"
    example = SOURCES.parent / "examples" / source.stem
    if example.is_dir():
        return sorted(example.glob("*.c"))
    shared = ("harness.c", *MORE_SOURCES.get(source.stem, ()))
    return [source, *source.parent.glob("api.c"), *(SOURCES / each for each in shared)]


def is_prebuilt(job: Job) -> bool:
    return job.command.startswith("applications/")


def on_test_hosts(job: Job, verb: str) -> list[str]:
    hosts = ["--hosts", str(job.ranks // job.ranks_per_host), *(job.hosts or "").split()]
    timer = [str(SOURCES / "timed"), "testhosts"] if job.timed else []
    return [str(TESTHOSTS), *hosts, *timer, verb, "-ppn", str(job.ranks_per_host)]


class Sinew(Library):
    def __init__(self, build: Path) -> None:
        self.tools = build / "bin"
        compilers = {"shmem": "oshcc", "mpi": "mpicc", "dsm": "oshcc"}
        super().__init__("Sinew", {folder: self.tools / name for folder, name in compilers.items()},
                         build)

    def launcher(self, job: Job, variant: str) -> list[str]:
        if job.hosts is None:
            return [str(self.tools / "sinew"), "run", "-n", str(job.ranks)]
        if variant == "user":
            return ["env", "SINEW_REFLEX=on", str(TESTHOSTS), *job.hosts.split(),
                    str(SOURCES / "as_user"), str(self.tools.parent)]
        if variant == "plain":
            return [*self.launcher(job, "reflex"), "setpriv", "--bounding-set", "-net_raw"]
        settings = [f"SINEW_REFLEX={'on' if variant == 'reflex' else 'off'}"]
        settings += ["SINEW_TRANSPORT=ofi", f"FI_PROVIDER={job.provider}"] if job.provider else []
        settings += ["SINEW_STATS=1"] if job.counters else []
        substitute = [str(self.tools / "sinew"), "exec"] if is_prebuilt(job) else []
        return ["env", *settings, *on_test_hosts(job, "hydra"), *substitute]
