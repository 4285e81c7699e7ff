# Each query's two heaviest common subsequences, with C and G counting a little more.
queries: ../datasets/cohort/queries.fasta
references: ../datasets/cohort/references.fasta
metric: {name: hcs, weights: {A: 9, C: 10, G: 10, T: 9}}
min_score: 13800
reveal: nearest
k: 2
output: ../results/hcs
