"""An ordinary user's reflex, loaded by the helper, against root's."""

from __future__ import annotations

from model import Job, Row, Side, Source, Target, Unit
from rows import BANDWIDTH, RATE, TIME, TWO, in_family, times

TOLERANCE = 0.1


def compared(name: str, title: str, command: str, figure: str, unit: Unit) -> list[Row]:
    """The target is set against root on the same send path, since a user has no packet socket."""
    job = Job(command, TWO, rounds=7)
    near = times(1 - TOLERANCE if unit.more_is_better else 1 + TOLERANCE)
    others: tuple[tuple[Side, str, Target | None], ...] = (
        (Side.PLAIN, f"{title}, against root without the bypass", near),
        (Side.REFLEX, "The same, against root with it", None),
    )
    return [
        Row(f"{name}/{side.value}", text, unit, Source(job, figure, Side.USER),
            Source(job, figure, side), target)
        for side, text, target in others
    ]


USER_ROWS = in_family("user", [
    *compared("put", "8-byte put, half round trip", "shmem/point latency 0.2", "half_round_trip",
              TIME),
    *compared("atomic", "Fetch-add", "shmem/point fetch-add 0.2", "mean", TIME),
    *compared("send", "4-byte send, half round trip", "mpi/point latency 0.2", "half_round_trip",
              TIME),
    *compared("scatter", "Scattered 8-byte puts", "shmem/point rate 0.2", "puts_per_second", RATE),
    *compared("bulk", "1 MiB puts", "shmem/point bandwidth 0.2", "bytes_per_second", BANDWIDTH),
])
