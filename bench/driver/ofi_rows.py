"""The jobs over libfabric that the benchmark runs, and their rows."""

from __future__ import annotations

from model import Job, Row, Side, Source
from rows import BANDWIDTH, RATE, TIME, TWO, in_family, times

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
        table.append(Row(f"{case}/send", title, unit, Source(job, figure, Side.OFI),
                         Source(job, figure, Side.PEER), None))
    return table


OFI_ROWS = in_family("ofi", [*latency_rows(), *throughput_rows()])
