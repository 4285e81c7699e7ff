apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: veilseq-holder
resources:
  - ../../holder
  - ../../files
configMapGenerator:
  - name: veilseq-holder
    behavior: replace
    files: [holder.yaml]
patches:
  - target: {kind: NetworkPolicy, name: veilseq-holder}
    patch: |
      - op: replace
        path: /spec/ingress/0/from
        value:
          - namespaceSelector:
              matchLabels:
                kubernetes.io/metadata.name: veilseq-querier
