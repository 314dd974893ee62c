"""The rows of messages with a derived datatype."""

from __future__ import annotations

from model import Job, Row
from mpi_rows import TRANSPORTS
from rows import BANDWIDTH, KIB, MIB, between_hosts, in_family, rows, times


def strided_rows() -> list[Row]:
    table = []
    for case, blocks in (("small", "8 bytes"), ("large", "2 KiB")):
        for size, name in ((64 * KIB, "64 KiB"), (4 * MIB, "4 MiB")):
            job = Job(f"mpi/strided {case} 0.1 {size}", tunings=("default", "ob1"))
            for placed in (job, between_hosts(job, TRANSPORTS)):
                table += rows(f"{case}-{name.replace(' ', '')}",
                              f"Ping-pong of a vector of {name}, in blocks of {blocks}", placed,
                              "bytes_per_second", BANDWIDTH, times(1))
    return table


STRIDED_ROWS = in_family("strided", strided_rows())
