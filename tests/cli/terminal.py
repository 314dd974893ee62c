"""Runs `sinew run` on a terminal, answers its prompt, and interrupts it with Ctrl-C.

Any arguments name other hosts, where rank 0 reads the terminal through a pipe."""

import os
import pty
import signal
import sys

RANK = """
if [ "$PMI_RANK" = 0 ]; then
    printf 'Name? '
    read -r name
    [ "$1" ] || [ -t 0 ] && echo "hello $name"
fi
exec sleep 100
"""


def wait_for(terminal: int, text: bytes) -> None:
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 1024)


def main() -> None:
    options = sys.argv[1:]
    launcher, terminal = pty.fork()
    if launcher == 0:
        os.execvp("sinew", ["sinew", "run", *options, "-n", "2", "sh", "-c", RANK, "sh", *options])
    wait_for(terminal, b"Name? ")
    os.write(terminal, b"world\n")
    wait_for(terminal, b"hello world")
    os.write(terminal, b"\x03")
    status = os.waitstatus_to_exitcode(os.waitpid(launcher, 0)[1])
    if status != -signal.SIGINT:
        sys.exit(f"the launcher ended with {status}, not by the interrupt")


main()
