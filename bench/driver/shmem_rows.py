"""The OpenSHMEM jobs that the benchmark runs, and their rows."""

from __future__ import annotations

from dataclasses import replace

from model import Job, Row, Side
from rows import (BANDWIDTH, COST, COUNT, GIGABIT, GIGABIT_BYTES_PER_SECOND, KIB, LOSSY, MEMORY,
                  MIB, OF_LINK, RATE, SEGMENTS, SHARE, STEERED, TIME, TWO, between_hosts,
                  in_family, rows, times, value)

COLLECTIVES = ("large segments", "ob1", "basic collectives")


def operation_rows() -> list[Row]:
    latency, rate = Job("shmem/point latency 0.2", rounds=5), Job("shmem/point rate 0.2")
    bandwidth = Job("shmem/point bandwidth 0.3", rounds=5)
    fetch_add = Job("shmem/point fetch-add 0.2", rounds=5)
    far_latency = between_hosts(latency, ("default",))
    far_fetch_add = between_hosts(fetch_add, ("default",))
    busy = Job("shmem/point busy 1", TWO, rounds=2)
    lone = Job("shmem/point lone-put 0.2", TWO, rounds=5)
    put = "8-byte put, half round trip"
    scattered = "Scattered 8-byte puts"
    while_busy = "Fetch-add while the target computes"
    lone_title = "Lone put to a rank that only loads"
    half = "half_round_trip"
    return [
        *rows("latency", put, latency, half, TIME, times(1)),
        *rows("latency", put, far_latency, half, TIME, times(0.25), only=Side.REFLEX),
        *rows("latency", put, far_latency, half, TIME, times(0.6), only=Side.THREAD),
        *rows("rate", scattered, rate, "puts_per_second", RATE, times(1)),
        *rows("rate", scattered, between_hosts(rate), "puts_per_second", RATE, times(20)),
        *rows("bandwidth", "1 MiB puts", bandwidth, "bytes_per_second", BANDWIDTH, times(0.95)),
        *rows("bandwidth", "1 MiB puts", between_hosts(bandwidth), "bytes_per_second", BANDWIDTH,
              times(1.5)),
        *rows("fetch-add", "Fetch-add", fetch_add, "mean", TIME, times(1)),
        *rows("fetch-add", "Fetch-add", far_fetch_add, "mean", TIME, times(0.75)),
        *rows("busy", f"{while_busy}, against an idle target", busy, "mean", TIME, times(1.5),
              against=(far_fetch_add, "mean"), own=True, only=Side.REFLEX),
        *rows("busy", while_busy, busy, "mean", TIME, times(1 / 1000), only=Side.THREAD),
        *rows("lone-put", f"{lone_title}, against one that waits", lone, half, TIME, times(1.5),
              against=(far_latency, half), own=True, only=Side.REFLEX),
        *rows("lone-put", lone_title, lone, half, TIME, peer=False, only=Side.THREAD),
    ]


def tax_rows() -> list[Row]:
    table = rows("tax/idle", "Slowdown of a memory-bound loop when nothing arrives",
                 Job("shmem/tax idle 0.4", TWO), "slowdown", COST, value(0.01), peer=False)
    for hosts in (None, TWO):
        job = Job("shmem/tax symmetric 0.1", hosts, rounds=5)
        for figure, loop in (("sweep", "a sweep"), ("random", "random updates")):
            table += rows(f"tax/symmetric-{figure}", f"Slowdown of {loop} in symmetric memory",
                          job, figure, COST, value(0.05), peer=False)
    for name, hosts, how in (("serving", TWO, ""), ("steered", STEERED, ", on its own core")):
        job = Job("shmem/tax serving 0.4", hosts, rounds=2)
        for rate in (10_000, 100_000):
            table += rows(f"tax/{name}-{rate}", f"Slowdown while serving {rate:,} a second{how}",
                          job, f"slowdown_{rate}", COST, peer=False)
        table += rows(f"tax/{name}-rate", "The same: operations really served", job,
                      "served_100000", RATE, peer=False)
    return table


def footprint_rows() -> list[Row]:
    table = rows("start", "Two ranks start and finish", Job("shmem/footprint start", rounds=5),
                 "wall", TIME, times(0.5))
    for hosts in (None, TWO):
        wait = Job("shmem/footprint wait 1", hosts, rounds=1)
        memory = replace(wait, command="shmem/footprint memory")
        table += rows("wait", "CPU of a rank that waits a second", wait, "core_share", COST,
                      value(0.05))
        table += rows("memory", "Memory of an idle rank", memory, "memory_bytes", MEMORY,
                      value(16 * MIB))
    return table


def urgent_rows() -> list[Row]:
    same = Job("shmem/urgent same-thread 2.5", GIGABIT, rounds=2)
    third = Job("shmem/urgent third-host 2.5", GIGABIT, ranks=3, rounds=1, tunings=("yield",))
    threads = Job("shmem/urgent three-threads 2.5", GIGABIT, rounds=1, tunings=("yield",))
    during = "4-byte round trip during 16 MiB on gigabit"
    two_host_median = (same, "median")
    table = [
        *rows("urgent/median", f"{during}: median", same, "median", TIME, times(1 / 500)),
        *rows("urgent/p99", "The same: p99, against the peer's median", same, "p99", TIME,
              times(1 / 50), against=two_host_median),
        *rows("urgent/worst", "The same: worst", same, "worst", TIME),
        *rows("urgent/samples", "The same: round trips timed", same, "samples", COUNT),
        *rows("urgent/bulk", "The bulk's share of the link meanwhile", same, "bytes_per_second",
              OF_LINK, value(0.9 * GIGABIT_BYTES_PER_SECOND)),
    ]
    for name, job, title in (("third-host", third, "Bulk from a third host"),
                             ("threads", threads, "Three threads a rank")):
        table += [
            *rows(f"{name}/p99", f"{title}: p99, against the peer's median above", job, "p99",
                  TIME, times(1 / 50), against=two_host_median),
            *rows(f"{name}/p99-alike", f"{title}: p99, against the peer's p99", job, "p99", TIME),
            *rows(f"{name}/median", f"{title}: median", job, "median", TIME),
            *rows(f"{name}/bulk", f"{title}: the bulk's share of the link", job,
                  "bytes_per_second", OF_LINK),
        ]
    return table + [
        *rows("threads/scheduler", "Three threads a rank: the scheduler's share of the slowest 1 %",
              threads, "scheduler_share", COST),
        *rows("threads/p99-running", "Three threads a rank: p99 without time in the run queue",
              threads, "p99_outside_run_queue", TIME),
    ]


def network_rows() -> list[Row]:
    lossy_latency = Job("shmem/point latency 1.5", LOSSY, rounds=2)
    lossy_bandwidth = Job("shmem/point bandwidth 0.7", LOSSY, rounds=2, tunings=SEGMENTS)
    one_link = Job("shmem/point bandwidth 0.4", GIGABIT, rounds=2)
    two_links = replace(one_link, hosts=f"{GIGABIT} --links 2")
    incast = Job("shmem/sharing incast 1.5", GIGABIT, ranks=8, rounds=1, tunings=("yield",))
    quarter = value(GIGABIT_BYTES_PER_SECOND / 4)
    speed = "bytes_per_second"
    table = [
        *rows("loss/round-trip", "Mean round trip at 1 % loss", lossy_latency, "round_trip", TIME,
              times(1 / 50)),
        *rows("loss/bandwidth", "1 MiB puts at 1 % loss", lossy_bandwidth, speed, BANDWIDTH,
              times(1.2)),
        *rows("two-links", "Two gigabit links, against one", two_links, speed, BANDWIDTH,
              times(1.8), against=(one_link, speed), own=True),
        *rows("incast/total", "Seven senders to one gigabit receiver: share of the link", incast,
              speed, OF_LINK, value(0.85 * GIGABIT_BYTES_PER_SECOND)),
        *rows("incast/least", "The same: the slowest sender, of its fair share", incast,
              "least_share", SHARE, value(0.5)),
    ]
    for algorithm in ("cubic", "bbr"):
        tcp = Job(f"shmem/sharing beside-{algorithm} 2 {4 * MIB}", GIGABIT, rounds=2)
        table += rows(f"tcp/{algorithm}/puts",
                      f"Beside TCP ({algorithm}) on gigabit: the puts' share of the link", tcp,
                      speed, OF_LINK, quarter, peer=False)
        table += rows(f"tcp/{algorithm}/stream", "The same: TCP's share", tcp, f"tcp_{speed}",
                      OF_LINK, quarter, peer=False)
    for count in (16, 128):
        job = Job("shmem/footprint all-pairs 0.5", "", ranks=count, rounds=1)
        for name, title, figure, unit in (("start", "start-up", "start", TIME),
                                          ("exchange", "checked all-to-all", "exchange", TIME),
                                          ("memory", "memory of a rank", "memory_bytes", MEMORY)):
            table += rows(f"scale/{count}-{name}", f"{count} hosts: {title}", job, figure, unit,
                          peer=False)
    return table


def collective_rows() -> list[Row]:
    table = []
    for hosts, small, large in ((None, times(1), times(1)), (TWO, times(0.6), times(0.9))):
        barrier = Job("shmem/collective barrier 0.1", hosts, tunings=COLLECTIVES)
        table += rows("collective/barrier", "Barrier", barrier, "mean", TIME, small)
        for kind in ("sum", "broadcast", "all-to-all"):
            job = replace(barrier, command=f"shmem/collective {kind} 0.05", rounds=2)
            if kind == "sum":
                table += rows("collective/sum-8", "Sum of 8 bytes", job, "8", TIME, small)
            for size, text in ((KIB, "1 KiB"), (64 * KIB, "64 KiB"), (4 * MIB, "4 MiB")):
                table += rows(f"collective/{kind}-{text.replace(' ', '')}",
                              f"{kind.capitalize()} of {text}", job, str(size), TIME, large)
    crowded = Job("shmem/collective barrier 0.2", ranks=8, cores=2, tunings=("yield", "yield, ob1"))
    late = Job("shmem/collective late-rank 1", "--pin", ranks=8, rounds=2, counters=True)
    return table + [
        *rows("crowded", "Barrier of 8 ranks on 2 cores", crowded, "mean", TIME, times(0.5)),
        *rows("late-rank/delay", "Broadcast on 8 hosts past a rank that computes", late, "delay",
              TIME, value(1e-3), peer=False),
        *rows("late-rank/forwarded", "The same: steps that the reflex forwarded", late,
              "reflex_forwarded", COUNT, value(1), peer=False, only=Side.REFLEX),
    ]


SHMEM_ROWS = in_family("shmem", [*operation_rows(), *tax_rows(), *footprint_rows(), *urgent_rows(),
                                 *network_rows(), *collective_rows()])
