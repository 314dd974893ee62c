"""Writes, from the table, mpi.h's prototypes, and for each chapter the C bindings and a header
that declares what they call. Usage: generate.py PUBLIC_HEADER DIRECTORY CHAPTER..."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from table import KINDS, Call, Parameter, read_chapter

NOTICE = "/* Generated from the table in src/mpi/api. */\n"
# The standard ABI's library has the same names as this one, so it reaches each call by a third.
NATIVE_PREFIX = "MPII_Native_"


def declare(parameter: Parameter, c_type: str) -> str:
    is_array = parameter.length is not None
    is_read_only = not parameter.is_written and "mutable" not in parameter.modifiers
    if "const" in parameter.modifiers or (is_array and is_read_only):
        c_type = f"const {c_type}"
    # GCC warns of an overflow when a constant address is passed for a parameter with brackets.
    if is_array and c_type != "MPI_Status":
        if parameter.name.endswith("weights"):
            return f"{c_type} *{parameter.name}"
        return f"{c_type} {parameter.name}[]{parameter.inner}".replace("* ", "*")
    is_pointer = parameter.is_written or ("const" in parameter.modifiers and "*" not in c_type)
    return f"{c_type} {'*' * is_pointer}{parameter.name}".replace("* ", "*")


def public_type(parameter: Parameter, large: bool) -> str:
    return (large and parameter.kind.large_type) or parameter.kind.c_type


def prototype(call: Call, prefix: str, large: bool) -> str:
    texts = [declare(each, public_type(each, large)) for each in call.parameters]
    listed = ", ".join(texts + ["..."] * call.is_variadic) or "void"
    return f"{call.returns or 'int'} {prefix}{call.name}{'_c' * large}({listed})"


def declare_for_implementation(parameter: Parameter) -> str:
    kind = parameter.kind
    if parameter.length is None and kind.struct:
        return declare(parameter, f"struct {kind.struct} *")
    if parameter.length is None and kind.large_type:
        return declare(parameter, "MPI_Count")
    if kind.large_type and not parameter.is_written:
        return f"struct numbers {parameter.name}"
    return declare(parameter, kind.c_type)


def implementation(call: Call) -> str:
    texts = [declare_for_implementation(each) for each in call.used_parameters
             if "withheld" not in each.modifiers]
    texts += ["struct form form"] * bool(call.form)
    texts += ["bool is_large"] * ("tells_width" in call.flags)
    listed = ", ".join(texts) or "void"
    return f"{call.returns or 'int'} {call.implementation}({listed});\n"


@dataclass
class Binding:
    """The parts of one function. An object is held in a variable named NAME_."""

    variables: list[str] = field(default_factory=list)
    first_checks: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)  # These may look at objects.
    arguments: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    count: str = ""  # The name of the previous parameter, if that counts items.

    def add_handle(self, parameter: Parameter) -> None:
        name, kind, modifiers = parameter.name, parameter.kind, parameter.modifiers
        label = kind.handle.lower() if kind.struct == "object" else name
        null = f"{kind.c_type.upper()}_NULL"
        given = f"({name} ? *{name} : {null})" if parameter.is_written else name
        result = f"{name}_ ? handle_of({name}_) : {null}"
        if kind.handle == "FILE":  # The one handle that is a pointer.
            given, null, result = f"file_number({given})", "NULL_FILE", f"file_handle({name}_)"
        found = "NULL" if "out" in modifiers else f"object_find({given}, OBJECT_{kind.handle})"
        if kind is KINDS["committed"] and self.count:
            found = f"find_item_type({name}, {self.count})"
        self.variables.append(f"struct {kind.struct} *{name}_ = {found};")
        if not modifiers & {"out", "unchecked"}:
            allowed = f" || {given} == {null}" if "optional" in modifiers else ""
            self.first_checks.append(f'check_handle("{label}", {name}_{allowed}, {given}, {null}, '
                                     f'"{kind.c_type}", {kind.error})')
        place = f"{name} ? &{name}_ : NULL" if parameter.is_unwanted_if_null else f"&{name}_"
        self.arguments.append(place if parameter.is_written else f"{name}_")
        if parameter.is_written and "mutable" not in modifiers:
            guard = f"if ({name}) " * parameter.is_unwanted_if_null
            self.results.append(f"{guard}*{name} = {result};")

    def add_number(self, parameter: Parameter, c_type: str) -> None:
        name = parameter.name
        given = f"{name} ? *{name} : 0" if "inout" in parameter.modifiers else "0"
        self.variables.append(f"MPI_Count {name}_ = {given};")
        self.arguments.append(f"&{name}_")
        self.results.append(f"*{name} = {'narrow' * (c_type == 'int')}({name}_);")

    def add(self, parameter: Parameter, large: bool) -> None:
        name, kind = parameter.name, parameter.kind
        c_type = public_type(parameter, large)
        is_array = parameter.length is not None
        may_be_null = parameter.modifiers & {"optional", "unchecked"}
        if is_array and parameter.length and not may_be_null:
            self.checks.append(f'check_array("{name}", {name}, {parameter.length})')
        elif not is_array and "*" in declare(parameter, "T"):
            if not may_be_null or (kind.struct and not parameter.is_unwanted_if_null) \
                    or kind.large_type:
                if parameter.is_written or "*" not in c_type:
                    self.first_checks.append(f'check_pointer("{name}", {name})')

        if not is_array and kind.struct:
            self.add_handle(parameter)
        elif not is_array and kind.large_type and parameter.is_written:
            self.add_number(parameter, c_type)
        elif is_array and kind.large_type and not parameter.is_written:
            self.arguments.append(f"(struct numbers){{{name}, sizeof *{name} > sizeof(int)}}")
        else:
            self.arguments.append(name)
        self.count = name if kind is KINDS["count"] and not is_array else ""


def kind_checks(call: Call) -> list[str]:
    names = [each.name + "_" * bool(each.kind.struct) for each in call.parameters]
    checks = []
    for index, each in enumerate(call.parameters):
        is_exempt = each.is_written or each.modifiers & {"optional", "unchecked"}
        if each.kind.check and each.length is None and not is_exempt:
            check = each.kind.check.format(*names[index:]).replace(", comm)", ", comm_)")
            checks.append(check.replace(f'"{names[index]}"', f'"{each.name}"'))
    return checks


def blamed(call: Call) -> str:
    """The object whose error handler hears of a failure."""
    if "blames_files" in call.flags:
        return "NULL_FILE"
    for each in call.parameters:
        if each.kind.handle == "FILE":
            given = f"{each.name} ? *{each.name} : MPI_FILE_NULL" if each.is_written else each.name
            return f"file_number({given})"
        if each.kind.handle in ("COMM", "WIN", "SESSION") and "out" not in each.modifiers:
            return f"*{each.name}" if each.is_written else each.name
        if each.kind.handle == "ERRHANDLER" and not each.is_written:
            return each.name
    return "MPI_COMM_NULL"


def body(call: Call, large: bool) -> list[str]:
    name = f'"{call.name.replace("MPII_", "MPI_")}{"_c" * large}"'  # As the program knows it.
    culprit = blamed(call)
    if culprit.startswith("*"):
        culprit = f"{culprit[1:]} ? {culprit} : MPI_COMM_NULL"
    if "unsupported" in call.flags:
        return [f"return raise_unsupported({name}, {culprit});"]

    if "casts" in call.flags:
        return [f"return {call.parameters[0].name};"]

    binding = Binding()
    for parameter in call.used_parameters:
        binding.add(parameter, large)
        if "withheld" in parameter.modifiers:
            binding.arguments.pop()
    binding.arguments += [f"(struct form){{{call.form}}}"] * bool(call.form)
    binding.arguments += [str(large).lower()] * ("tells_width" in call.flags)
    invocation = f"{call.implementation}({', '.join(binding.arguments)})"
    if call.returns:
        return [*binding.variables, f"return {invocation};"]
    checks = [f"check_{'tools_' * call.is_for_tools}running()"] * ("anytime" not in call.flags)
    raised = ("tool_error(code_)" if call.is_for_tools else
              f"raise_error({name}, {culprit}, code_)")
    checks += binding.first_checks + kind_checks(call) + binding.checks
    passed = " &&\n        ".join(f"LIKELY(!(code_ = {check}))" for check in checks) or "true"
    return [*binding.variables, "int code_;", f"if ({passed}) {{", f"    code_ = {invocation};",
            *(f"    {result}" for result in binding.results), "}",
            f"return LIKELY(!code_) ? code_ : {raised};"]


def forms(call: Call) -> list[bool]:
    return [False, True] if "large" in call.flags else [False]


def declarations(calls: list[Call]) -> str:
    return "".join(f"{prototype(call, prefix, large)};\n" for call in calls
                   for large in forms(call) for prefix in ("", "P"))


def bindings(call: Call) -> str:
    text = ""
    for large in forms(call):
        lines = "".join(f"    {line}\n" for line in body(call, large))
        name = call.name + "_c" * large
        text += f"\n{prototype(call, 'P', large)}\n{{\n{lines}}}\n#pragma weak {name} = P{name}\n"
        if call.is_standard:
            text += f"EXPORT(P{name}, {NATIVE_PREFIX}{name});\n"
    return text


def update(path: Path, text: str, notice: str = NOTICE) -> None:
    """Leaves an unchanged file alone, so that nothing is rebuilt for it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != notice + text:
        path.write_text(notice + text)


def main(public_header: str, directory: str, *chapters: str) -> None:
    tags = sorted({kind.struct for kind in KINDS.values() if kind.struct})
    structs = "".join(f"struct {tag};\n" for tag in tags)
    prototypes = extensions = ""
    for chapter in map(Path, chapters):
        calls = read_chapter(chapter)
        prototypes += declarations([call for call in calls if call.is_standard])
        extensions += declarations([call for call in calls if not call.is_standard])
        declared = {call.implementation: implementation(call) for call in reversed(calls)
                    if not call.flags & {"casts", "unsupported"}}
        update(Path(directory, f"{chapter.stem}.h"),
               '#pragma once\n#include "mpi/form.h"\n#include "mpi/mpich_extras.h"\n'
               '#include "mpi/numbers.h"\n'
               f'{structs}{"".join(declared.values())}')
        update(Path(directory, f"{chapter.stem}.c"),
               f'#include "calls/{chapter.stem}.h"\n#include "mpi/checks.h"\n'
               '#include "mpi/export.h"\n#pragma GCC diagnostic ignored "-Wunused-parameter"\n'
               + "".join(map(bindings, calls)))
    update(Path(public_header), prototypes)
    update(Path(directory, "extension_functions.h"), extensions)


if __name__ == "__main__":
    main(*sys.argv[1:])
