"""Reads the table of MPI's calls. README.md, beside this file, describes its rows."""

import re
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Kind:
    """What a parameter means. In a check, {0} is its name and {1} and {2} those of the next two."""

    c_type: str
    large_type: str = ""  # In the call's _c form, if it has one.
    check: str = ""
    struct: str = ""  # A handle reaches the implementation as a pointer to this.
    handle: str = ""  # Its enum object_kind, less OBJECT_.
    error: str = ""  # The class for a bad one.


def handle(name: str, struct: str = "", error: str = "", check: str = "") -> Kind:
    return Kind(f"MPI_{name.title()}", check=check, struct=struct or name, handle=name.upper(),
                error=f"MPI_ERR_{error or name.upper()}")


KINDS = {
    "int": Kind("int"),
    "verbatim": Kind("int"),  # No binding translates it, whatever its name suggests.
    "double": Kind("double"),
    "aint": Kind("MPI_Aint"),
    "offset": Kind("MPI_Offset"),
    "fint": Kind("MPI_Fint"),
    "big": Kind("MPI_Count"),
    "natural": Kind("int", check='check_natural("{0}", {0}, MPI_ERR_ARG)'),
    "length": Kind("int", check='check_natural("{0}", {0}, MPI_ERR_COUNT)'),
    "count": Kind("int", "MPI_Count", 'check_natural("{0}", {0}, MPI_ERR_COUNT)'),
    "number": Kind("int", "MPI_Count"),
    "displacement": Kind("int", "MPI_Aint"),
    "distance": Kind("MPI_Aint", "MPI_Count"),
    "destination": Kind("int", check='check_destination("{0}", {0}, comm)'),
    "source": Kind("int", check='check_source("{0}", {0}, comm)'),
    "tag": Kind("int", check='check_natural("{0}", {0}, MPI_ERR_TAG)'),
    "wanted_tag": Kind("int", check='check_wanted_tag("{0}", {0})'),
    "address": Kind("void *"),
    "pointer": Kind("void *", check='check_pointer("{0}", {0})'),
    "data": Kind("void *", check='check_data("{0}", {0}, {1}, {2})'),
    "char": Kind("char"),
    "string": Kind("const char *", check='check_pointer("{0}", {0})'),
    "arguments": Kind("char **"),
    "status": Kind("MPI_Status"),
    "f08_status": Kind("MPI_F08_status"),
    "op": Kind("MPI_Op"),
    "operation": handle("op"),
    "file": handle("file"),
    "comm": handle("comm"),
    "intracomm": handle("comm", check='check_intracomm("{0}", {0})'),
    "intercomm": handle("comm", check='check_intercomm("{0}", {0})'),
    "group": handle("group"),
    "info": handle("info"),
    "win": handle("win"),
    "session": handle("session"),
    "request": handle("request"),
    "message": Kind("MPI_Message", struct="request", handle="MESSAGE", error="MPI_ERR_REQUEST"),
    "errhandler": handle("errhandler"),
    "datatype": handle("datatype", error="TYPE"),
    "committed": handle("datatype", error="TYPE", check='check_committed("{0}", {0})'),
    # For what several kinds of object have alike: attributes, names and error handlers.
    "comm_object": handle("comm", "object"),
    "win_object": handle("win", "object"),
    "session_object": handle("session", "object"),
    "datatype_object": handle("datatype", "object", "TYPE"),
}

MODIFIERS = {"out", "inout", "const", "optional", "unchecked", "ignored", "withheld", "mutable"}
FLAGS = {"large", "tells_width", "collective", "anytime", "casts", "blames_files",
         "legacy", "unsupported"}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    modifiers: frozenset[str]
    length: str | None  # Of an array: an expression, or "" if the row does not say.
    inner: str  # Further dimensions of an array, as C writes them.
    word: str  # The name of its kind.
    keyword: str  # Its name in the standard.

    @property
    def is_written(self) -> bool:
        return bool(self.modifiers & {"out", "inout"})

    @property
    def is_unwanted_if_null(self) -> bool:
        return self.modifiers >= {"optional", "out"}


@dataclass(frozen=True)
class Call:
    name: str
    parameters: tuple[Parameter, ...]
    is_variadic: bool
    flags: frozenset[str]
    implementation: str
    returns: str  # A C type, or "" for an error code.
    form: str = ""  # Of a collective: the initializer of its struct form.

    @property
    def is_for_tools(self) -> bool:
        return self.name.startswith("MPI_T_")

    @property
    def is_standard(self) -> bool:
        return self.name.startswith("MPI_")

    @property
    def used_parameters(self) -> list[Parameter]:
        return [each for each in self.parameters if "ignored" not in each.modifiers]


def find_kind(word: str) -> Kind:
    if word in KINDS:
        return KINDS[word]
    if re.fullmatch(r"MPI[IX]?_(?!T_)\w+_function(_[cx])?", word):
        return Kind(f"{word} *", check='check_pointer("{0}", (const void *){0})')
    if word.startswith("MPI_T_"):
        return Kind(word)
    raise ValueError(f"unknown kind {word}")


def parse_parameter(text: str) -> Parameter:
    match = re.fullmatch(r"([\w ]+) (\w+)(?:/(\w+))?(?:\[([^]]*)\]((?:\[\d+\])*))?", text)
    if not match:
        raise ValueError(f"malformed parameter '{text}'")
    *modifiers, kind = match[1].split()
    if not MODIFIERS.issuperset(modifiers):
        raise ValueError(f"unknown modifier in '{text}'")
    return Parameter(match[2], find_kind(kind), frozenset(modifiers), match[4], match[5] or "",
                     kind, match[3] or match[2])


def parse_row(row: str) -> Call:
    match = re.fullmatch(r"(\w+)\((.*)\)((?: [\w=]+)*)", row)
    if not match:
        raise ValueError("malformed row")
    texts = [text.strip() for text in match[2].split(",") if text.strip()]
    options = dict(word.split("=") for word in match[3].split() if "=" in word)
    flags = frozenset(word for word in match[3].split() if "=" not in word)
    if not FLAGS.issuperset(flags) or not {"as", "returns"}.issuperset(options):
        raise ValueError("unknown flag")
    name = match[1] if match[1].startswith("MPI") else f"MPI_{match[1]}"
    return Call(name=name,
                parameters=tuple(parse_parameter(text) for text in texts if text != "..."),
                is_variadic="..." in texts, flags=flags,
                implementation=f"mpi_{options['as']}" if "as" in options else name.lower(),
                returns=find_kind(options["returns"]).c_type if "returns" in options else "")


def expand(call: Call) -> list[Call]:
    if "collective" not in call.flags:
        return [call]
    info = parse_parameter("withheld optional info info")
    request = parse_parameter("withheld out request request")
    return [replace(call, form="NULL, false"),
            replace(call, form="&request_, false", name=f"MPI_I{call.name[4:].lower()}",
                    parameters=(*call.parameters, request)),
            replace(call, form="&request_, true", name=f"{call.name}_init",
                    parameters=(*call.parameters, info, request))]


def read_chapter(path: Path) -> list[Call]:
    text = re.sub(r"#.*", "", path.read_text())
    calls = []
    for row in re.sub(r"\n +", " ", text).splitlines():
        try:
            if row.strip():
                calls += expand(parse_row(row.strip()))
        except ValueError as error:
            raise SystemExit(f"{path}: {error}: {row}") from error
    return calls
