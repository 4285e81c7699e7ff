"""A party's own input: sequence files, alignment to a public reference, and pair lists."""

from veilseq_workers.sequences.encoding import SequenceSet, prepare
from veilseq_workers.sequences.reading import read_alignment_reference, read_records
from veilseq_workers.sequences.records import Record
from veilseq_workers.sequences.sources import sources_signature

__all__ = [
    "Record",
    "SequenceSet",
    "prepare",
    "read_alignment_reference",
    "read_records",
    "sources_signature",
]
