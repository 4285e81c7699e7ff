# Grants nothing. The ports and folders are those of deployment.yaml.
listen: 0.0.0.0:7443
health_listen: 0.0.0.0:7444
metrics_listen: 0.0.0.0:9464
tls: {cert: /etc/veilseq/tls/holder.crt, key: /etc/veilseq/tls/holder.key}
store: /store/holder
# The largest shards take 850 MB each, and a Pod has 4 GiB.
max_streams: 4
datasets:
  references: {path: /data/references.fasta}
clients: {}
