"""The rows of examples/chess: how much sooner two ranks reach a depth than one."""

from __future__ import annotations

from dataclasses import replace

from model import Job, Row, Side, Source, Unit
from rows import COST, TIME, between_hosts, in_family, rows, times

POSITIONS = Unit(((1, "positions/s"),), more_is_better=True)
NODES = Unit(((1e6, "M"),))

ONE_RANK = Job("shmem/chess bench", ranks=1)
ONE_HOST = replace(ONE_RANK, ranks=2)
TWO_HOSTS = between_hosts(ONE_HOST, ("default",))


def speedup_rows(job: Job, target: float) -> list[Row]:
    figure = "positions_per_second"
    return [replace(row, against=Source(ONE_RANK, figure, Side.SINEW))
            for row in rows("speedup", "Chess: two ranks against one", job, figure, POSITIONS,
                            times(target))]


def peer_rows(name: str, title: str, figure: str, unit: Unit) -> list[Row]:
    return [row for job in (ONE_HOST, TWO_HOSTS) for row in rows(name, title, job, figure, unit)]


CHESS_ROWS = in_family("chess", [
    *speedup_rows(ONE_HOST, 1.6),
    *speedup_rows(TWO_HOSTS, 1.4),
    *rows("serial", "Chess: time to depth, one rank", ONE_RANK, "seconds_to_depth", TIME),
    *peer_rows("time", "Chess: time to depth, two ranks", "seconds_to_depth", TIME),
    *peer_rows("nodes", "The same: nodes", "nodes", NODES),
    *peer_rows("wasted", "The same: share of the nodes that were wasted", "wasted_share", COST),
    *peer_rows("delay", "The same: mean delay of a bound or cut-off", "cut_off_delay_seconds",
               TIME),
])
