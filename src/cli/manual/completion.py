"""Lays the tables out as data for completion.bash."""

import re
import shlex
from pathlib import Path

from tables import Option, Tables

ACTIONS = {"FILE": "file", "RESULT": "file", "DIR": "directory"}


def completion_of(option: Option) -> str:
    """How many values it takes, and what to offer: an action of compgen's, or =WORD,WORD..."""
    choices = re.match(r"(?:[a-z]+, )+[a-z]+ or [a-z]+", option.help)
    offer = "=" + re.sub(", | or ", ",", choices[0]) if choices else ACTIONS.get(option.value, "")
    return f"{len(option.value.split())} {offer}".strip()


def completion_script(tables: Tables) -> str:
    facts = {"": " ".join(tables.commands)}
    for syntax in tables.syntaxes:
        parent, _, last = syntax.command.rpartition(" ")
        if parent:
            facts[parent] = f"{facts.get(parent, '')} {last}".strip()
        facts[f"{syntax.command} -"] = " ".join(
            spelling for option in syntax.options for spelling in option.spellings)
        if syntax.ends_at_operand:
            facts[f"{syntax.command} PROGRAM"] = "yes"
        for option in syntax.options:
            for spelling in option.spellings if option.value else []:
                facts[f"{syntax.command} -{spelling.lstrip('-')}"] = completion_of(option)
    rows = "".join(f"    [{shlex.quote(f'sinew {key}'.strip())}]={shlex.quote(value)}\n"
                   for key, value in facts.items())
    script = Path(__file__).with_suffix(".bash").read_text(encoding="utf-8")
    tools = " ".join(f"{name} {name}.sinew" for name in tables.launchers)
    return script.replace("    # FACTS\n", rows).replace("TOOLS", f"sinew {tools}")
