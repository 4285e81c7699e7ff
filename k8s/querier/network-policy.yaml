apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: veilseq-jobs
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/managed-by: veilseq
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/managed-by: veilseq
    # The KubeRay operator asks the head for the job's state.
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              app.kubernetes.io/component: kuberay-operator
      ports:
        - port: 8265
  egress:
    # The holder. This range is reserved for examples: replace it with its address.
    - to:
        - ipBlock: {cidr: 192.0.2.0/24}
      ports:
        - port: 7443
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/managed-by: veilseq
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
