"""The example's moves are Stockfish's."""

from __future__ import annotations

import random
import re
import shutil
import sys
import unittest
from collections.abc import Iterator

from engine import KIWIPETE, START, Engine, chess, start

STOCKFISH = shutil.which("stockfish") or shutil.which("/usr/games/stockfish") or ""
SKIPPED_STATUS = 77

USUAL_POSITIONS = {
    START: 5,
    KIWIPETE: 4,
    "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1": 5,
    "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1": 4,
    "rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8": 4,
    "r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10": 4,
}
ODD_POSITIONS = {
    "en passant would bare the king": "8/8/8/K1pP3r/8/8/8/7k w - c6 0 2",
    "en passant takes the checker": "8/8/8/2k5/3Pp3/8/8/4K3 b - d3 0 1",
    "castling through and out of check": "r3k2r/8/3Q4/8/8/5q2/8/R3K2R b KQkq - 0 1",
    "rooks take rooks": "r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1",
    "promotions": "n1n5/PPPk4/8/8/8/8/4Kppp/5N1N b - - 0 1",
    "218 moves": "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1",
    "checkmate": "R5k1/5ppp/8/8/8/8/8/4K3 b - - 0 1",
    "stalemate": "7k/5Q2/6K1/8/8/8/8/8 b - - 0 1",
}


def random_game(stockfish: Engine, fen: str, seed: int, plies: int) -> Iterator[str]:
    """Each position of it, as the words after `position`."""
    dice = random.Random(seed)
    position = f"fen {fen} moves"
    for _ in range(plies):
        moves = sorted(stockfish.perft(position, 1).keys() - {"searched"})
        if not moves:
            return
        position += f" {dice.choice(moves)}"
        yield position


def as_fen(stockfish: Engine, position: str) -> str:
    fen, = re.findall("Fen: (.*)", stockfish.ask(f"position {position}", "d"))
    return f"fen {fen}"


class Perft(unittest.TestCase):
    def test_agrees_with_stockfish(self) -> None:
        with start([STOCKFISH]) as stockfish, start(chess(3)) as ours:
            def compare(position: str, depth: int) -> None:
                self.assertEqual(ours.perft(position, depth), stockfish.perft(position, depth),
                                 f"perft {depth} of {position}")

            for fen, depth in USUAL_POSITIONS.items():
                compare(f"fen {fen}", depth)
            for fen in ODD_POSITIONS.values():
                compare(f"fen {fen}", 1)
                compare(f"fen {fen}", 4)

            compared = 0
            for seed, fen in enumerate([*USUAL_POSITIONS] * 2):
                game = list(random_game(stockfish, fen, seed, 90))
                for number, position in enumerate(game[::3]):
                    compare(position if number % 2 else as_fen(stockfish, position), 3)
                    compared += 1
            self.assertGreaterEqual(compared, 300)


if __name__ == "__main__":
    if not STOCKFISH:
        print("Stockfish is not installed")
        sys.exit(SKIPPED_STATUS)
    unittest.main()
