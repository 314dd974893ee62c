"""What the table's calls and parameters are in Fortran. C says `int` and `void *` for many things
that Fortran tells apart, so the standard's name for a parameter often decides."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from table import Call, Parameter

HANDLES = [f"MPI_{name}" for name in ("Comm", "Datatype", "Errhandler", "File", "Group", "Info",
                                      "Message", "Op", "Request", "Session", "Win")]


class Role(Enum):
    NUMBER = auto()
    HANDLE = auto()
    FILE = auto()
    LOGICAL = auto()
    STATUS = auto()
    ABSENT = auto()  # The arguments of C's main.
    NARROW = auto()  # An address or an extent, in a default integer.
    INDEX = auto()  # Of a request in an array, from 1.
    SPECIAL = auto()  # An array for which a named constant may stand.
    CHOICE = auto()  # A buffer of any type.
    POINTER = auto()  # Receives the address of new memory.
    DETACHED = auto()  # Receives that of a detached buffer, in mpi_f08 only.
    ATTRIBUTE = auto()
    STATE = auto()  # For a callback.
    CALLBACK = auto()
    TEXT = auto()
    TEXT_LENGTH = auto()  # In C it counts the terminator.
    WORDS = auto()  # An array of strings.


ROLES_BY_KEYWORD = {
    "argc": Role.ABSENT,
    "attribute_val": Role.ATTRIBUTE,
    "baseptr": Role.POINTER,
    "buffer_addr": Role.DETACHED,
    "extra_state": Role.STATE,
    **dict.fromkeys(["buflen", "pset_len"], Role.TEXT_LENGTH),
    **dict.fromkeys(["array_of_errcodes", "weights", "sourceweights", "destweights"], Role.SPECIAL),
    **dict.fromkeys(["commute", "flag", "high", "is_set", "logical_false", "logical_true",
                     "periods", "remain_dims", "reorder", "weighted"], Role.LOGICAL),
}

ROLES_BY_TYPE = {
    **dict.fromkeys(HANDLES, Role.HANDLE),
    "MPI_File": Role.FILE,
    "MPI_Status": Role.STATUS,
    "void *": Role.CHOICE,
    "char": Role.TEXT,
    "const char *": Role.TEXT,
    "char **": Role.WORDS,
}


@dataclass(frozen=True)
class Argument:
    parameter: Parameter
    role: Role
    c_type: str

    @property
    def name(self) -> str:
        return self.parameter.keyword

    @property
    def is_array(self) -> bool:
        return self.parameter.length is not None


@dataclass(frozen=True)
class Routine:
    """A call in one of its widths."""

    call: Call
    is_large: bool

    @property
    def stem(self) -> str:
        return self.call.name.removesuffix("_c")

    @property
    def name(self) -> str:
        return self.stem + "_c" * self.is_large

    @property
    def arguments(self) -> list[Argument]:
        return [Argument(each, find_role(self.call, each),
                         (self.is_large and each.kind.large_type) or each.kind.c_type)
                for each in self.call.parameters]

    def has(self, role: Role) -> bool:
        return any(each.role is role for each in self.arguments)

    def takes(self, name: str) -> bool:
        return any(each.keyword == name for each in self.call.parameters)

    @property
    def result(self) -> str:
        """The C type that it returns, if it is a function."""
        return "" if self.name.startswith("MPIX_Query") else self.call.returns

    @property
    def is_in_mpif(self) -> bool:
        return not self.is_large

    @property
    def is_in_f08(self) -> bool:
        return "legacy" not in self.call.flags

    @property
    def f08_name(self) -> str:
        return self.name + ("_f08ts" if self.has(Role.CHOICE) else "_f08")


def find_role(call: Call, parameter: Parameter) -> Role:
    names = {each.keyword for each in call.parameters}
    if parameter.keyword in ROLES_BY_KEYWORD:
        return ROLES_BY_KEYWORD[parameter.keyword]
    if parameter.keyword == "argv" and "argc" in names:
        return Role.ABSENT
    if parameter.keyword in ("index", "array_of_indices") and "array_of_requests" in names:
        return Role.INDEX
    if "_function" in parameter.word:
        return Role.CALLBACK
    if "legacy" in call.flags and parameter.kind.c_type == "MPI_Aint":
        return Role.NARROW
    return ROLES_BY_TYPE.get(parameter.kind.c_type, Role.NUMBER)


def find_routines(calls: list[Call]) -> list[Routine]:
    only_in_c = (r"MPI_T_.*|.*_(f|f08|c)2(f|f08|c)|.*_(from|to)int|MPII_.*"
                 r"|MPIX_(Async|Grequest|Type_iov).*|MPIX_.*_x")
    routines = []
    for call in calls:
        if re.fullmatch(only_in_c, call.name):
            continue
        routines.append(Routine(call, call.name.endswith("_c")))
        # A generic name cannot tell an address from a count, which are of one kind.
        if "large" in call.flags and any(each.kind.large_type and each.kind.c_type == "int"
                                         for each in call.parameters):
            routines.append(Routine(call, True))
    return routines
