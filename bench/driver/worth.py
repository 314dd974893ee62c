"""Sets the predictions of `sinew worth` against real runs, or measures what a profile costs.

The status is 1 if a job failed. A missed target shows only in the output.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from statistics import median
from typing import Any

from libraries import SOURCES, Sinew
from main import describe_machine
from measure import run_job
from model import Job
from rows import BANDWIDTH, TIME, TWO

XDLU = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "scalapack/mpich-tests/xdlu")
# One problem of order N, in blocks of 32, on a grid of 1 by 2 ranks, without iterative refinement.
LU_INPUT = "'LU'\n'MPI'\n'LU.out'\n6\n1\n{0}\n{0}\n1\n32\n1\n1\n1\n1\n1\n1\n2\n1.0\nF\n"


@dataclass(frozen=True)
class Link:
    name: str
    megabits: int
    delay_us: int

    def hosts(self) -> str:
        return f"{TWO} --rate {self.megabits}mbit --delay {self.delay_us}"


MIDDLE = Link("middle", 50, 1000)
TARGETS = (Link("slower", 8, 6000), Link("faster", 300, 100))

# A name, and the words of the command. Those of xdlu are its name and the order of its matrix.
PROVED = {
    "solver": "mpi/application solver 0.25",
    "transpose": "mpi/application transpose 0.15",
    "uneven": "mpi/application uneven 0.25",
    "overlap": "mpi/application overlap 0.2",
    "sweep": "shmem/application sweep 0.25",
    "xdlu": "xdlu 500",
}
# The same, on one host and between two.
COSTED = {
    "xdlu": ("xdlu 800", "xdlu 800"),
    "solver": ("mpi/application solver 4", "mpi/application solver 4"),
    "sweep": ("shmem/application sweep 4", "shmem/application sweep 4"),
    "echo": ("mpi/application echo 200", "mpi/application echo 10"),
    "updates": ("shmem/application updates 5", "shmem/application updates 1"),
}

# A job is run again if a hypervisor took more than this from the machine meanwhile.
MOST_STOLEN_CORES = 0.06
TRIES = 3


def stolen_seconds() -> float:
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


class Runner:
    def __init__(self, build: Path, scratch: Path, verbose: bool) -> None:
        self.sinew = Sinew(build)
        self.scratch = scratch
        self.profile = scratch / "profile"
        self.verbose = verbose

    def outside_command(self, job: Job) -> list[str]:
        stopwatch = self.scratch / "stopwatch.so"
        if not stopwatch.exists():
            subprocess.run(["cc", "-shared", "-fPIC", f"-I{self.sinew.tools.parent / 'include'}",
                            SOURCES / "mpi/stopwatch.c", "-o", stopwatch], check=True)
        (self.scratch / "LU.dat").write_text(LU_INPUT.format(job.command.split()[1]))
        checked = f"{XDLU} >out.$PMI_RANK && cat out.$PMI_RANK && " \
            "{ [ $PMI_RANK != 0 ] || grep -q ' 1 tests completed and passed' out.0; }"
        return [*self.sinew.launcher(job, "reflex"), str(self.sinew.tools / "sinew"), "exec", "sh",
                "-c", f"cd {shlex.quote(str(self.scratch))} && LD_PRELOAD=./stopwatch.so {checked}"]

    def run(self, words: str, hosts: str | None, profiled: bool = False) -> dict[str, float]:
        job = Job(words, hosts)
        command = (self.outside_command(job) if words.startswith("xdlu")
                   else self.sinew.command(job, "reflex"))
        if profiled:
            command = ["env", f"SINEW_PROFILE={self.profile}", "SINEW_PROFILE_REPLACE=1", *command]
        for _ in range(TRIES):
            stolen_before = stolen_seconds()
            status, figures, errors = run_job(command, job)
            if status != 0:
                sys.exit(f"bench/worth: status {status}: {shlex.join(command)}\n{errors[:2000]}")
            figures["stolen"] = (stolen_seconds() - stolen_before) / figures["wall"]
            if self.verbose:
                print(f"{shlex.join(command)}\n    {figures}", file=sys.stderr)
            if figures["stolen"] <= MOST_STOLEN_CORES:
                break
        return figures

    def ask(self, *options: str) -> dict[str, Any]:
        command = [str(self.sinew.tools / "sinew"), "worth", str(self.profile), "--json", *options]
        answer: dict[str, Any] = json.loads(subprocess.check_output(command))
        if self.verbose:
            print(f"    {answer['network']}\n    {answer['shares']}", file=sys.stderr)
        return answer

    def survey(self, link: Link, rounds: int) -> tuple[float, float]:
        """A link's latency and bandwidth, as any profile records them before its program runs."""
        found = []
        for _ in range(rounds):
            self.run("mpi/application echo 0.001", link.hosts(), profiled=True)
            found.append(self.ask()["network"])
        return (median(each["latency_seconds"] for each in found),
                median(each["bytes_per_second"] for each in found))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(*cells: str) -> None:
    print_row(*cells)
    print_row(*("---" for _ in cells))


def percent(share: float, digits: int = 0) -> str:
    return f"{share * 100:+.{digits}f} %"


def describe_links(runner: Runner, rounds: int) -> dict[Link, list[str]]:
    """Prints the links, and returns all that a prediction is told of each."""
    print_heading("Link", "Test hosts", "Latency", "Bandwidth")
    options = {}
    for link in (MIDDLE, *TARGETS):
        latency, bandwidth = runner.survey(link, rounds)
        options[link] = [f"--latency={latency}s", f"--bandwidth={bandwidth}B/s"]
        print_row(link.name, f"`{link.hosts()}`", TIME.text(latency), BANDWIDTH.text(bandwidth))
    print()
    return options


def prove(runner: Runner, names: list[str], rounds: int) -> None:
    options = describe_links(runner, rounds)
    print_heading("Program", "Bound by", "Profiled", "Link", "Predicted", "Range", "Measured",
                  "Error")
    errors = []
    for name in names:
        answers: dict[Link, list[dict[str, Any]]] = {link: [] for link in TARGETS}
        times: dict[Link, list[float]] = {link: [] for link in TARGETS}
        for _ in range(rounds):
            runner.run(PROVED[name], MIDDLE.hosts(), profiled=True)
            for link in TARGETS:
                answers[link].append(runner.ask(*options[link]))
                times[link].append(runner.run(PROVED[name], link.hosts())["seconds"])
        for link in TARGETS:
            answer = sorted(answers[link], key=itemgetter("measured_seconds"))[rounds // 2]
            predicted, measured = answer["predicted_seconds"], median(times[link])
            errors.append(abs(predicted / measured - 1))
            print_row(name, answer["bound_by"], TIME.text(answer["measured_seconds"]), link.name,
                      TIME.text(predicted),
                      " to ".join(map(TIME.text, answer["predicted_seconds_range"])),
                      TIME.text(measured), percent(predicted / measured - 1))
    print(f"\nThe median error is {median(errors):.0%}, against a target of 15%. "
          f"The worst is {max(errors):.0%}, against 30%.")


def cost(runner: Runner, names: list[str], rounds: int) -> None:
    print_heading("Program", "Where", "Unprofiled", "Cost", "Quartiles", "Added at start and end")
    for name in names:
        for words, hosts in zip(COSTED[name], (None, TWO)):
            plain, ratios, added = [], [], []
            for number in range(rounds):
                order = (False, True) if number % 2 else (True, False)
                runs = {profiled: runner.run(words, hosts, profiled) for profiled in order}
                outside = {key: each["wall"] - each["seconds"] for key, each in runs.items()}
                plain.append(runs[False]["seconds"])
                ratios.append(runs[True]["seconds"] / runs[False]["seconds"] - 1)
                added.append(outside[True] - outside[False])
            ratios.sort()
            low, high = ratios[rounds // 4], ratios[-1 - rounds // 4]
            print_row(name, "two hosts" if hosts else "one host", TIME.text(median(plain)),
                      percent(median(ratios), 1), f"{percent(low, 1)} to {percent(high, 1)}",
                      TIME.text(median(added)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/worth", description=__doc__)
    parser.add_argument("build", type=Path, help="Sinew's build directory or installed tree")
    parser.add_argument("table", choices=("prediction", "cost"))
    parser.add_argument("programs", nargs="*", metavar="program", help="only these")
    parser.add_argument("--rounds", type=int, default=3, help="run every job this often")
    parser.add_argument("--verbose", action="store_true", help="print each command and its figures")
    arguments = parser.parse_intermixed_args()
    known = list(PROVED) if arguments.table == "prediction" else list(COSTED)
    names = arguments.programs or known
    if arguments.rounds < 1 or set(names) - set(known):
        parser.error(f"it takes at least one round, and the programs are {', '.join(known)}")
    if not (arguments.build / "bin" / "sinew").exists():
        parser.error(f"{arguments.build} has no bin/sinew; build Sinew first")
    if "xdlu" in names and not XDLU.exists():
        parser.error(f"{XDLU} is missing; install scalapack-mpi-test, or name other programs")
    print(f"{describe_machine()}.\n")
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(arguments.build.resolve(), Path(scratch), arguments.verbose)
        (prove if arguments.table == "prediction" else cost)(runner, names, arguments.rounds)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"bench/worth: {error.cmd[0]} failed")
    except KeyboardInterrupt:
        sys.exit("bench/worth: interrupted")
