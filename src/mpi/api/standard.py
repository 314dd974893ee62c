"""Writes, from the table, the standard ABI's header and the entry points of its library. Each
translates its arguments to MPICH's ABI, makes that call, and translates the results.
Usage: standard.py HEADER_DIRECTORY ADAPTERS_H DIRECTORY CHAPTER..."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from generate import NATIVE_PREFIX, declarations, declare, forms, prototype, public_type, update
from standard_constants import HANDLES, public_header, translations
from table import Call, Parameter, read_chapter

LEFT_OUT = (r"MPI_(.*_(f|f08|c)2(f|f08|c)|Address|Errhandler_(create|get|set)"
            r"|Type_(extent|hindexed|hvector|lb|struct|ub))")

# C says `int` and `void *` for all of these, so the standard's name for the parameter decides.
FAMILIES_BY_KEYWORD = {keyword: family for family, keywords in {
    "rank": "dest source root target_rank rank rank_source rank_dest ranks1 ranks2",
    "tag": "tag sendtag recvtag",
    "error": "error errorcode errorclass",
    "key": "keyval comm_keyval type_keyval win_keyval",
    "mode": "amode assert",
    "thread_level": "required provided",
    "distribution": "array_of_distribs",
    "block_size": "array_of_dargs",
    "type_class": "typeclass",
    "likeness": "result",
    "topology": "status",
    "binding": "bind",
    "variable_class": "var_class",
    "source_order": "ordering",
    **{same: same for same in ("order", "combiner", "split_type", "lock_type", "whence",
                               "verbosity", "scope", "cb_safety")},
}.items() for keyword in keywords.split()}
BUFFERS = {"buf", "buffer", "sendbuf", "recvbuf", "inbuf", "inoutbuf"}
WEIGHTS = {"weights", "sourceweights", "destweights"}

# For arrays whose row gives no length, by call and keyword.
LENGTHS = [
    (r".*[Nn]eighbor_alltoallw.* sendtypes", "MPII_Comm_shape(handle_in(comm)).destinations"),
    (r".*[Nn]eighbor_alltoallw.* recvtypes", "MPII_Comm_shape(handle_in(comm)).sources"),
    (r".* sendtypes", "buffer_in(sendbuf) == MPI_IN_PLACE ? 0 : "
                      "MPII_Comm_shape(handle_in(comm)).peers"),
    (r".* recvtypes", "MPII_Comm_shape(handle_in(comm)).peers"),
    (r".* array_of_info", "MPII_Comm_shape(handle_in(comm)).rank == root ? count : 0"),
    (r"MPI_Type_get_contents.* array_of_datatypes", "max_datatypes"),
    (r"MPI_T_event_get_info array_of_datatypes", "num_elements ? *num_elements : 0"),
]


def family_of(parameter: Parameter) -> str:
    """What a parameter is translated as, if it is a handle, a status or a number."""
    c_type = parameter.kind.c_type
    if c_type.removeprefix("MPI_") in HANDLES or c_type == "MPI_Status":
        return c_type.removeprefix("MPI_").lower()
    is_number = c_type in ("int", "MPI_T_cb_safety", "MPI_T_source_order")
    is_translated = is_number and parameter.word != "verbatim"
    return FAMILIES_BY_KEYWORD.get(parameter.keyword, "") if is_translated else ""


def is_handle(parameter: Parameter) -> bool:
    return parameter.kind.c_type.removeprefix("MPI_") in HANDLES


def standard_type(parameter: Parameter, large: bool) -> str:
    if is_handle(parameter):
        return "standard_handle"
    c_type = public_type(parameter, large)
    return "struct standard_status" if c_type == "MPI_Status" else c_type


def inward(parameter: Parameter, value: str) -> str:
    family = family_of(parameter)
    return f"{'handle' if is_handle(parameter) and family != 'file' else family}_in({value})"


@dataclass
class Entry:
    """The parts of one function. The translation of a parameter is held in NAME_."""

    call: Call
    before: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    def length_of(self, parameter: Parameter) -> str:
        known = (length for pattern, length in LENGTHS
                 if re.fullmatch(pattern, f"{self.call.name} {parameter.keyword}"))
        return parameter.length or next(known)

    def add_place(self, parameter: Parameter, theirs: str, ours: str) -> tuple[str, str]:
        """The first value of our copy of the program's, and what writes a change back."""
        family = family_of(parameter)
        if family == "status":
            first = f"status_{'blank' if parameter.is_written else 'copy'}(&{theirs})"
            return first, f"status_out(&{ours}, &{theirs});" * parameter.is_written
        blank = f"({parameter.kind.c_type})UNWRITTEN"
        first = blank if "out" in parameter.modifiers else inward(parameter, theirs)
        writing = f"if ({ours} != {first}) {theirs} = {family}_out({ours});"
        return first, writing * (parameter.is_written and "mutable" not in parameter.modifiers)

    def add_pointer(self, parameter: Parameter) -> None:
        name, c_type = parameter.name, parameter.kind.c_type
        first, writing = self.add_place(parameter, f"*{name}", f"{name}_")
        absent = "MPI_STATUS_IGNORE" if c_type == "MPI_Status" else "NULL"
        self.before += [f"{c_type} {name}_;", f"if ({name}) {name}_ = {first};"]
        self.arguments.append(f"{name} ? &{name}_ : {absent}")
        self.after += [f"if ({name}) {{ {writing} }}"] * bool(writing)

    def add_array(self, parameter: Parameter) -> None:
        name, c_type = parameter.name, parameter.kind.c_type
        first, writing = self.add_place(parameter, f"{name}[i]", f"{name}_[i]")
        absent = "MPI_STATUSES_IGNORE" if c_type == "MPI_Status" else "NULL"
        loop = f"for (long i = 0; i < {name}_count; i++)"
        self.before += [
            f"long {name}_count = {name} ? ({self.length_of(parameter)}) : 0;",
            f"{c_type} {name}_few[FEW], *{name}_ = ROOM({name}_few, {name}_count);",
            f"{loop} {name}_[i] = {first};"]
        self.arguments.append(f"{name} ? {name}_ : {absent}")
        self.after += [f"{loop} {{ {writing} }}"] * bool(writing)
        self.after.append(f"if ({name}_ != {name}_few) free({name}_);")

    def add(self, parameter: Parameter) -> None:
        name, keyword = parameter.name, parameter.keyword
        if keyword in BUFFERS and parameter.kind.c_type == "void *":
            self.arguments.append(f"buffer_in({name})")
        elif keyword in WEIGHTS:
            self.arguments.append(f"weights_in({name})")
        elif parameter.word == "MPI_T_pvar_handle" and not parameter.is_written:
            self.arguments.append(f"variable_handle_in({name})")
        elif not family_of(parameter) or \
                (self.call.name.startswith("MPI_Status_get") and parameter.is_written):
            self.arguments.append(name)
        elif parameter.length is not None:
            self.add_array(parameter)
        elif "*" in declare(parameter, "T"):
            self.add_pointer(parameter)
        else:
            self.arguments.append(inward(parameter, name))
        if keyword == "buffer_addr":
            self.after.append(f"if (code_ == MPI_SUCCESS) detached_out({name});")


def body(call: Call, callee: str) -> list[str]:
    if call.name.endswith(("_toint", "_fromint")):
        return [f"return (unsigned){call.parameters[0].name};"]
    entry = Entry(call)
    for parameter in call.parameters:
        entry.add(parameter)
    invocation = f"{callee}({', '.join(entry.arguments)})"
    if call.returns:
        return [f"return {invocation};"]
    return [*entry.before, f"int code_ = {invocation};", *entry.after,
            "return LIKELY(code_ == MPI_SUCCESS) ? code_ : outcome_out(code_);"]


def entry_point(call: Call, large: bool, adapters: set[str]) -> str:
    name = call.name + "_c" * large
    adapter = f"adapt_{name[4:].lower()}"
    result = "standard_handle" if call.name.endswith("_fromint") else call.returns or "int"
    parameters = [declare(each, standard_type(each, large)) for each in call.parameters]
    listed = ", ".join(parameters + ["..."] * call.is_variadic) or "void"
    lines = body(call, adapter if adapter in adapters else NATIVE_PREFIX + name)
    text = "".join(f"    {line}\n" for line in lines)
    return (f"\nstatic {result} enter_{name}({listed})\n{{\n{text}}}\n"
            f"EXPORT(enter_{name}, {name});\nEXPORT(enter_{name}, P{name});\n")


def main(include: str, adapters_header: str, directory: str, *chapters: str) -> None:
    calls = [call for each in chapters for call in read_chapter(Path(each))
             if call.is_standard and not re.fullmatch(LEFT_OUT, call.name)]
    widths = [(call, large) for call in calls for large in forms(call)]
    adapters = set(re.findall(r"\badapt_\w+", Path(adapters_header).read_text()))
    update(Path(include, "mpi_abi_constants.h"), public_header())
    update(Path(include, "mpi_abi_functions.h"), declarations(calls))
    update(Path(directory, "translations.h"), translations())
    update(Path(directory, "natives.h"),
           "".join(f"{prototype(call, NATIVE_PREFIX, large)};\n" for call, large in widths))
    update(Path(directory, "entries.c"),
           '#include "mpi/export.h"\n#include "mpi/standard/adapters.h"\n'
           + "".join(entry_point(call, large, adapters) for call, large in widths))


if __name__ == "__main__":
    main(*sys.argv[1:])
