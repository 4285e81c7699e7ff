"""Seeded property tests: every answer on stored labels is the plaintext answer."""

import itertools
import random
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import veilseq
from support import oracles
from support.in_process import SCHEMES, Parties, column
from support.oracles import HCS, mutated, naive, random_text

CLASSES = Path(__file__).parents[2] / "configs/circuits/distance-classes.txt"
# Small enough to cut each query's row into several shards.
MANY_SHARDS = 100_000


def cohort(seed):
    """With ties, a query that matches nothing, and references that length rules out."""
    rng = random.Random(seed)
    ancestor = random_text(rng, 20)
    references = [mutated(rng, ancestor, edits) for edits in (3, 0, 6, 0, 12, 2)]
    references += [references[0], "A", ancestor * 2]
    return [ancestor, mutated(rng, ancestor, 4), "G" * 11], references


def rows(results, *names):
    return list(zip(*(column(results, name) for name in names), strict=True))


def plain_scores(metric, queries, references):
    return [[naive(metric, q, r) for r in references] for q in queries]


def plain_nearest(metric, scores, k, limit, listed=None):
    sign = 1 if oracles.is_distance(metric) else -1
    found = []
    for q, row in enumerate(scores):
        candidates = [
            (sign * score, r)
            for r, score in enumerate(row)
            if (limit is None or oracles.meets(metric, score, limit))
            and (listed is None or (q, r) in listed)
        ]
        best = enumerate(sorted(candidates)[:k], start=1)
        found += [(f"q{q}", f"r{r}", sign * key, rank) for rank, (key, r) in best]
    return found


def ranked(results):
    return rows(results, "query_id", "reference_id", "score", "rank")


@pytest.mark.parametrize("shard_bytes", [None, MANY_SHARDS])
@pytest.mark.parametrize(
    "metric, stored, asked",
    [
        ("edit", 8, (0, 3, 8)),
        ("edit", None, (4, 10**6)),
        ("lcs", 12, (12, 19, 99)),
        (HCS, 0, (40,)),
    ],
    ids=str,
)
def test_thresholds_counts_and_nearest_equal_the_plaintext(
    tmp_path, metric, stored, asked, shard_bytes
):
    queries, references = cohort(1)
    scores = plain_scores(metric, queries, references)
    parties, key = Parties(tmp_path, references), oracles.threshold_key(metric)
    labels = parties.run(
        queries, metric=metric, reveal="none", shard_bytes=shard_bytes, **{key: stored}
    )
    assert (labels.manifest["shards"] > len(queries)) == (shard_bytes is not None)
    for limit in asked:
        within = [[oracles.meets(metric, score, limit) for score in row] for row in scores]
        matches = parties.ask(veilseq.threshold, labels, **{key: limit})
        assert column(matches, "is_match") == list(itertools.chain(*within))
        assert set(column(matches, "score")) == {None}
        counts = parties.ask(veilseq.threshold, labels, count=True, **{key: limit})
        assert column(counts, "matches") == [sum(row) for row in within]
        tighter = parties.ask(veilseq.nearest, labels, k=2, **{key: limit})
        assert ranked(tighter) == plain_nearest(metric, scores, 2, limit)
    for k in (1, 3, 4, 50):
        nearest = parties.ask(veilseq.nearest, labels, k=k)
        assert ranked(nearest) == plain_nearest(metric, scores, k, stored)
        assert nearest.manifest["cells"] == 0


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("metric, limit", [("edit", 4), ("lcs", 18)])
def test_count_and_nearest_work_in_one_job_and_leave_no_labels(tmp_path, metric, limit, scheme):
    queries, references = cohort(2)
    scores = plain_scores(metric, queries, references)
    parties = Parties(tmp_path, references)
    keys = {"metric": metric, "scheme": scheme, oracles.threshold_key(metric): limit}
    if scheme == "compact":
        keys["shard_bytes"] = MANY_SHARDS
    counts = parties.run(queries, reveal="count", **keys)
    expected = [sum(oracles.meets(metric, score, limit) for score in row) for row in scores]
    assert column(counts, "matches") == expected
    nearest = parties.run(queries, reveal="nearest", k=3, **keys)
    assert ranked(nearest) == plain_nearest(metric, scores, 3, limit)
    assert not list(tmp_path.rglob(".labels")) + list(parties.store.rglob("*.parquet"))


@pytest.mark.parametrize("reveal", ["match", "count", "nearest", "none"])
def test_hamming_has_every_reveal(tmp_path, reveal):
    rng = random.Random(3)
    queries, references = ([random_text(rng, 6, "ACN") for _ in range(n)] for n in (3, 10))
    scores = plain_scores("hamming", queries, references)
    parties = Parties(tmp_path, references)
    k = 4 if reveal == "nearest" else None
    results = parties.run(queries, metric="hamming", max_distance=1, reveal=reveal, k=k)
    if reveal == "count":
        assert column(results, "matches") == [sum(s <= 1 for s in row) for row in scores]
    elif reveal == "nearest":
        assert ranked(results) == plain_nearest("hamming", scores, 4, 1)
    else:
        if reveal == "none":
            results = parties.ask(veilseq.threshold, results, max_distance=1)
        assert column(results, "is_match") == [s <= 1 for row in scores for s in row]


@pytest.mark.parametrize("shard_bytes", [None, MANY_SHARDS])
def test_a_pair_list_limits_every_answer_to_its_pairs(tmp_path, shard_bytes):
    queries, references = cohort(4)
    scores = plain_scores("edit", queries, references)
    listed = [(0, 1), (0, 3), (0, 4), (0, 6), (0, 8), (2, 0), (2, 7)]
    (tmp_path / "pairs.tsv").write_text("".join(f"q{q}\tr{r}\n" for q, r in reversed(listed)))
    parties = Parties(tmp_path, references)
    keys = {"pairs": tmp_path / "pairs.tsv", "shard_bytes": shard_bytes}
    assert rows(parties.run(queries, **keys), "query_id", "reference_id", "score") == [
        (f"q{q}", f"r{r}", scores[q][r]) for q, r in listed
    ]
    labels = parties.run(queries, reveal="none", **keys)
    nearest = parties.ask(veilseq.nearest, labels, k=3)
    assert ranked(nearest) == plain_nearest("edit", scores, 3, None, listed)
    counts = parties.ask(veilseq.threshold, labels, max_distance=10, count=True)
    assert rows(counts, "query_id", "matches") == [
        (f"q{q}", sum(scores[q][r] <= 10 for query, r in listed if query == q)) for q in (0, 2)
    ]


@pytest.fixture
def stored(tmp_path):
    queries, references = cohort(5)
    parties = Parties(tmp_path, references)
    job = parties.job(queries, max_distance=16, reveal="none", shard_bytes=3 * MANY_SHARDS)
    return parties, job, parties.call(veilseq.run, job), plain_scores("edit", queries, references)


def test_a_users_circuit_runs_on_each_clamped_score(stored):
    parties, _, labels, scores = stored
    classes = parties.ask(veilseq.apply, labels, circuit=CLASSES)
    expected = [(d > 0) + (d > 7) + (d > 15) for row in scores for d in row]
    assert column(classes, "score") == expected
    assert set(expected) == {0, 1, 2, 3}


def test_every_bristol_gate_works(stored, tmp_path):
    parties, _, labels, scores = stored
    gates = ["1 1 1 8 EQ", "1 1 0 9 EQW", "1 1 0 10 EQ", "4 2 0 1 8 2 11 12 MAND"]
    (tmp_path / "c.txt").write_text("\r\n".join(["4 13", "1 8", "2 1 3", "", *gates]))
    clamped = [min(d, 17) for row in scores for d in row]
    assert column(parties.ask(veilseq.apply, labels, circuit=tmp_path / "c.txt"), "score") == [
        (d & 1) | (d & 1) << 2 | (d & 6 == 6) << 3 for d in clamped
    ]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "three lines"),
        ("1 3\n2 1 1\n1 1\n2 1 0 1 2 AND", "one input"),
        ("1 3\n1 2\n1 1\n2 1 0 1 2 AND", "takes 2 bits, but the stored scores have 5"),
        ("2 9\n1 8\n1 1\n2 1 0 1 8 AND", "says 2 gates"),
        ("1 9\n1 8\n1 1\n2 1 0 8 8 AND", "line 4 reads a wire"),
        ("1 9\n1 8\n1 1\n2 1 0 1 3 AND", "line 4 sets a wire"),
        ("1 9\n1 8\n1 1\n2 1 0 1 8 NAND", "line 4 is no gate"),
        ("1 9\n1 8\n1 1\n2 1 0 8 AND", "wrong number of wires"),
        ("1 10\n1 8\n1 1\n2 1 0 1 8 AND", "never set"),
        ("1 99\n1 8\n1 65\n2 1 0 1 8 AND", "output bits"),
    ],
)
def test_a_bad_circuit_is_refused_with_its_cause(stored, tmp_path, text, cause):
    parties, _, labels, _ = stored
    (tmp_path / "c.txt").write_text(text)
    with pytest.raises(veilseq.InputError, match=cause):
        parties.ask(veilseq.apply, labels, circuit=tmp_path / "c.txt")


def test_a_question_that_the_labels_cannot_answer_is_refused(stored):
    parties, _, labels, _ = stored
    for keys, cause in (
        ({"max_distance": 17}, "looser than the 16"),
        ({"min_score": 3}, "threshold of edit is max_distance"),
        ({}, "give the threshold"),
    ):
        with pytest.raises(veilseq.InputError, match=cause):
            parties.ask(veilseq.threshold, labels, **keys)
    matches = parties.ask(veilseq.threshold, labels, max_distance=3)
    with pytest.raises(veilseq.InputError, match="has no labels"):
        parties.ask(veilseq.nearest, matches, k=1)


def test_the_holder_keeps_what_is_revealed_to_both(stored):
    parties, _, labels, _ = stored
    for function, keys, subfolder in (
        (veilseq.nearest, {"k": 2}, "pairs"),
        (veilseq.threshold, {"max_distance": 5, "count": True}, "queries"),
    ):
        answer = parties.ask(function, labels, reveal_to="both", **keys)
        kept = parties.store / "results/lab" / answer.manifest["job_id"] / subfolder
        assert pq.read_table(kept).to_pylist() == answer.to_arrow().to_pylist()


PART = "labels/part-000001.parquet"


def remove(path, _):
    path.unlink()


def truncate(path, _):
    path.write_bytes(path.read_bytes()[:-30])


def flip_a_label_bit(path, _):
    data, label = bytearray(path.read_bytes()), pq.read_table(path)["labels"][0][0].as_py()
    data[data.index(label[4:12])] ^= 1
    path.write_bytes(data)


def take_another_jobs_part(path, other):
    shutil.copy(other, path)


def take_another_attempts_labels(path, other):
    table = pq.read_table(path)
    pq.write_table(table.set_column(3, "labels", pq.read_table(other)["labels"]), path)


def take_another_attempts_name(path, other):
    table = pq.read_table(path)
    names = pa.array(pq.read_table(other)["attempt"].to_pylist())
    pq.write_table(table.set_column(2, "attempt", names), path)


@pytest.mark.parametrize(
    "harm",
    [
        remove,
        truncate,
        flip_a_label_bit,
        take_another_jobs_part,
        take_another_attempts_labels,
        take_another_attempts_name,
    ],
)
def test_a_harmed_part_gives_an_error_that_names_it(stored, harm):
    parties, job, labels, _ = stored
    other = parties.call(veilseq.run, {**job, "output": parties.new_output()})
    harm(Path(labels.path, PART), Path(other.path, PART))
    for function, keys in ((veilseq.threshold, {"max_distance": 3}), (veilseq.nearest, {"k": 1})):
        with pytest.raises(veilseq.InputError, match=PART):
            parties.ask(function, labels, **keys)


@pytest.mark.parametrize("harm", [remove, truncate, flip_a_label_bit, take_another_jobs_part])
def test_harm_to_the_holders_labels_gives_an_error_that_names_the_part(stored, harm):
    parties, _, labels, _ = stored
    first, second = (
        next(parties.store.rglob(f"{pq.read_table(Path(labels.path, name))['attempt'][0]}.parquet"))
        for name in (PART, PART.replace("1", "2"))
    )
    harm(first, second)
    with pytest.raises(veilseq.RefusedError, match=Path(PART).name):
        parties.ask(veilseq.threshold, labels, max_distance=3, count=True)


def test_a_removed_part_is_made_again_by_its_job(stored):
    parties, job, labels, scores = stored
    Path(labels.path, PART).unlink()
    streams = len(parties.streams)
    parties.call(veilseq.run, job)
    assert len(parties.streams) == streams + 2, "the handshake, and one shard"
    counts = parties.ask(veilseq.threshold, labels, max_distance=3, count=True)
    assert column(counts, "matches") == [sum(d <= 3 for d in row) for row in scores]
