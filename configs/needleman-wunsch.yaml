# Costs by symbol: delete[query], insert[reference], substitute[query][reference].
# Here a transition (A-G, C-T) costs half as much as a transversion.
queries: ../datasets/cohort/queries.fasta
references: ../datasets/cohort/references.fasta
metric:
  name: needleman-wunsch
  insert: {A: 3, C: 4, G: 4, T: 3}
  delete: {A: 3, C: 4, G: 4, T: 3}
  substitute:
    A: {A: 0, C: 2, G: 1, T: 2}
    C: {A: 2, C: 0, G: 2, T: 1}
    G: {A: 1, C: 2, G: 0, T: 2}
    T: {A: 2, C: 1, G: 2, T: 0}
max_distance: 60
output: ../results/needleman-wunsch
