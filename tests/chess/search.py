"""Any number of ranks finds what one finds. The arguments are the numbers of ranks to try."""

from __future__ import annotations

import re
import sys
import unittest

from engine import START, Engine, chess, start

RANKS = [int(word) for word in sys.argv[1:]]
EXHAUSTIVE = ("setoption name Pruning value false", "setoption name Table value false")

# Deep enough for ranks to share, between hosts too.
DEPTHS = {
    "startpos": 5,
    "startpos moves g1f3 g8f6 f3g1 f6g8 g1f3 g8f6 f3g1": 5,
    "fen 8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1": 7,
    "fen 5r2/1p4kp/p5p1/2pBb3/4P3/P5nP/1P4PK/R2R4 w - - 6 31": 5,
    "fen n1n5/PPPk4/8/8/8/8/4Kppp/5N1N b - - 0 1": 5,
    "fen 8/8/1p1k4/p1p2p2/P1P2P2/1P1K4/8/8 w - - 0 1": 9,
    "fen 8/8/4k3/8/8/3RK3/P7/7r w - - 96 80": 6,
}

# The score, and the only move that reaches it.
MATES = {
    "6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1": ("mate 1", "a1a8"),
    "6nb/5Ppk/6pp/8/8/8/8/K7 w - - 0 1": ("mate 1", "f7f8n"),
    "kbK5/pp6/1P6/8/8/8/8/R7 w - - 0 1": ("mate 2", "a1a6"),
    "4kb1r/p2n1ppp/4q3/4p1B1/4P3/1Q6/PPP2PPP/2KR4 w k - 0 16": ("mate 2", "b3b8"),
    "r1b1kb1r/pppp1ppp/5q2/4n3/3KP3/2N3PN/PPP4P/R1BQ1B1R b kq - 0 1": ("mate 3", "f8c5"),
    "r6k/6pp/8/6N1/2Q5/8/6PP/7K w - - 0 1": ("mate 4", "g5f7"),
    "1Q2kb1r/p2n1ppp/4q3/4p1B1/4P3/8/PPP2PPP/2KR4 b k - 1 16": ("mate -1", "d7b8"),
}


def followed_by(position: str, line: list[str]) -> str:
    return " ".join([position, *([] if "moves" in position else ["moves"]), *line])


class Search(unittest.TestCase):
    def check_scores(self, engine: Engine, serial: dict[str, str]) -> int:
        """Returns how many jobs the ranks took from each other."""
        self.assertEqual(engine.ask(*EXHAUSTIVE, "debug on"), "")
        jobs = 0
        for position, depth in DEPTHS.items():
            answer = engine.search(position, f"depth {depth}")
            self.assertEqual(answer.score, serial[position], position)
            self.assertEqual(answer.line[0], answer.move)
            self.assertEqual(engine.ask(f"position {followed_by(position, answer.line)}"), "")
            jobs += int(re.findall(r"info string jobs (\d+)", answer.text)[0])
        return jobs

    def check_mates(self, engine: Engine) -> None:
        for fen, (score, move) in MATES.items():
            limit = "depth 6" if "-" in score else f"mate {score.split()[1]}"
            answer = engine.search(f"fen {fen}", limit)
            self.assertEqual((answer.score, answer.move), (score, move), fen)

    def test_ranks_find_the_known_mates_and_the_serial_score(self) -> None:
        with start(chess(1)) as engine:
            self.check_mates(engine)
            engine.send(*EXHAUSTIVE)
            serial = {position: engine.search(position, f"depth {depth}").score
                      for position, depth in DEPTHS.items()}
        self.assertNotIn("", serial.values())
        for ranks in RANKS:
            with self.subTest(ranks=ranks), start(chess(ranks)) as engine:
                self.check_mates(engine)
                # On a busy machine, rank 0 may finish before another has had a turn.
                self.assertTrue(any(self.check_scores(engine, serial) for _ in range(50)),
                                "no rank took work from another")

    def test_null_moves_do_not_hide_a_mate_by_zugzwang(self) -> None:
        position = "fen kbK5/pp6/1P6/8/R5p1/6P1/8/8 w - - 0 1"
        with start(chess(RANKS[0])) as engine:
            engine.search(position, "depth 4")  # It leaves its error in the table.
            for limit in ("mate 2", "depth 8"):
                answer = engine.search(position, limit)
                self.assertEqual((answer.score, answer.move), ("mate 2", "a4a6"), limit)

    def test_draws(self) -> None:
        queen_down = START.replace("rnbq", "rnb1")
        shuffle = "g1f3 g8f6 f3g1 f6g8 g1f3 g8f6 f3g1"
        with start(chess(RANKS[0])) as engine:
            answer = engine.search(f"fen {queen_down} moves {shuffle}", "depth 4")
            self.assertEqual((answer.score, answer.move), ("cp 0", "f6g8"))
            for fen, score in (("7k/8/8/8/8/8/8/KQ6 w - - 99 90", "cp 0"),
                               ("7k/8/6K1/8/8/8/8/1Q6 w - - 99 90", "mate 1"),
                               ("7k/8/8/8/8/8/8/KB6 w - - 0 90", "cp 0")):
                self.assertEqual(engine.search(f"fen {fen}", "depth 4").score, score, fen)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
