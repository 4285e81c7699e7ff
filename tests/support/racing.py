"""Runs Python scripts in real processes that start their work at the same moment."""

import subprocess
import sys
import textwrap
from contextlib import contextmanager


@contextmanager
def python_process(script, *arguments):
    """A running script with pipes for text. It is killed on leaving."""
    command = [sys.executable, "-u", "-c", textwrap.dedent(script), *map(str, arguments)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as each:
        try:
            yield each
        finally:
            each.kill()


def ask_all(processes, line):
    """Sends every process a line, and only then reads one line from each."""
    for process in processes:
        print(line, file=process.stdin, flush=True)
    return [process.stdout.readline().strip() for process in processes]
