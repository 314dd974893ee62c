"""Writes the manual pages and the completion: SOURCE_DIR SHARE_DIR VERSION COMPILER [FLAG...]."""

import shutil
import sys
from pathlib import Path

from completion import completion_script
from pages import manual_pages
from tables import Tables


def write_all(directory: Path, files: dict[str, str]) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    for name, text in files.items():
        (directory / name).write_text(text, encoding="utf-8")


def main(sources: str, share: str, version: str, *compiler: str) -> None:
    tables = Tables(list(compiler), [*Path(sources, "cli").rglob("*.c"),
                                     Path(sources, "base/settings.c")])
    write_all(Path(share, "man/man1"),
              {f"{name}.1": text for name, text in manual_pages(tables, version)})
    write_all(Path(share, "bash-completion/completions"),
              dict.fromkeys(["sinew", *tables.launchers], completion_script(tables)))


if __name__ == "__main__":
    main(*sys.argv[1:])
