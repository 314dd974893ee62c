"""Runs jobs, alternating the libraries, and gathers their figures."""

from __future__ import annotations

import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field

from libraries import Library
from model import Job, Side

TIME_LIMIT_SECONDS = 90
SKIPPED_STATUS = 77
FORBIDDEN_REFLEX = re.compile("not permitted|not supported|built without")

Figures = dict[str, float]


@dataclass
class Series:
    """The runs of one job with one library, set up one way."""

    job: Job
    side: Side
    library: Library
    variant: str
    rounds: list[Figures] = field(default_factory=list)
    # "failed" or "skipped", which ends the series.
    trouble: str | None = None

    def run(self, verbose: bool) -> None:
        if self.job.counted and not shutil.which("valgrind"):
            self.trouble = "skipped"
            print(f"skipped: {self.job.command} needs valgrind", file=sys.stderr)
            return
        command = self.library.command(self.job, self.variant)
        status, figures, errors = run_job(command, self.job)
        if status == 0:
            self.rounds.append(figures)
        elif status == SKIPPED_STATUS or (self.side in (Side.REFLEX, Side.USER, Side.PLAIN)
                                          and FORBIDDEN_REFLEX.search(errors)):
            self.trouble = "skipped"
        else:
            self.trouble = "failed"
        if self.trouble:
            print(f"{self.trouble} with status {status}: {shlex.join(command)}\n{errors[:2000]}",
                  file=sys.stderr)
        elif verbose:
            print(f"{shlex.join(command)}\n    {figures}", file=sys.stderr)


def bpf_maps() -> dict[int, int]:
    """The bytes of each BPF map on this machine, by its id; none for a user who may not look."""
    listing = subprocess.run(["sh", "-c", "PATH=$PATH:/usr/sbin bpftool --json map show"],
                             capture_output=True, text=True)
    if listing.returncode != 0:
        return {}
    return {each["id"]: each["bytes_memlock"] for each in json.loads(listing.stdout)}


def add_memory(figures: Figures, job: Job, old_maps: dict[int, int], uses_reflex: bool) -> None:
    """Leaves the figure out if the reflex's maps cannot be seen, rather than understate it."""
    in_maps = sum(size for key, size in bpf_maps().items() if key not in old_maps)
    if in_maps or not uses_reflex:
        figures["memory_bytes"] = figures["resident_bytes"] + in_maps * uses_reflex / job.ranks


def sum_counters(errors: str) -> Figures:
    totals: Counter[str] = Counter()
    for line in re.findall(r"^sinew: rank \d+ counters:(.*)", errors, re.MULTILINE):
        totals.update({name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", line)})
    return dict(totals)


def run_job(command: list[str], job: Job) -> tuple[int, Figures, str]:
    figures: Figures = {}
    old_maps = bpf_maps()
    limited = ["timeout", "--kill-after=5", str(TIME_LIMIT_SECONDS), *command]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        began = time.monotonic()
        with subprocess.Popen(limited, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=log, text=True, errors="replace") as process:
            try:
                for line in process.stdout or ():
                    if match := re.fullmatch(r"figure (\S+) (\S+)\n", line):
                        figures[match[1]] = float(match[2])
                        if match[1] == "resident_bytes":
                            add_memory(figures, job, old_maps, "SINEW_REFLEX=on" in command)
            except KeyboardInterrupt:
                process.terminate()
                raise
        figures["wall"] = time.monotonic() - began
        log.seek(0)
        errors = log.read()
    return process.returncode, {**sum_counters(errors), **figures}, errors


def measure(all_series: list[Series], rounds: int | None, verbose: bool) -> None:
    """Each round runs a job's series side by side, in the opposite order from the round before."""
    jobs = list(dict.fromkeys(series.job for series in all_series))
    most_rounds = rounds or max(job.rounds for job in jobs)
    for number in range(most_rounds):
        print(f"round {number + 1} of {most_rounds}", file=sys.stderr)
        for job in jobs:
            due = [each for each in all_series
                   if each.job == job and not each.trouble and number < (rounds or job.rounds)]
            for series in reversed(due) if number % 2 else due:
                series.run(verbose)
