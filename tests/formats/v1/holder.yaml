listen: 127.0.0.1:0
tls: {cert: holder.crt, key: holder.key}
store: store
datasets:
  trial: {path: references.fasta, ids: real}
clients:
  lab:
    trust: lab.crt
    datasets: [trial]
    metrics: [edit]
    reveal: [score, none, match, nearest]
    max_pairs: 100
