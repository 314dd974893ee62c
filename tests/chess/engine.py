"""Talks UCI to the chess example or to Stockfish. $CHESS is the example, $SINEW the launcher."""

from __future__ import annotations

import os
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

HANG_SECONDS = 120
START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
KIWIPETE = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1"


def chess(ranks: int) -> list[str]:
    """Beside test hosts, the ranks are spread over those."""
    if hosts := os.environ.get("TESTHOSTS"):
        each = -(-ranks // int(hosts))
        return ["testhosts", "hydra", "-n", str(ranks), "-ppn", str(each), os.environ["CHESS"]]
    return [os.environ["SINEW"], "run", "-n", str(ranks), os.environ["CHESS"]]


def run(command: list[str], script: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=script, capture_output=True, text=True,
                          timeout=HANG_SECONDS)


@dataclass
class Answer:
    move: str
    # Such as "cp 25" or "mate -2".
    score: str
    line: list[str]
    text: str


class Engine:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout

    def send(self, *commands: str) -> None:
        self.input.write("".join(f"{each}\n" for each in commands))
        self.input.flush()

    def read_through(self, beginning: str) -> str:
        text = ""
        for line in self.output:
            text += line
            if line.startswith(beginning):
                return text
        raise AssertionError(f"the engine ended before '{beginning}', having said:\n{text}")

    def ask(self, *commands: str) -> str:
        """All that the engine says in reply to commands that start no search."""
        self.send(*commands, "isready")
        return self.read_through("readyok").removesuffix("readyok\n")

    def answer(self) -> Answer:
        text = self.read_through("bestmove")
        score, rest = ([("", "")] + re.findall(r"score (\w+ -?\d+)(.*)", text))[-1]
        return Answer(text.splitlines()[-1].split()[1], score, rest.partition(" pv ")[2].split(),
                      text)

    def search(self, position: str, limits: str) -> Answer:
        self.send(f"position {position}", f"go {limits}")
        return self.answer()

    def perft(self, position: str, depth: int) -> dict[str, int]:
        """The count for each first move, and the total under "searched"."""
        self.send(f"position {position}", f"go perft {depth}")
        text = self.read_through("Nodes searched")
        assert "error" not in text, f"{position}: {text}"
        return {name: int(count) for name, count in re.findall(r"(\w+): (\d+)$", text, re.M)}


@contextmanager
def start(command: list[str]) -> Iterator[Engine]:
    """The engine must end cleanly at `quit`."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        watchdog = threading.Timer(HANG_SECONDS, process.terminate)
        watchdog.start()
        try:
            engine = Engine(process)
            yield engine
            engine.send("quit")
            assert process.wait() == 0, f"the engine ended with status {process.returncode}"
        finally:
            watchdog.cancel()
            process.terminate()
