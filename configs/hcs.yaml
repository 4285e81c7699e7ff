# For each protein, the two references with which it has the heaviest common subsequence.
# Rare amino acids weigh more.
queries: ../datasets/proteins/queries.fasta
references: ../datasets/proteins/references.fasta
alphabet: protein
metric:
  name: hcs
  weights: {A: 1, C: 3, D: 2, E: 1, F: 2, G: 1, H: 3, I: 1, K: 1, L: 1,
            M: 3, N: 2, P: 2, Q: 2, R: 2, S: 1, T: 2, V: 1, W: 3, Y: 2}
reveal: nearest
k: 2
output: ../results/hcs
