# veilseq submit k8s/demo/job.yaml --image IMAGE --wait
queries: /data/queries.fasta
peer:
  address: veilseq-holder.veilseq-holder.svc:7443
  dataset: cohort
  # The Pods find these by name in the Secret veilseq-tls.
  trust: holder.crt
  cert: querier.crt
  key: querier.key
metric: edit
max_distance: 30
output: /data/results
kubernetes:
  namespace: veilseq-querier
  workers: 1
