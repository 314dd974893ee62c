"""Reads the tables of commands, options, wrappers and settings from the preprocessed sources.

Asking the built program would need an emulator in a cross build."""

import ast
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

STRING = r'"(?:[^"\\]|\\.)*"'
TOKEN = re.compile(rf"{STRING}|'(?:[^'\\]|\\.)+'|\w+|\S")
TABLE = re.compile(r"const struct (command|command_syntax|command_option|wrapper|setting)"
                   r" (\w+)(\[\w*\])? =\s*\{")

Row = dict[str, str]  # By field. One that is NULL or left out is empty.


@dataclass
class Option:
    spellings: list[str]  # With their dashes.
    value: str
    help: str


@dataclass
class Syntax:
    command: str  # Such as "run" or "bench report".
    usage: str
    about: str
    options: list[Option]
    ends_at_operand: bool


def split_list(tokens: Iterator[str]) -> Iterator[list[str]]:
    """The items of a list whose opening brace has been read."""
    item: list[str] = []
    depth = 0
    for token in tokens:
        if depth == 0 and token in ",}":
            if item:
                yield item
            if token == "}":
                return
            item = []
        else:
            depth += (token in "({") - (token in ")}")
            item.append(token)


def read_row(tokens: Iterator[str], fields: list[str]) -> Row:
    row: Row = defaultdict(str)
    place = 0
    for item in split_list(tokens):
        if item[0] == ".":
            place, item = fields.index(item[1]), item[3:]
        if all(token[0] == '"' for token in item):
            row[fields[place]] = "".join(map(ast.literal_eval, item))
        elif "".join(item) not in ("0", "false", "((void*)0)"):
            row[fields[place]] = "".join(item)
        place += 1
    return row


def read_tables(text: str) -> Iterator[tuple[str, str, list[Row]]]:
    """The type, name and rows of each. A lone structure is one row."""
    for table in TABLE.finditer(text):
        kind, name, is_array = table.groups()
        members = re.findall(rf"struct {kind} \{{(.*?)\}};", text, re.DOTALL)[0]
        fields = [pointer or plain
                  for pointer, plain in re.findall(r"\(\*(\w+)\)[^;]*;|(\w+)[][\w]*;", members)]
        tokens = (token[0] for token in TOKEN.finditer(text, table.end()))
        if is_array:
            rows = [read_row(iter(item[1:]), fields) for item in split_list(tokens)]
            yield kind, name, [row for row in rows if row["name"]]
        else:
            yield kind, name, [read_row(tokens, fields)]


def group_options(rows: list[Row]) -> list[Option]:
    options: list[Option] = []
    for row in rows:
        spelling = ("--" if len(row["name"]) > 2 else "-") + row["name"]
        if row["help"] == "The same":
            options[-1].spellings.append(spelling)
        else:
            options.append(Option([spelling], row["value"], row["help"]))
    return options


class Tables:
    def __init__(self, compiler: list[str], sources: list[Path]) -> None:
        found: dict[tuple[str, str], list[Row]] = {}  # By file and name.
        self.syntaxes: list[Syntax] = []
        for source in sources:
            if not TABLE.search(source.read_text(encoding="utf-8")):
                continue
            text = subprocess.check_output([*compiler, "-E", "-P", source], encoding="utf-8")
            for kind, name, rows in read_tables(text):
                found[source.name, name] = rows
                if kind == "command_syntax":
                    row = rows[0]
                    options = group_options(found[source.name, row["options"]])
                    self.syntaxes.append(Syntax(row["command"], row["usage"], row["about"],
                                                options, bool(row["ends_at_operand"])))
        self.syntaxes.sort(key=lambda syntax: syntax.command)
        self.commands = {row["name"]: row["help"]
                         for row in found["main.c", "commands"] if row["help"]}
        self.launchers = [row["name"] for row in found["main.c", "launchers"]]
        self.wrappers = found["compile.c", "wrappers"]
        self.queries = group_options(found["compile.c", "queries"])
        self.settings = found["settings.c", "table"]
