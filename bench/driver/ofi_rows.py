"""The jobs over libfabric that the benchmark runs, and their rows."""

from __future__ import annotations

from model import Job, Row, Side, Source
from rows import BANDWIDTH, COST, GIGABIT, RATE, TIME, TWO, in_family, times, value

PROVIDER = "tcp;ofi_rxm"


def latency_rows() -> list[Row]:
    send = Job("mpi/point latency 0.5", TWO, rounds=5, provider=PROVIDER, tunings=("pingpong",))
    put = Job("shmem/point latency 0.5", TWO, rounds=5, provider=PROVIDER)
    return [
        Row(f"latency/{name}", f"{title}, half round trip", TIME,
            Source(job, "half_round_trip", Side.OFI), Source(send, "half_round_trip", Side.PEER),
            times(1.15))
        for name, title, job in (("send", "4-byte send", send), ("put", "8-byte put", put))
    ]


def throughput_rows() -> list[Row]:
    table = []
    for case, title, figure, unit in (
        ("rate", "8-byte messages, windows of 64", "messages_per_second", RATE),
        ("bandwidth", "1 MiB messages", "bytes_per_second", BANDWIDTH),
    ):
        job = Job(f"mpi/point {case} 0.2", TWO, provider=PROVIDER, tunings=("libfabric",))
        table.append(Row(case, title, unit, Source(job, figure, Side.OFI),
                         Source(job, figure, Side.PEER), None))
    return table


def promise_rows() -> list[Row]:
    return [
        Row(name, title, unit,
            Source(Job(command, hosts, rounds=1, provider=PROVIDER), figure, Side.OFI),
            None, target)
        for name, title, command, hosts, figure, unit, target in (
            ("passive", "Fetch-and-op while the target computes", "mpi/progress passive 1", TWO,
             "mean", TIME, None),
            ("urgent", "4-byte round trip during 16 MiB on gigabit: median",
             "mpi/urgent same-thread 1.5", GIGABIT, "median", TIME, None),
            ("wait", "CPU of a rank that is blocked for a second", "mpi/footprint wait 1", TWO,
             "core_share", COST, value(0.05)),
        )
    ]


OFI_ROWS = in_family("ofi", [*latency_rows(), *throughput_rows(), *promise_rows()])
