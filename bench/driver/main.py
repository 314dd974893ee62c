"""Builds the benchmarks with Sinew and each installed peer, runs them in turn, and prints a table.

The status is 1 if one of Sinew's jobs failed. A missed target shows only in the table.
"""

from __future__ import annotations

import argparse
import os
import platform
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

from application_rows import APPLICATION_ROWS
from chess_rows import CHESS_ROWS
from dsm_rows import DSM_ROWS
from file_rows import FILE_ROWS
from floor_rows import FLOOR_ROWS
from libraries import Sinew
from measure import Series, measure
from model import Row, Side
from mpi_rows import MPI_ROWS
from ofi_rows import OFI_ROWS
from peers import Peer, installed_peers
from report import table
from shmem_rows import SHMEM_ROWS
from strided_rows import STRIDED_ROWS
from user_rows import USER_ROWS

ROWS = [*FLOOR_ROWS, *SHMEM_ROWS, *MPI_ROWS, *STRIDED_ROWS, *FILE_ROWS, *APPLICATION_ROWS,
        *CHESS_ROWS, *DSM_ROWS, *OFI_ROWS, *USER_ROWS]
FOOTNOTE = """Rows that end in `local` ran on one host. The others ran on test hosts, with the
`reflex` or with the progress `thread`. Between test hosts there is no wire or interrupt, and the
reflex runs on the sender's core: those figures show software cost, not a real NIC's latency."""


def matches(row: Row, pattern: str) -> bool:
    return fnmatch(f"/{row.name}/", f"*/{pattern}/*")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("build", type=Path, help="Sinew's build directory or installed tree")
    parser.add_argument("patterns", nargs="*", metavar="pattern",
                        help="parts of row names, such as latency, rate/reflex or 'tax/s*'")
    parser.add_argument("--rounds", type=int, help="run every job this often")
    parser.add_argument("--list", action="store_true", help="only list the rows")
    parser.add_argument("--no-peer", action="store_true", help="run only Sinew")
    parser.add_argument("--verbose", action="store_true", help="print each command and its figures")
    arguments = parser.parse_intermixed_args()
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    for pattern in arguments.patterns:
        if not any(matches(row, pattern) for row in ROWS):
            parser.error(f"no row matches {pattern}; --list shows them")
    if not arguments.list and not (arguments.build / "bin" / "oshcc").exists():
        parser.error(f"{arguments.build} has no bin/oshcc; build Sinew first")
    return arguments


def plan(rows: list[Row], sinew: Sinew, peers: list[Peer]) -> list[Series]:
    sources = (source for row in rows for source in (row.source, row.against) if source)
    all_series = []
    for job, side in dict.fromkeys((source.job, source.side) for source in sources):
        if side is Side.PEER:
            all_series += [Series(job, side, peer, each) for peer in peers
                           for each in peer.tunings(job)]
        else:
            all_series.append(Series(job, side, sinew, side.value))
    return all_series


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return f"{model[1] if model else platform.machine()}, {cores} cores, Linux {platform.release()}"


def main() -> int:
    arguments = parse_arguments()
    rows = [row for row in ROWS if any(matches(row, each) for each in arguments.patterns or ["*"])]
    if arguments.list:
        print("\n".join(f"{row.name:42} {row.title}" for row in rows))
        return 0
    build = arguments.build.resolve()
    all_series = plan(rows, Sinew(build), [] if arguments.no_peer else installed_peers(build))
    measure(all_series, arguments.rounds, arguments.verbose)
    print(f"{describe_machine()}.\n\n{table(rows, all_series)}\n\n{FOOTNOTE}")
    return any(each.trouble == "failed" and each.side is not Side.PEER for each in all_series)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"bench/run: {error.cmd[0]} could not build a benchmark")
    except KeyboardInterrupt:
        sys.exit("bench/run: interrupted")
