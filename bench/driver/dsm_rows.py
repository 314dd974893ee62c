"""The rows of distributed shared memory. No peer has it, so they compare Sinew with itself."""

from __future__ import annotations

from model import Job, Row
from rows import BANDWIDTH, MIB, TIME, TWO, in_family, rows, times

DOUBLE_BYTES = 8


def miss_rows() -> list[Row]:
    job = Job("dsm/paging miss 0.3", TWO)
    return [
        *rows("miss", "Read miss, home busy, against two 4 KiB gets and a bare fault", job, "miss",
              TIME, times(1), against=(job, "allowance"), own=True),
        *rows("miss/get", "A 4 KiB get, home busy", job, "get", TIME, peer=False),
        *rows("miss/fault", "A bare fault", job, "fault", TIME, peer=False),
    ]


def scan_rows() -> list[Row]:
    job = Job(f"dsm/paging scan 0.3 {64 * MIB}", TWO)
    return rows("scan", "Sequential scan of 64 MiB, against gets", job, "scan", BANDWIDTH,
                times(0.5), against=(job, "get"), own=True)


def solver_rows() -> list[Row]:
    table = []
    for side in (256, 512, 1024):
        job = Job(f"dsm/solver iterate 0.5 {side * side * DOUBLE_BYTES}", TWO)
        table += rows(f"solver/{side}", f"Conjugate gradients on {side}², against messages", job,
                      "shared", TIME, times(1.5), against=(job, "messages"), own=True)
    return table


DSM_ROWS = in_family("dsm", [*miss_rows(), *scan_rows(), *solver_rows()])
