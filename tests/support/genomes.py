"""Related sequences for two parties, and what edlib says of them."""

import random

import edlib


def relatives(prefix, count, *, length=60, edits=8):
    """All prefixes share one ancestor of each length. Lengths and distances vary."""
    ancestor = random.Random(length).choices("ACGT", k=length)
    chance = random.Random(prefix)
    family = {}
    for number in range(count):
        symbols = list(ancestor)
        for _ in range(chance.randint(0, edits)):
            place = chance.randrange(len(symbols))
            symbols[place : place + chance.randint(0, 1)] = chance.choices(
                "ACGT", k=chance.choice([0, 1, 1])
            )
        family[f"{prefix}-{number:03d}"] = "".join(symbols)
    return family


def write_fasta(path, sequences):
    path.write_text("".join(f">{name}\n{symbols}\n" for name, symbols in sequences.items()))
    return path


def distances(queries, references):
    return {
        (query_id, reference_id): edlib.align(query, reference)["editDistance"]
        for query_id, query in queries.items()
        for reference_id, reference in references.items()
    }


def expected_rows(queries, references, max_distance, *, scores=True):
    """Sorted (query_id, reference_id, score, is_match), as a job reveals them."""
    return sorted(
        (*pair, distance if scores and distance <= max_distance else None, distance <= max_distance)
        for pair, distance in distances(queries, references).items()
    )


def rows_of(table):
    return sorted(zip(*table.to_pydict().values(), strict=True), key=lambda row: row[:2])
