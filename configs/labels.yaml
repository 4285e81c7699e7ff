# Reveals nothing, and stores labels for `veilseq threshold`, `nearest` and `apply`.
queries: ../datasets/cohort/queries.fasta
references: ../datasets/cohort/references.fasta
metric: edit
max_distance: 30
reveal: none
output: ../results/labels
