"""Lists MPI's and OpenSHMEM's C functions by part, as JSON: TREE OUTPUT COMPILER [FLAG...]."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from table import Call, read_chapter

# The first pattern that matches a whole name takes it. Otherwise its chapter's heading does.
MPI_PARTS = {
    "Large counts": r".*_c",
    "The standard ABI": r"MPI_Abi_.*",
    "Persistent collectives": r"MPI_(?![BRS]?[sS]end|Recv|Psend|Precv|Session|T_).*_init",
}
SHMEM_PARTS = {
    "Deprecated names": r"(?!shmem_).*|.*_to_all|shmem_(barrier|sync|wait_until|(\w+_)?wait)"
                        r"|shmem_[a-z]+(32|64)(?<!put32|put64|get32|get64)"
                        r"|shmem_(?!signal|ctx)[a-z0-9]+_(fetch|set|swap|cswap|f?inc|f?add)",
    "Signals": r".*signal.*",
    "Atomics": r".*_atomic_.*",
    "Waits and tests": r".*_(wait_until|test)(_(all|any|some).*)?",
    "Reductions and scans": r".*_(reduce|inscan|exscan)",
    "Other collectives": r".*_(broadcast|f?collect|alltoalls?)(mem)?|.*_(barrier|sync)(_all)?",
    "Strided puts and gets": r".*_ib?(put|get)\d*",
    "Puts and gets": r".*_(p|g|(put|get)(\d+|mem)?(_nbi)?)",
    "Ordering and locks": r".*_(fence|quiet|lock)",
    "Teams": r"shmem_team_.*",
    "Contexts and sessions": r"shmem_ctx_.*",
    "Memory": r"shmem_(malloc.*|calloc|realloc|align|free)",
    "Setup and queries": r".*",
}
# Sinew has these too: what MPI 3.0 removed, and what programs written for Sandia OpenSHMEM use.
BEYOND_MPI = (r"MPI_(Address|Errhandler_(create|get|set)"
              r"|Type_(extent|hindexed|hvector|lb|struct|ub))")
BEYOND_SHMEM = (r"shmem_((u[a-z0-9]+|int32|int64|size|ptrdiff)_(fetch|set|swap|cswap|f?inc|f?add)"
                r"|u?short_(wait_until|test)_(all|any|some).*)")

Function = tuple[str, str, str]  # Standard, part and name.


def find_part(parts: dict[str, str], name: str, otherwise: str = "") -> str:
    return next((part for part in parts if re.fullmatch(parts[part], name)), otherwise)


def names_of(call: Call) -> list[str]:
    return [call.name, f"{call.name}_c"] if "large" in call.flags else [call.name]


def mpi_functions(tree: Path) -> Iterator[Function]:
    for chapter in sorted((tree / "src/mpi/api").glob("*.api")):
        heading = re.split(r"[.\n]", chapter.read_text())[0].strip("# ")
        for call in read_chapter(chapter):
            if not call.is_standard or re.fullmatch(BEYOND_MPI, call.name):
                continue
            for name in names_of(call):
                yield "MPI 5.0", find_part(MPI_PARTS, name, heading), name


def shmem_functions(compiler: list[str], tree: Path) -> Iterator[Function]:
    header = subprocess.run([*compiler, "-std=c99", "-E", "-P", tree / "include/pshmem.h"],
                            check=True, stdout=subprocess.PIPE, text=True).stdout
    for name in re.findall(r"\bp(sh\w+|start_pes|_my_pe|_num_pes)\b", header):
        if not re.fullmatch(BEYOND_SHMEM, name):
            yield "OpenSHMEM 1.6", find_part(SHMEM_PARTS, name), name


def main(tree: str, output: str, *compiler: str) -> None:
    parts: dict[tuple[str, str], set[str]] = {}
    for standard, part, name in [*mpi_functions(Path(tree)),
                                 *shmem_functions(list(compiler), Path(tree))]:
        parts.setdefault((standard, part), set()).add(name)
    Path(output).write_text(json.dumps([
        {"standard": standard, "part": part, "names": sorted(names)}
        for (standard, part), names in sorted(parts.items())]))


if __name__ == "__main__":
    main(*sys.argv[1:])
