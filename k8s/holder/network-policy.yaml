apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: veilseq-holder
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: veilseq-holder
  # With no egress rule, the holder can open no connection at all.
  policyTypes: [Ingress, Egress]
  ingress:
    # The queriers. This range is reserved for examples: replace it with their addresses.
    - from:
        - ipBlock: {cidr: 192.0.2.0/24}
      ports:
        - port: 7443
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 9464
