"""The terms in which the benchmark is written: jobs, the figures they give, and rows."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Side(Enum):
    """Whose figure it is."""

    SINEW = "Sinew"
    REFLEX = "reflex"
    THREAD = "thread"
    USER = "user"  # The reflex, for an ordinary user.
    PLAIN = "plain"  # The reflex, for root without a packet socket.
    OFI = "ofi"
    PEER = "peer"


@dataclass(frozen=True)
class Job:
    """One start of a benchmark program."""

    command: str
    # The options of scripts/testhosts, or None for this host alone.
    hosts: str | None = None
    ranks: int = 2
    ranks_per_host: int = 1
    # Confines a job on this host to so many cores.
    cores: int | None = None
    rounds: int = 3
    # The peer runs once with each of these tunings, and the best counts.
    tunings: tuple[str, ...] = ("default",)
    # Adds Sinew's counters, summed over the ranks, to the figures.
    counters: bool = False
    # Runs Sinew over libfabric, with this provider.
    provider: str | None = None
    # On test hosts, adds the figure "launcher_wall".
    timed: bool = False
    # Runs each rank under callgrind, for the figures of counting.h.
    counted: bool = False


@dataclass(frozen=True)
class Source:
    """One figure of one side's runs of a job."""

    job: Job
    figure: str
    side: Side


@dataclass(frozen=True)
class Unit:
    """How to print a figure: by the first of `scales` that it reaches."""

    scales: tuple[tuple[float, str], ...]
    more_is_better: bool = False

    def text(self, value: float) -> str:
        reached = (each for each in self.scales if abs(value) >= each[0])
        scale, suffix = next(reached, self.scales[-1])
        return f"{digits(value / scale)} {suffix}".rstrip()


@dataclass(frozen=True)
class Target:
    """A bound on a row's ratio, or on its value. The row's unit says which way is better."""

    bound: float
    on_ratio: bool


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: Unit
    source: Source
    against: Source | None
    target: Target | None


def digits(value: float) -> str:
    """Three significant digits, and never an exponent for a large number."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
