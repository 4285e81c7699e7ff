"""The installed `veilseq` command."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
VEILSEQ = str(Path(sys.executable).with_name("veilseq"))


def veilseq_command(*arguments, status=0, cwd=None, under=()):
    """`under` is a command that wraps it."""
    done = subprocess.run(
        [*under, VEILSEQ, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        timeout=600,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done
