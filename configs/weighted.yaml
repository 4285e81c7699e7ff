# Indels cost five times as much as a substitution.
queries: ../datasets/cohort/queries.fasta
references: ../datasets/cohort/references.fasta
metric: {name: weighted, insert: 5, delete: 5, substitute: 1}
max_distance: 60
output: ../results/weighted
