"""The jobs of MPI-IO that the benchmark runs, and their rows."""

from __future__ import annotations

from model import Job, Row
from rows import BANDWIDTH, KIB, between_hosts, in_family, rows, times


def strided_rows() -> list[Row]:
    table = []
    for case, label, piece, also_between_hosts in (
        ("write", "64-byte", 64, False),
        ("write", "1-KiB", KIB, True),
        ("write", "64-KiB", 64 * KIB, False),
        ("read", "1-KiB", KIB, False),
    ):
        job = Job(f"mpi/files {case} 0.1 {piece}")
        title = f"Strided collective {case} of {label.replace('-K', ' K')} pieces"
        for each in [job, between_hosts(job)] if also_between_hosts else [job]:
            table += rows(f"{case}/{label}", title, each, "bytes_per_second", BANDWIDTH, times(0.9))
    return table


FILE_ROWS = in_family("mpi/file", strided_rows())
