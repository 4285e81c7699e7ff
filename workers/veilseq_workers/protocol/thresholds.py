"""Thresholds and clamps on labelled scores."""

import numpy as np

from veilseq_workers.protocol import circuits
from veilseq_workers.protocol.blocks import Blocks, Integers, Word
from veilseq_workers.protocol.party import Party


def meets(party: Party, scores: Word, thresholds: Integers, is_distance: bool) -> Blocks:
    scores = _wide_enough(scores, thresholds)
    limit = party.number(thresholds, len(scores))
    beyond = (limit, scores) if is_distance else (scores, limit)
    return party.not_(circuits.less(party, *beyond))


def clamps(thresholds: Integers, is_distance: bool) -> Integers:
    return thresholds + 1 if is_distance else np.maximum(thresholds - 1, 0)


def clamp(party: Party, scores: Word, thresholds: Integers, is_distance: bool, width: int) -> Word:
    """A banded score that misses its threshold says more than the job allows."""
    within = meets(party, scores, thresholds, is_distance)
    clamped = party.number(clamps(thresholds, is_distance), width)
    return circuits.select(party, within, circuits.resize(scores, width), clamped)


def _wide_enough(scores: Word, thresholds: Integers) -> Word:
    return circuits.resize(scores, max(len(scores), int(thresholds.max(initial=0)).bit_length()))
