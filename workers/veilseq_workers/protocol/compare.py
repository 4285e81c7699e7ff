"""One shard, from the transfers of its queries to its revealed values or labels, for any party."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from veilseq_workers.protocol import circuits
from veilseq_workers.protocol.blocks import Blocks, Integers, Word
from veilseq_workers.protocol.comparison import Comparison
from veilseq_workers.protocol.counter import Counter
from veilseq_workers.protocol.engines import engine_for
from veilseq_workers.protocol.engines.base import Engine
from veilseq_workers.protocol.inputs import Own, transfer_queries
from veilseq_workers.protocol.party import Party
from veilseq_workers.protocol.shard import Layout
from veilseq_workers.protocol.thresholds import clamp, clamps, meets
from veilseq_workers.protocol.wire import Traffic


@dataclass(frozen=True)
class Outcome:
    """For each pair, its clamped score; under `match` and `count`, whether it meets the threshold.

    `values` are set for a party that learns them, and `labels` where the job stores them.
    """

    values: Integers | None = None
    labels: Word | None = None


def compare(
    party: Party,
    comparison: Comparison,
    layout: Layout,
    own: Own,
    rows: Blocks,
    before_wider_round: Callable[[int, int], None] = lambda number, size: None,
) -> Outcome:
    """`before_wider_round` gets the number and the bytes of each widening round but the first."""
    engine = engine_for(comparison.settings)(party, comparison, layout, own, rows)
    if comparison.widens:
        return Outcome(values=_widen(engine, before_wider_round))
    settings = comparison.settings
    word = _round(engine, np.arange(len(layout.shard)), comparison.thresholds(*layout.lengths))
    if settings.reveal in ("score", "match"):
        return Outcome(values=party.reveal(word, settings.reveal_to == "both"))
    return Outcome(labels=party.scattered(word))


def cost(comparison: Comparison, layout: Layout, *, most: bool = True) -> Traffic:
    """What a shard sends. Under widening that depends on the scores: the most, or the least."""
    counter = Counter()
    own = Own.nothing(comparison, layout)
    counter.start_transfers()
    rows, _ = transfer_queries(counter, own)
    if comparison.widens and not most:
        engine = engine_for(comparison.settings)(counter, comparison, layout, own, rows)
        _widen(engine, lambda number, size: None, assume_near=True)
    else:
        compare(counter, comparison, layout, own, rows)
    return counter.traffic()


def _round(engine: Engine, pairs: Integers, thresholds: Integers | None) -> Word:
    party, comparison = engine.party, engine.comparison
    settings = comparison.settings
    n, m = (lengths[pairs] for lengths in engine.layout.lengths)
    bands, ruled_out = comparison.bands(n, m, thresholds)
    live = ~ruled_out
    cells, sizes = engine.measure(comparison, bands[live])
    party.cells += int(cells.sum())
    if isinstance(party, Counter):
        party.bytes_to_querier += int(sizes.sum())

    wide = engine.scores(pairs[live], bands[live])
    bounds = party.number(comparison.bounds(n[live], m[live]), len(wide))
    in_range = party.not_(circuits.less(party, bounds, wide))
    word = circuits.resize(wide, comparison.score_bits)
    if thresholds is not None:
        if settings.reveal in ("match", "count"):
            found = meets(party, word, thresholds[live], settings.is_distance)[None]
            missed = np.zeros_like(thresholds)
        else:
            found = clamp(
                party, word, thresholds[live], settings.is_distance, comparison.label_bits
            )
            missed = clamps(thresholds, settings.is_distance)
        word = party.number(missed, len(found))
        word[:, live] = found
    party.confirm(circuits.all_of(party, in_range))
    return word


def _widen(
    engine: Engine, before_wider_round: Callable[[int, int], None], assume_near: bool = False
) -> Integers:
    """Each round reveals to both parties a clamped score, which the final score implies."""
    comparison = engine.comparison
    n, m = engine.layout.lengths
    scores = np.zeros(len(n), dtype=np.int64)
    pending = np.ones(len(n), dtype=np.bool_)
    first = True
    for number in itertools.count():
        if not pending.any():
            break
        thresholds = comparison.thresholds(n, m, number)
        assert thresholds is not None
        bands, ruled_out = comparison.bands(n, m, thresholds)
        pairs = np.flatnonzero(pending & ~ruled_out)
        if len(pairs) == 0:
            continue
        if not first:
            before_wider_round(number, int(engine.measure(comparison, bands[pairs])[1].sum()))
        first = False
        limit = thresholds[pairs]
        values = engine.party.reveal(_round(engine, pairs, limit), to_holder=True)
        is_distance = comparison.settings.is_distance
        if values is None:
            # The counter learns no scores, and goes by the best or the worst case.
            worst = comparison.bounds(n[pairs], m[pairs]) * is_distance
            values = limit if assume_near else worst
        scores[pairs] = values
        pending[pairs] = values > limit if is_distance else values < limit
    return scores
