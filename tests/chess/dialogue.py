"""What the example says to good and bad input, in UCI and on its command line."""

from __future__ import annotations

import re
import unittest

from engine import KIWIPETE, START, chess, run, start

RANKS = 3
BAD_FENS = {
    "": "it needs a board",
    "8/8/8/8/8/8/8/8 w": "it needs a board",
    "4k3/8/8/8/8/8/4K3 w - - 0 1": "8 rows of 8",
    "4k3/8/8/8/8/8/8/8/4K3 w - - 0 1": "8 rows of 8",
    "4k3/9/8/8/8/8/8/4K3 w - - 0 1": "8 rows of 8",
    "4k3/8/8/8/8/8/8/4K3R w - - 0 1": "8 rows of 8",
    "4k3/8/8/3♕4/8/8/8/4K3 w - - 0 1": "only pnbrqk",
    "8/8/8/8/8/8/8/4K3 w - - 0 1": "one king",
    "4k3/8/8/8/8/8/8/3KK3 w - - 0 1": "one king",
    "P3k3/8/8/8/8/8/8/4K3 w - - 0 1": "first or last row",
    "4k3/pppppppp/8/8/8/QQQQQQQQ/QQ6/4K3 w - - 0 1": "more than 8",
    "4k3/4R3/8/8/8/8/8/4K3 w - - 0 1": "not to move is in check",
    "4k3/8/8/8/8/3n1n2/8/4K3 w - - 0 1": "all those checks",
    "4k3/8/8/8/8/8/8/4K3 x - - 0 1": "w or b",
    "4k3/8/8/8/8/8/8/4K3 w K - 0 1": "king and rook",
    "4k3/8/8/8/8/8/8/4K2R w KK - 0 1": "some of KQkq",
    "4k3/8/8/8/8/8/8/4K3 w - e4 0 1": "on row 6",
    "4k3/8/8/8/8/8/8/4K3 w - e6 0 1": "no pawn",
    "4k3/8/8/8/8/8/8/4K3 w - - -1 1": "halfmove clock",
    "4k3/8/8/8/8/8/8/4K3 w - - 0 99999999999999999999": "move number",
    "4k3/8/8/8/8/8/8/4K3 w - - 0 1 2": "six fields",
    "p" * 5000: "too long",
}
BAD_COMMANDS = {
    **{f"position fen {fen}": cause for fen, cause in BAD_FENS.items()},
    "position": "startpos or fen",
    "position startpos e2e4": "startpos or fen",
    "position startpos moves e2e5": "move 1, 'e2e5'",
    "position startpos moves e2e4 e2e4": "move 2, 'e2e4'",
    "position startpos moves e1g1": "'e1g1'",
    "position startpos moves %s%n": "'%s%n'",
    "position fen 7k/P7/8/8/8/8/8/K7 w - - moves a7a8": "'a7a8'",
    "go depth": "depth needs a number",
    "go movetime soon": "movetime needs a number",
    "go perft 99": "from 0 to 12",
    "go searchmoves a1a8": "'a1a8'",
    "setoption": "expected name",
    "setoption name Colour value red": "no option 'Colour'",
    "setoption name Hash value 0": "from 1 to",
    "setoption name Table value maybe": "true or false",
    "castle": "unknown command 'castle'",
    "x" * (2 << 20): "more than 1048576 bytes",
}


class Uci(unittest.TestCase):
    def test_a_bad_command_gets_a_message_and_changes_nothing(self) -> None:
        with start(chess(RANKS)) as engine:
            engine.send(f"position fen {KIWIPETE}")
            for command, cause in BAD_COMMANDS.items():
                self.assertRegex(engine.ask(command),
                                 rf"\Ainfo string error: .*{re.escape(cause)}.*\n\Z", command[:80])
            engine.send("go perft 2")
            self.assertIn("Nodes searched: 2039\n", engine.read_through("Nodes"))

    def test_a_script_with_crlf_tabs_and_capitals_is_obeyed_to_its_end(self) -> None:
        script = ("uci\r\n\r\nsetoption name hash value 1\r\nUCINEWGAME\r\n isready \r\n"
                  "position\tstartpos  moves F2F3 e7e5 g2g4\r\ngo depth 3\r\n"
                  "position fen 7k/5Q2/6K1/8/8/8/8/8 b - -\r\ngo depth 3\r\n"
                  "position startpos\r\ngo infinite searchmoves h2h3")
        result = run(chess(RANKS), script)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertNotIn("error", result.stdout)
        self.assertRegex(result.stdout, r"(?s)\Aid name .*\nuciok\nreadyok\n.*score mate 1 ")
        self.assertEqual(re.findall(r"bestmove (\w+)", result.stdout), ["d8h4", "0000", "h2h3"])

    def test_stop_halts_every_rank_and_the_next_search_is_sound(self) -> None:
        with start(chess(RANKS)) as engine:
            legal = engine.perft("startpos", 1)
            for depth in (0, 1, 5, 6, 7):
                engine.send("ucinewgame", "position startpos", "go infinite")
                if depth:
                    engine.read_through(f"info depth {depth}")
                self.assertNotIn("bestmove", engine.ask())
                engine.send("stop")
                self.assertIn(engine.answer().move, legal)
                self.assertEqual(engine.ask("stop"), "")
                answer = engine.search("startpos moves f2f3 e7e5 g2g4", "depth 5")
                self.assertEqual((answer.score, answer.move), ("mate 1", "d8h4"))
            engine.send("position startpos", "go depth 64")  # `quit` has to end this one.

    def test_stop_halts_a_perft_and_the_next_count_is_sound(self) -> None:
        # The second has one move and one reply, so one rank counts and the others have finished.
        for position in ("startpos", "fen 3rkb2/3p1p2/8/8/8/8/6PP/R3r2K w - -"):
            with start(chess(RANKS)) as engine:
                for _ in range(3):
                    engine.send(f"position {position}", "go perft 12", "stop")
                    self.assertEqual(engine.ask(),
                                     "info string perft was stopped, so there is no count\n")
                    self.assertEqual(engine.perft("startpos", 3)["searched"], 8902)

    def test_other_commands_wait_for_a_perft(self) -> None:
        for ending in ("isready\nquit\n", "isready"):
            result = run(chess(RANKS), f"go perft 5\n{ending}")
            self.assertRegex(result.stdout, r"Nodes searched: 4865609\nreadyok\n\Z")

    def test_each_limit_ends_a_search(self) -> None:
        with start(chess(RANKS)) as engine:
            legal = engine.perft(f"fen {KIWIPETE}", 1)
            for limits in ("movetime 20", "nodes 20000", "wtime 300 btime 9999999 winc 1 binc 1",
                           "wtime -5 btime 1", "wtime 60 btime 60 movestogo 1", "depth 0"):
                self.assertIn(engine.search(f"fen {KIWIPETE}", limits).move, legal, limits)

    def test_pondering_answers_only_after_a_hit(self) -> None:
        with start(chess(RANKS)) as engine:
            engine.send("go ponder depth 2 movetime 1 searchmoves a2a3")
            engine.read_through("info depth 2")
            self.assertEqual(engine.ask(), "")
            engine.send("ponderhit")
            self.assertEqual(engine.answer().move, "a2a3")


class CommandLine(unittest.TestCase):
    def test_perft_prints_the_count_last(self) -> None:
        for arguments, count in ((["0"], 1), (["4"], 197281), (["3", KIWIPETE], 97862),
                                 (["2", *KIWIPETE.split()], 2039)):
            result = run([*chess(RANKS), "perft", *arguments])
            self.assertEqual((result.returncode, result.stdout.split()[-1]), (0, str(count)))

    def test_bad_arguments_get_one_message(self) -> None:
        for arguments, cause in ((["perft"], "usage"), (["perft", "-1"], "usage"),
                                 (["bench", "deep"], "usage"), (["play"], "usage"),
                                 (["perft", "1", START[1:]], "bad FEN"),
                                 (["perft", "1", "8/" * 999], "too long")):
            result = run([*chess(RANKS), *arguments])
            self.assertEqual((result.returncode, result.stdout, result.stderr.count(cause)),
                             (2, "", 1), result.stderr)

    def test_bench_adds_its_positions_up(self) -> None:
        result = run([*chess(2), "bench", "4"])
        self.assertEqual(result.returncode, 0, result.stderr)
        rows = [line.split() for line in result.stdout.splitlines() if re.match(r" +\d", line)]
        figures = dict(re.findall(r"figure (\w+) (\S+)", result.stdout))
        self.assertGreaterEqual(len(rows), 20)
        self.assertEqual(float(figures["nodes"]), sum(int(row[4]) for row in rows))
        self.assertEqual(float(figures["wasted_nodes"]), sum(int(row[5]) for row in rows))
        self.assertLess(float(figures["wasted_nodes"]), float(figures["nodes"]))


if __name__ == "__main__":
    unittest.main()
