# Only whether each pair has a common subsequence of at least 1,460 symbols.
queries: ../datasets/cohort/queries.fasta
references: ../datasets/cohort/references.fasta
metric: lcs
min_score: 1460
reveal: match
output: ../results/lcs
