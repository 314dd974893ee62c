"""Reads the benchmark's table, and has gnuplot draw the headline ratios as SVG."""

from __future__ import annotations

import re
import subprocess
import sys

from main import ROWS
from report import HEADINGS

HEADLINES = {
    "mpi/urgent/median/reflex": "4 bytes past 16 MiB, on gigabit",
    "shmem/rate/reflex": "Scattered 8-byte puts",
    "mpi/rate/reflex": "MPI message rate",
    "shmem/latency/reflex": "8-byte put",
    "mpi/latency/reflex": "4-byte MPI send",
    "mpi/halo/512B/reflex": "Halo exchange and allreduce, 512 B faces",
    "mpi/halo/18KiB/reflex": "The same, 18 KiB faces",
    "mpi/bandwidth/reflex": "1 MiB MPI messages",
    "strided/small-64KiB/reflex": "64 KiB of a strided datatype",
}

SCRIPT = """
set terminal svg size 760,310 font "sans-serif,13" background "white"
set logscale x
set xrange [0.3:3000]
set yrange [*:*] reverse
set offsets 0, 0, 0.3, 0.3
set xtics nomirror ("1×" 1, "10×" 10, "100×" 100, "1,000×" 1000)
set lmargin at screen 0.42
set ytics scale 0
set xlabel "Speed between two hosts, over the best peer's"
set border 1
set grid xtics
unset key
plot $rows using 2:0:(1):2:($0 - 0.33):($0 + 0.33):($2 < 1 ? 0xc0392b : 0x2471a3):ytic(1) \\
        with boxxyerror fill solid noborder linecolor rgb variable, \\
    $rows using ($2 < 1 ? 1 : $2):0:3 with labels left offset 0.5, 0
"""


def advantage(name: str, table: str) -> float:
    """How many times better Sinew did."""
    line = re.search(rf"^\| `?{re.escape(name)}`? \|.*", table, re.MULTILINE)
    cell = line[0].split("|")[1 + HEADINGS.index("Ratio")].strip() if line else ""
    if not cell:
        sys.exit(f"bench/plot: the table on its input has no ratio for {name}")
    number = float(cell.removeprefix("1/").removesuffix("×").replace(",", ""))
    ratio = 1 / number if cell.startswith("1/") else number
    row = next(row for row in ROWS if row.name == name)
    return ratio if row.unit.more_is_better else 1 / ratio


def main() -> int:
    table = sys.stdin.read()
    lines = []
    for name, title in HEADLINES.items():
        times = advantage(name, table)
        rounded = float(f"{times:.2g}")
        lines.append(f'"{title}" {times} "{rounded:,g}×"')
    data = "\n".join(["$rows << END", *lines, "END"])
    return subprocess.run(["gnuplot"], input=data + SCRIPT, text=True).returncode


if __name__ == "__main__":
    sys.exit(main())
