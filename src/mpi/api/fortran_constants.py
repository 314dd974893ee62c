"""Fortran's constants, read from the C headers, and mpif.h."""

import re
from dataclasses import dataclass
from pathlib import Path

from fortran_roles import HANDLES

# The named constants that are known by their address. src/mpi/fortran/special.h has the layout.
COMMON_BLOCKS = {
    "MPIPRIV1": ["MPI_BOTTOM", "MPI_IN_PLACE", "MPI_STATUS_IGNORE(MPI_STATUS_SIZE)"],
    "MPIPRIV2": ["MPI_STATUSES_IGNORE(MPI_STATUS_SIZE,1)", "MPI_ERRCODES_IGNORE(1)"],
    "MPIPRIVC": ["MPI_ARGVS_NULL(1,1)", "MPI_ARGV_NULL(1)"],
    "MPIFCMB5": ["MPI_UNWEIGHTED(1)"],
    "MPIFCMB9": ["MPI_WEIGHTS_EMPTY(1)"],
    "MPIFCMBA": ["MPI_BUFFER_AUTOMATIC(1)"],
}
KEYED_OBJECTS = ["Comm", "Type", "Win"]
PREDEFINED_CALLBACKS = ["MPI_CONVERSION_FN_NULL"] + [
    f"MPI_{owner}{action}_FN" for owner in ["", *(f"{each.upper()}_" for each in KEYED_OBJECTS)]
    for action in ("DUP", "NULL_COPY", "NULL_DELETE")]
FUNCTIONS = {"MPI_WTIME": "REAL(8)", "MPI_WTICK": "REAL(8)",
             "MPI_AINT_ADD": "INTEGER(8)", "MPI_AINT_DIFF": "INTEGER(8)"}


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    handle: str = ""  # Its type, if it is one.

    def as_integer(self) -> str:
        kind = "(8)" * (self.name == "MPI_DISPLACEMENT_CURRENT")
        return f"INTEGER{kind}, PARAMETER :: {self.name} = {self.value}"


def read_c_constants(text: str) -> dict[str, Constant]:
    found = {}
    number = r"\(?(?:\((MPI_\w+)\))?(-?(?:0x[0-9a-f]+|\d+))\)?(?: */\*.*)?"
    for name, handle, digits in re.findall(rf"^#define (MPI_\w+) {number}$", text, re.M):
        value = int(digits, 0)
        if handle in ("", *HANDLES):
            found[name] = Constant(name, value - (1 << 32) * (value >= 1 << 31), handle)
    for name, original in re.findall(r"^#define (MPI_\w+) (MPI_\w+)$", text, re.M):
        if original in found:
            found[name] = Constant(name, found[original].value, found[original].handle)
    for members in re.findall(r"^enum \{([^}]*)\}", text, re.M):
        value = -1
        for name, digits in re.findall(r"^ +(MPI_\w+)(?: = (\d+))?", members, re.M):
            value = int(digits) if digits else value + 1
            found[name] = Constant(name, value)
    return found


def read_constants(include: Path) -> list[Constant]:
    in_c = read_c_constants((include / "mpi.h").read_text()
                            + (include / "sinew/mpi_constants.h").read_text())
    keys = [*range(in_c["MPI_TAG_UB"].value, in_c["MPI_APPNUM"].value + 1),
            *range(in_c["MPI_WIN_BASE"].value, in_c["MPI_WIN_MODEL"].value + 1)]
    constants = [Constant(f"MPI_{name}_KIND", 8) for name in ("ADDRESS", "COUNT", "OFFSET")]
    constants += [Constant("MPI_INTEGER_KIND", 4),
                  Constant("MPI_STATUS_SIZE", in_c["MPI_F_STATUS_SIZE"].value)]
    constants += [Constant(f"MPI_{name}", in_c[f"MPI_F_{name}"].value + 1)
                  for name in ("SOURCE", "TAG", "ERROR")]
    for name, each in in_c.items():
        # A predefined key has the next number in Fortran, and a string has no terminator.
        if not name.startswith(("MPI_T_", "MPI_F_")):
            value = each.value + (each.value in keys) - name.startswith("MPI_MAX_")
            constants.append(Constant(name, value, each.handle))
    return constants


def capabilities(has_descriptors: bool) -> list[str]:
    return [f"LOGICAL, PARAMETER :: MPI_{name} = .{str(has_descriptors).upper()}."
            for name in ("SUBARRAYS_SUPPORTED", "ASYNC_PROTECTS_NONBLOCKING")]


def shared_with_mpif() -> list[str]:
    """What mpif.h and the module mpi both declare, after their constants."""
    lines = capabilities(False) + [f"EXTERNAL {name}" for name in PREDEFINED_CALLBACKS]
    for block, members in COMMON_BLOCKS.items():
        lines += [f"{'CHARACTER' if 'ARGV' in each else 'INTEGER'} {each}" for each in members]
        lines += [f"COMMON /{block}/ {', '.join(each.partition('(')[0] for each in members)}",
                  f"SAVE /{block}/"]
    return lines


def mpif_header(constants: list[Constant]) -> str:
    """It suits both source forms: statements are within columns 7 to 72, and none is continued."""
    lines = [each.as_integer() for each in constants] + shared_with_mpif()
    lines += [f"{result}, EXTERNAL :: {name}, P{name}" for name, result in FUNCTIONS.items()]
    return "".join(f"      {line}\n" for line in lines)
