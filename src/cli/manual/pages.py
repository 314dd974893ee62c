"""Lays the tables out as manual pages."""

import re
from collections.abc import Iterable, Iterator

from tables import Option, Row, Tables

LIBRARIES = {
    "BINDING_C": "MPI, OpenSHMEM or both",
    "BINDING_FORTRAN": "MPI's Fortran bindings",
    "BINDING_STANDARD_ABI": "the standard ABI of MPI 5.0",
}

Page = tuple[str, str, dict[str, str]]  # Its name, what it is for, and its sections in roff.


def roff(text: str) -> str:
    """Words in backquotes become bold."""
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    text = re.sub(r"[^\x00-\x7f]", lambda letter: rf"\[u{ord(letter[0]):04X}]", text)
    text = re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text)
    return re.sub(r"(?m)^\.", r"\\&.", text).replace("\n\n", "\n.PP\n") + "\n"


def definitions(terms: Iterable[tuple[str, str]]) -> str:
    return "".join(".TP\n" + roff(term) + roff(text if text.endswith(".") else text + ".")
                   for term, text in terms)


def describe_options(options: list[Option]) -> str:
    return definitions((f"`{'`, `'.join(option.spellings)}` {option.value}".strip(), option.help)
                       for option in options)


def describe_setting(row: Row) -> tuple[str, str]:
    default = f"; `{row['fallback']}` by default" if row["fallback"] else ""
    return f"`{row['name']}`", f"{row['help']}\nIt takes {row['accepts']}{default}"


def synopsis(forms: Iterable[str]) -> str:
    return ".br\n".join(map(roff, forms))


def see_also(*names: str) -> str:
    return (roff(", ".join(f"`{name}`(1)" for name in names)) + ".PP\n"
            + roff("The full manual is in share/doc/sinew of Sinew's tree."))


def front_page(tables: Tables) -> Page:
    tools = [(f"`{'`, `'.join(row['name'] for row in tables.wrappers)}`", "Compile and link"),
             (f"`{'`, `'.join(tables.launchers)}`", "The same as `sinew run`")]
    return "sinew", "run MPI and OpenSHMEM programs", {
        "SYNOPSIS": synopsis(["sinew COMMAND [ARGUMENT...]"]),
        "DESCRIPTION": roff("Sinew is a library for MPI and OpenSHMEM. Build a program with "
                            "`mpicc` or `oshcc`, and start it with `sinew run`."),
        "COMMANDS": definitions((f"`{name}`", text) for name, text in tables.commands.items()),
        "OTHER TOOLS": definitions(tools),
        "SEE ALSO": see_also(*(f"sinew-{name}" for name in tables.commands), "mpicc"),
    }


def command_page(tables: Tables, command: str, name: str) -> Page:
    purpose = tables.commands[command].split(": ")[0]
    syntaxes = [each for each in tables.syntaxes if each.command.split()[0] == command]
    forms = [form for each in syntaxes for form in each.usage.splitlines()] or [f"sinew {command}"]
    sections = {"DESCRIPTION": roff(purpose + ".")}
    for each in syntaxes:
        if each.command == command:
            sections = {"DESCRIPTION": roff(each.about), "OPTIONS": describe_options(each.options)}
        else:
            sections[each.command.upper()] = roff(each.about) + describe_options(each.options)
    if name in tables.launchers:
        forms = [form.replace("sinew run", name) for form in forms]
        sections["DESCRIPTION"] += ".PP\n" + roff(f"`{name}` is the same as `sinew run`.")
    if command == "settings":
        sections["DESCRIPTION"] += roff("None is needed. One that is blank has its default.")
        sections["ENVIRONMENT"] = definitions(map(describe_setting, tables.settings))
    others = [other for other in ("sinew", "sinew-run", "sinew-settings") if other != name]
    return name, purpose[0].lower() + purpose[1:], {
        "SYNOPSIS": synopsis(forms), **sections, "SEE ALSO": see_also(*others)}


def wrapper_page(tables: Tables, wrapper: Row) -> Page:
    name, compiler = wrapper["name"], wrapper["compiler"]
    return name, "compile and link a program with Sinew", {
        "SYNOPSIS": synopsis([f"{name} [OPTION] [ARGUMENT...]"]),
        "DESCRIPTION": roff(
            f"Builds a program that uses {LIBRARIES[wrapper['binding']]}. It runs `{compiler}` "
            "with the arguments and Sinew's headers. If that command links, it adds Sinew's "
            "libraries and a run path to them. An option may have one dash or two."),
        "OPTIONS": describe_options(tables.queries),
        "ENVIRONMENT": definitions([(f"`{wrapper['variable']}`", "A command to run instead of "
                                     f"`{compiler}`. It may have several words")]),
        "SEE ALSO": see_also("sinew", "sinew-run", compiler),
    }


def manual_pages(tables: Tables, version: str) -> Iterator[tuple[str, str]]:
    """The name and text of each."""
    for name, purpose, sections in [
        front_page(tables),
        *(command_page(tables, command, f"sinew-{command}") for command in tables.commands),
        *(command_page(tables, "run", launcher) for launcher in tables.launchers),
        *(wrapper_page(tables, wrapper) for wrapper in tables.wrappers),
    ]:
        sections = {"NAME": roff(f"{name} - {purpose}"), **sections}
        yield name, (f'.TH {name.upper()} 1 "" "Sinew {version}" "Sinew Manual"\n.nh\n.ad l\n'
                     + "".join(f".SH {title}\n{text}" for title, text in sections.items()))
