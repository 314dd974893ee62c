"""The MPI jobs that the benchmark runs, and their rows."""

from __future__ import annotations

from dataclasses import replace

from model import Job, Row
from rows import (BANDWIDTH, COST, GIGABIT, MEMORY, MIB, OF_LINK, RATE, SHARE, TIME, TWO,
                  between_hosts, in_family, rows, times, value)

TRANSPORTS = ("large segments", "ob1", "libfabric")
WITH_THREAD = ("progress thread",)
# What TCP takes for 8 MiB at 95 % of a gigabit.
TRANSFER_SECONDS = 0.0706


def point_rows() -> list[Row]:
    table = []
    for case, title, figure, unit, near, far in (
        ("latency", "4-byte send, half round trip", "half_round_trip", TIME, 1, 0.55),
        ("rate", "8-byte messages, windows of 64", "messages_per_second", RATE, 1.5, 10),
        ("bandwidth", "1 MiB messages", "bytes_per_second", BANDWIDTH, 0.95, 1.2),
        ("allreduce", "8-byte allreduce", "mean", TIME, 1, 0.75),
    ):
        job = Job(f"mpi/point {case} 0.2", rounds=5, tunings=("default", "ob1"))
        table += rows(case, title, job, figure, unit, times(near))
        table += rows(case, title, between_hosts(job, TRANSPORTS), figure, unit, times(far))
    for hosts in (None, TWO):
        job = Job("mpi/point unrelated 0.1", hosts)
        table += rows("unrelated", "Half round trip with 10,000 other receives, against none", job,
                      "crowded", TIME, times(2), against=(job, "alone"), own=True)
    return table


def halo_rows() -> list[Row]:
    table = []
    for edge, size, target in ((8, "512 B", times(1.5)), (16, "2 KiB", times(1.5)),
                               (48, "18 KiB", None)):
        job = Job(f"mpi/halo wave 0.2 {8 * edge * edge}", TWO, rounds=5,
                  tunings=("default", *TRANSPORTS))
        table += rows(f"halo/{size.replace(' ', '')}",
                      f"Stencil steps with an allreduce: {edge}³ points a rank, faces of {size}",
                      job, "steps_per_second", RATE, target)
    return table


def urgent_rows() -> list[Row]:
    table = []
    for name, case, title in (
        ("urgent", "same-thread", "4-byte round trip during 16 MiB on gigabit"),
        ("threads", "other-thread", "The same with the bulk in another thread"),
    ):
        job = Job(f"mpi/urgent {case} 1.5", GIGABIT, rounds=1, tunings=TRANSPORTS)
        table += [
            *rows(f"{name}/median", f"{title}: median", job, "median", TIME, times(1 / 500)),
            *rows(f"{name}/p99", "The same: p99, against the peer's median", job, "p99", TIME,
                  times(1 / 50), against=(job, "median")),
            *rows(f"{name}/bulk", "The bulk's share of the link meanwhile", job,
                  "bytes_per_second", OF_LINK),
        ]
    return table


def progress_rows() -> list[Row]:
    passive = Job("mpi/progress passive 1", TWO, rounds=2, tunings=TRANSPORTS)
    threaded = replace(passive, tunings=WITH_THREAD)
    overlap = Job(f"mpi/progress overlap {TRANSFER_SECONDS} {8 * MIB}", GIGABIT, rounds=2,
                  tunings=TRANSPORTS + WITH_THREAD)
    return [
        *rows("passive/default", "Fetch-and-op while the target computes", passive, "mean", TIME,
              times(1 / 1000)),
        *rows("passive/helped", "The same, against peers with their progress thread", passive,
              "mean", TIME, times(1 / 4), against=(threaded, "mean")),
        *rows("overlap/hidden", "Share of 8 MiB on gigabit hidden behind equal work", overlap,
              "hidden", SHARE, value(0.8)),
        *rows("overlap/total", "The same: total time", overlap, "total", TIME, times(1)),
    ]


def footprint_rows() -> list[Row]:
    table = []
    for hosts in (None, TWO):
        table += rows("wait", "CPU of a rank that is blocked for a second",
                      Job("mpi/footprint wait 1", hosts, rounds=1), "core_share", COST, value(0.05))
        table += rows("flood", "Growth from two million sends to a late receiver",
                      Job("mpi/footprint flood 1", hosts, rounds=1), "growth", MEMORY,
                      value(64 * MIB), peer=False)
    return table


def start_rows() -> list[Row]:
    table = []
    # Over UCX, 64 ranks of MPICH may never finish.
    for hosts, ranks, tunings in ((2, 2, ("UCX", "libfabric")), (16, 64, ("libfabric",))):
        job = Job("mpi/footprint start", "", ranks, ranks // hosts, tunings=tunings, timed=True)
        table += rows(f"start/{ranks}", f"{ranks} ranks on {hosts} hosts start and finish", job,
                      "launcher_wall", TIME, times(1))
    return table


MPI_ROWS = in_family("mpi", [*point_rows(), *halo_rows(), *urgent_rows(), *progress_rows(),
                             *footprint_rows(), *start_rows()])
