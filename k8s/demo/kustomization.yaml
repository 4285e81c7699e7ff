# Both parties on one cluster, in two namespaces. Real parties each run their own half.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - holder
  - querier
images:
  - {name: veilseq, newName: registry.example.org/veilseq, newTag: 0.1.0}
