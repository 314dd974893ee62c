"""The floors: what the machine does with no library, and how near a library comes on one host."""

from __future__ import annotations

from dataclasses import replace

from model import Job, Row, Side, Source
from rows import (BANDWIDTH, FACTOR, GIGABIT, INSTRUCTIONS, OF_LINK, TIME, TWO, in_family, rows,
                  value)

PUT = Job("shmem/floor line 2", rounds=5)
SEND = Job("mpi/floor line 2", rounds=5, tunings=("default", "ob1"))


def bare_rows() -> list[Row]:
    """Between hosts these run without the reflex, which would look at each of their packets."""
    link = Job("mpi/floor link 0.5", TWO)
    speed = "bytes_per_second"
    return [
        Row(name, title, unit, Source(job, figure, Side.THREAD if job.hosts else Side.SINEW),
            None, None)
        for name, title, job, figure, unit in (
            ("line", "A cache line from one core to another", PUT, "line", TIME),
            ("line-near", "The same, in each run's quickest batches", PUT, "near_line", TIME),
            ("one-line", "One line that carries both directions", PUT, "one_line", TIME),
            ("memcpy", "memcpy of 1 MiB", Job("mpi/floor memcpy 0.2", ranks=1), speed, BANDWIDTH),
            ("udp", "8-byte UDP round trip between hosts", Job("mpi/floor udp 0.2", TWO, rounds=5),
             "round_trip", TIME),
            ("link", "A bare UDP stream between hosts", link, speed, BANDWIDTH),
            ("gigabit", "The same on gigabit: share of the link", replace(link, hosts=GIGABIT),
             speed, OF_LINK),
        )
    ]


def line_rows() -> list[Row]:
    table = []
    for name, job, bound in (("put", PUT, 1.2), ("send", SEND, 1.6)):
        table += rows(name, f"8-byte {name}, in cache-line crossings of the same moments", job,
                      "over_line", FACTOR, value(bound))
        table += rows(f"{name}-near", "The same, in each run's quickest batches", job,
                      "near_over_line", FACTOR)
    return table


def instruction_rows() -> list[Row]:
    shmem = Job("shmem/instructions count", rounds=1, counted=True)
    mpi = Job("mpi/instructions count", rounds=1, tunings=("default", "ob1"), counted=True)
    return [
        row
        for name, title, job, figure in (
            ("put", "Instructions of shmem_long_p", shmem, "put"),
            ("wait", "Of a shmem_long_wait_until whose value has come", shmem, "wait"),
            ("shmem-poll", "Of a shmem_long_test that fails", shmem, "poll"),
            ("send", "Of an 8-byte MPI_Send", mpi, "send"),
            ("receive", "Of an MPI_Recv whose message has come", mpi, "receive"),
            ("mpi-poll", "Of an MPI_Test that finds nothing", mpi, "poll"),
        )
        for row in rows(name, title, job, figure, INSTRUCTIONS)
    ]


FLOOR_ROWS = [*in_family("floor", [*bare_rows(), *line_rows()]),
              *in_family("instructions", instruction_rows())]
