"""The `peer:` block of a job file."""

from typing import Annotated

from pydantic import Field

from veilseq_workers.models import Model


class Peer(Model):
    """`address` is one `host:port`, or a list with one for each replica."""

    address: str | list[str]
    dataset: str
    trust: str
    cert: str
    key: str
    retry_seconds: Annotated[float, Field(ge=0)] = 600
    keepalive_seconds: Annotated[float, Field(ge=1)] = 30
