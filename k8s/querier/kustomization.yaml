# What `veilseq submit` needs in its namespace. An overlay gives the holder's address: see ../demo.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: veilseq-querier
resources:
  - namespace.yaml
  - volume.yaml
  - rbac.yaml
  - network-policy.yaml
