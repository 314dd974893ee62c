"""Lays the tables out as data for completion.bash."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from tables import Option, Syntax, Tables

ACTIONS = {"FILE": "file", "RESULT": "file", "DIR": "directory"}


def completion_of(option: Option) -> str:
    """How many values it takes, and what to offer: an action of compgen's, or =WORD,WORD..."""
    listed = re.match(r"([\w:]+, ){2,}[^;]*", option.help)  # As in "share, none, core or socket".
    words = re.split(",? or |, ", listed[0]) if listed else []
    choices = [word for word in words if word.isalnum()]
    offer = "=" + ",".join(choices) if choices else ACTIONS.get(option.value, "")
    return f"{len(option.value.split())} {offer}".strip()


def facts_of(command: str, syntax: Syntax) -> Iterator[tuple[str, str]]:
    yield f"{command} -", " ".join(name for option in syntax.options for name in option.spellings)
    if syntax.ends_at_operand:
        yield f"{command} PROGRAM", "yes"
    for option in syntax.options:
        for spelling in option.spellings if option.value else []:
            yield f"{command} -{spelling.lstrip('-')}", completion_of(option)


def completion_script(tables: Tables) -> str:
    facts = {"": " ".join(tables.commands)}
    for syntax in tables.syntaxes:
        facts.update(facts_of(syntax.command, syntax))
        for command, verb in re.findall(r"(?m)^sinew ([a-z]+) ([a-z]+)\b", syntax.usage):
            facts[command] = f"{facts.get(command, '')} {verb}".strip()
            facts.update(facts_of(f"{command} {verb}", syntax))
    rows = "".join(f"    [{shlex.quote(f'sinew {key}'.strip())}]={shlex.quote(value)}\n"
                   for key, value in facts.items())
    script = Path(__file__).with_suffix(".bash").read_text(encoding="utf-8")
    tools = " ".join(f"{name} {name}.sinew" for name in tables.launchers)
    return script.replace("    # FACTS\n", rows).replace("TOOLS", f"sinew {tools}")
