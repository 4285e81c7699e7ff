"""Scores in the clear: the textbook recurrences, edlib and Biopython. None uses our tables."""

import edlib
from Bio import Align, SeqIO
from Bio.Align import substitution_matrices

NUCLEOTIDES = "ACGT"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
IUPAC = dict(
    zip(
        "RYSWKMBDHVN",
        ["AG", "CT", "CG", "AT", "GT", "AC", "CGT", "AGT", "ACT", "ACG", "ACGT"],
        strict=True,
    )
)
FIGURE_1 = {
    "name": "needleman-wunsch",
    "insert": dict(zip("AGCT", (5, 5, 6, 6), strict=True)),
    "delete": dict(zip("AGCT", (5, 5, 6, 6), strict=True)),
    "substitute": {
        q: dict(zip("AGCT", row, strict=True))
        for q, row in zip(
            "AGCT", ((0, 1, 2, 1), (1, 0, 1, 2), (2, 1, 0, 1), (1, 2, 1, 0)), strict=True
        )
    },
}
HCS = {"name": "hcs", "weights": {"A": 1, "C": 2, "G": 3, "T": 4}}


def meanings(alphabet):
    """Each symbol's bases."""
    if isinstance(alphabet, dict):
        return {symbol: symbol for symbol in alphabet["symbols"]}
    if alphabet == "protein":
        return {**{a: a for a in AMINO_ACIDS}, "X": AMINO_ACIDS}
    extra = {"acgt": {}, "dna": {"N": NUCLEOTIDES}, "iupac": IUPAC}[alphabet]
    return {**{base: base for base in NUCLEOTIDES}, **extra}


def is_distance(metric):
    return (metric if isinstance(metric, str) else metric["name"]) not in ("lcs", "hcs")


def naive(metric, query, reference, alphabet="dna"):
    bases = meanings(alphabet)
    metric = {"name": metric} if isinstance(metric, str) else metric
    if metric["name"] == "hamming":
        pairs = zip(query, reference, strict=True)
        return sum(set(bases[q]).isdisjoint(bases[r]) for q, r in pairs)
    if not is_distance(metric):
        weights = metric.get("weights")
        reward = {
            (q, r): max(
                (weights[b] if weights else 1 for b in bases[q] if b in bases[r]), default=0
            )
            for q in bases
            for r in bases
        }
        row = [0] * (len(reference) + 1)
        for q in query:
            above, row = row, [0]
            for j, r in enumerate(reference):
                row.append(max(above[j + 1], row[j], above[j] + reward[q, r]))
        return row[-1]

    insert, delete, substitute = _costs(metric, bases)
    row = [0]
    for r in reference:
        row.append(row[-1] + insert[r])
    for q in query:
        above, row = row, [row[0] + delete[q]]
        for j, r in enumerate(reference):
            row.append(
                min(above[j + 1] + delete[q], row[j] + insert[r], above[j] + substitute[q, r])
            )
    return row[-1]


def _costs(metric, bases):
    def cost(key, *symbols):
        value = metric.get(key, 1)
        if isinstance(value, int):
            return 0 if len(symbols) == 2 and symbols[0] == symbols[1] else value
        for symbol in symbols:
            value = value[symbol]
        return value

    return (
        {r: min(cost("insert", b) for b in bases[r]) for r in bases},
        {q: min(cost("delete", b) for b in bases[q]) for q in bases},
        {
            (q, r): min(cost("substitute", a, b) for a in bases[q] for b in bases[r])
            for q in bases
            for r in bases
        },
    )


def edit_distance(query, reference, wildcard="N", bases=NUCLEOTIDES):
    equalities = [(wildcard, base) for base in bases]
    return edlib.align(query, reference, additionalEqualities=equalities)["editDistance"]


def biopython(metric, query, reference, alphabet="dna"):
    """Neither sequence may be empty."""
    bases = meanings(alphabet)
    aligner = Align.PairwiseAligner(mode="global", gap_score=0)
    matrix = substitution_matrices.Array("".join(bases), dims=2)
    if not is_distance(metric):
        for q in bases:
            for r in bases:
                matrix[q, r] = naive(metric, q, r, alphabet)
        aligner.substitution_matrix = matrix
        return round(aligner.score(query, reference))
    insert, delete, substitute = _costs(metric, bases)
    if len({*insert.values()}) == len({*delete.values()}) == 1:
        for pair, cost in substitute.items():
            matrix[pair] = -cost
        aligner.substitution_matrix = matrix
        aligner.insertion_score = -insert[reference[0]]
        aligner.deletion_score = -delete[query[0]]
        return -round(aligner.score(query, reference))
    # Its gap costs cannot depend on the symbol, so charge every indel and refund aligned pairs.
    for (q, r), cost in substitute.items():
        matrix[q, r] = delete[q] + insert[r] - cost
    aligner.substitution_matrix = matrix
    gaps = sum(delete[q] for q in query) + sum(insert[r] for r in reference)
    return gaps - round(aligner.score(query, reference))


def read_fasta(path):
    return {record.id: str(record.seq).upper() for record in SeqIO.parse(path, "fasta")}


def as_dna(text):
    """As the `dna` alphabet reads it."""
    return "".join(c if c in NUCLEOTIDES else "N" for c in text if c != "-")


def random_text(rng, length, symbols=NUCLEOTIDES):
    return "".join(rng.choices(list(symbols), k=length))


def mutated(rng, text, edits, symbols=NUCLEOTIDES):
    letters = list(text)
    for _ in range(edits):
        place = rng.randint(0, len(letters))
        letters[place : place + rng.randint(0, 1)] = rng.choices(list(symbols), k=rng.randint(0, 1))
    return "".join(letters)


def meets(metric, score, threshold):
    return score <= threshold if is_distance(metric) else score >= threshold


def threshold_key(metric):
    return "max_distance" if is_distance(metric) else "min_score"
