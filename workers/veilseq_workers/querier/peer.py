"""The `peer:` block of a job file."""

from typing import Annotated

from pydantic import Field, field_validator

from veilseq_workers.models import Model
from veilseq_workers.protocol.addresses import split_address


class Peer(Model):
    """`address` is one `host:port`, or a list with one for each replica."""

    address: str | list[str]
    dataset: str
    trust: str
    cert: str
    key: str
    retry_seconds: Annotated[float, Field(ge=0)] = 600
    keepalive_seconds: Annotated[float, Field(ge=1, le=3_600)] = 30

    @field_validator("address")
    @classmethod
    def _check_address(cls, address: str | list[str]) -> str | list[str]:
        if not address:
            raise ValueError("give at least one HOST:PORT")
        for each in _as_list(address):
            split_address(each)
        return address

    @property
    def addresses(self) -> list[str]:
        return _as_list(self.address)


def _as_list(address: str | list[str]) -> list[str]:
    return [address] if isinstance(address, str) else address
