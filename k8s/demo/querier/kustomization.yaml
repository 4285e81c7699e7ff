apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: veilseq-querier
resources:
  - ../../querier
  - ../../files
patches:
  - target: {kind: NetworkPolicy, name: veilseq-jobs}
    patch: |
      - op: replace
        path: /spec/egress/0/to
        value:
          - namespaceSelector:
              matchLabels:
                kubernetes.io/metadata.name: veilseq-holder
