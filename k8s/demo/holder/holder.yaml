listen: 0.0.0.0:7443
health_listen: 0.0.0.0:7444
metrics_listen: 0.0.0.0:9464
tls: {cert: /etc/veilseq/tls/holder.crt, key: /etc/veilseq/tls/holder.key}
store: /store/holder
max_streams: 4
datasets:
  cohort: {path: /data/references.fasta, ids: real}
clients:
  demo:
    trust: /etc/veilseq/tls/querier.crt
    datasets: [cohort]
    metrics: [edit]
    reveal: [score, none, threshold, nearest]
    max_distance: 30
