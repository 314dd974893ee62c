"""The units, test hosts and shorthand in which rows are written."""

from __future__ import annotations

from dataclasses import replace

from model import Job, Row, Side, Source, Target, Unit

KIB = 1024
MIB = 1024 * KIB
GIGABIT_BYTES_PER_SECOND = 125e6

TIME = Unit(((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")))
RATE = Unit(((1e6, "M/s"), (1e3, "k/s")), more_is_better=True)
BANDWIDTH = Unit(((1e9, "GB/s"), (1e6, "MB/s")), more_is_better=True)
OF_LINK = Unit(((GIGABIT_BYTES_PER_SECOND / 100, "%"),), more_is_better=True)
COST = Unit(((0.01, "%"),))
SHARE = Unit(((0.01, "%"),), more_is_better=True)
MEMORY = Unit(((MIB, "MiB"),))
FACTOR = Unit(((1, "×"),))
INSTRUCTIONS = Unit(((1, ""),))
COUNT = Unit(((1, ""),), more_is_better=True)

TWO = "--pin"
STEERED = "--pin --steer"
GIGABIT = "--pin --rate 1gbit"
LOSSY = "--pin --loss 1"

SEGMENTS = ("default", "large segments")


def times(bound: float) -> Target:
    return Target(bound, on_ratio=True)


def value(bound: float) -> Target:
    return Target(bound, on_ratio=False)


def rows(
    name: str,
    title: str,
    job: Job,
    figure: str,
    unit: Unit,
    target: Target | None = None,
    *,
    against: tuple[Job, str] | None = None,
    own: bool = False,
    peer: bool = True,
    only: Side | None = None,
) -> list[Row]:
    """A row for a job on one host; for one on test hosts, a row with the reflex and one without.

    The figure is set against the peer's from the same job. `against` names another job and figure,
    `own` takes that from Sinew, and `peer=False` sets it against nothing.
    """
    sides = [Side.SINEW] if job.hosts is None else [Side.REFLEX, Side.THREAD]
    return [
        Row(
            f"{name}/{'local' if side is Side.SINEW else side.value}",
            title,
            unit,
            Source(job, figure, side),
            Source(*(against or (job, figure)), side if own else Side.PEER) if peer else None,
            target,
        )
        for side in sides
        if only in (None, side)
    ]


def between_hosts(job: Job, tunings: tuple[str, ...] = SEGMENTS) -> Job:
    return replace(job, hosts=TWO, tunings=tunings)


def in_family(family: str, table: list[Row]) -> list[Row]:
    return [replace(row, name=f"{family}/{row.name}") for row in table]
