"""The command line. A command imports what it needs when it runs, so `serve` never loads Ray."""

import sys

import typer

from veilseq.cli import audit, kubernetes, results, serve
from veilseq_workers.errors import VeilseqError

INTERRUPTED = 130

app = typer.Typer(
    help="Compare genomes between two parties, exactly, without showing the sequences.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(results.export)
app.command()(results.report)
app.command()(serve.serve)
app.command()(serve.certs)
app.command()(audit.audit)
app.command()(kubernetes.submit)
app.command()(kubernetes.status)
app.command()(kubernetes.logs)
app.command()(kubernetes.cancel)


def main() -> None:
    try:
        app()
    except VeilseqError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
