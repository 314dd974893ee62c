"""Writes, from the table, mpif.h and the sources of the Fortran library and modules.
Usage: fortran.py C_HEADER_DIRECTORY MPIF_H DIRECTORY CHAPTER..."""

import sys
from pathlib import Path

from fortran_constants import mpif_header, read_constants
from fortran_entries import entries
from fortran_modules import modules
from fortran_roles import find_routines
from fortran_symbols import module_symbols
from generate import update
from table import read_chapter

NOTICE = "! Sinew's MPI, with the ABI of MPICH. Generated from src/mpi/api.\n"


def includes(*names: str) -> str:
    return "".join(f'#include "mpi/{name}.h"\n' for name in names)


def main(include: str, mpif: str, directory: str, *chapters: str) -> None:
    constants = read_constants(Path(include))
    routines = find_routines([call for each in chapters for call in read_chapter(Path(each))])
    update(Path(mpif), mpif_header(constants), NOTICE)
    update(Path(directory, "modules.f90"), modules(routines, constants), NOTICE)
    update(Path(directory, "symbols.c"),
           includes("export", "fortran/helpers") + module_symbols(constants))
    update(Path(directory, "entries.c"),
           includes("export", "fortran/callbacks", "fortran/section", "fortran/special",
                    "fortran/text") + "".join(map(entries, routines)))


if __name__ == "__main__":
    main(*sys.argv[1:])
