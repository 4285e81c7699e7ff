# Every Levenshtein distance between two small sets of proteins.
queries: ../datasets/proteins/queries.fasta
references: ../datasets/proteins/references.fasta
metric: edit
alphabet: protein
output: ../results/edit
