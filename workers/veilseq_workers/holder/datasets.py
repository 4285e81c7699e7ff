"""The holder's references: read again when their files change, and ordered for each client."""

import hashlib
import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from veilseq_workers import sequences
from veilseq_workers.alphabets import AlphabetSpec, resolve_alphabet
from veilseq_workers.errors import InputError
from veilseq_workers.holder.config import DatasetConfig
from veilseq_workers.holder.store_secret import StoreSecret
from veilseq_workers.protocol.blocks import Integers
from veilseq_workers.protocol.inputs import Codes
from veilseq_workers.sequences import Record, SequenceSet
from veilseq_workers.settings import Settings

_ALPHABETS_KEPT = 4
_VIEWS_KEPT = 32


@dataclass(frozen=True)
class References:
    """One version of a dataset, as one client sees it."""

    version: str
    ids: list[str]
    lengths: Integers
    padded: bool
    alignment_digest: bytes
    _sequences: SequenceSet = field(repr=False)
    _order: list[int] = field(repr=False)

    def sequences(self, numbers: Integers) -> list[Codes]:
        return [self._sequences[self._order[number]] for number in numbers]


class _Contents:
    def __init__(self, name: str, config: DatasetConfig) -> None:
        self._name = name
        self._config = config
        self._records = self._aligned = sequences.read_records(config.path)
        self.alignment_notes: list[str] = []
        self._alignment_digest = b""
        if config.align_to is not None:
            reference = sequences.read_alignment_reference(config.align_to)
            self._aligned, self.alignment_notes = sequences.align_records(self._records, reference)
            self._alignment_digest = hashlib.sha256(reference.text).digest()
        self.encoded = lru_cache(_ALPHABETS_KEPT)(self._encode)
        self.view = lru_cache(_VIEWS_KEPT)(self._view)

    def _encode(self, alphabet: AlphabetSpec, hamming: bool) -> SequenceSet:
        records: list[Record] = self._aligned if hamming else self._records
        encoded = sequences.prepare(
            records,
            resolve_alphabet(alphabet),
            hamming=hamming,
            max_ambiguous=self._config.max_ambiguous,
        )
        if not hamming:
            encoded.check_fits(self._config.pad_to)
        return encoded

    def _view(
        self, secret: StoreSecret, client: str, alphabet: AlphabetSpec, hamming: bool
    ) -> References:
        encoded, config = self.encoded(alphabet, hamming), self._config
        ids, order = encoded.ids, list(range(len(encoded)))
        if config.ids == "pseudonym":
            ids = [secret.pseudonym(client, self._name, name) for name in ids]
            order.sort(key=ids.__getitem__)
        pad_to = None if hamming else config.pad_to
        # Under the holder's key: a plain digest of the genomes could be tested against guesses.
        version = secret.mac(
            "version",
            client,
            str(pad_to),
            "\n".join(ids),
            encoded.offsets.tobytes(),
            hashlib.sha256(encoded.codes.data).digest(),
        )
        return References(
            version.hex(),
            [ids[i] for i in order],
            encoded.lengths[order] if pad_to is None else np.full(len(order), pad_to),
            pad_to is not None,
            self._alignment_digest if hamming else b"",
            encoded,
            order,
        )


class Dataset:
    """Raises InputError, with details that are for the holder alone, if it cannot be read."""

    def __init__(self, name: str, config: DatasetConfig) -> None:
        self._name = name
        self._config = config
        self._lock = threading.Lock()
        self._signature: Hashable = None
        self._refresh()

    @property
    def alignment_notes(self) -> list[str]:
        return self._contents.alignment_notes

    def notes(self, settings: Settings) -> list[str]:
        """What encoding for these settings changed or left out."""
        with self._lock:
            return self._contents.encoded(settings.alphabet, settings.is_hamming).notes

    def references(self, secret: StoreSecret, client: str, settings: Settings) -> References:
        with self._lock:
            self._refresh()
            return self._contents.view(secret, client, settings.alphabet, settings.is_hamming)

    def _refresh(self) -> None:
        align_to = self._config.align_to
        sources = self._config.path + ([] if align_to is None else [align_to])
        signature = sequences.sources_signature(sources)
        if signature != self._signature:
            self._contents = _Contents(self._name, self._config)
            if sequences.sources_signature(sources) != signature:
                raise InputError(f"dataset {self._name} changed while it was being read")
            self._signature = signature
