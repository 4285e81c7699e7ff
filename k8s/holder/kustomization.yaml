# The holder. An overlay gives it an image, a holder.yaml and the queriers' addresses: see ../demo.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: veilseq-holder
resources:
  - namespace.yaml
  - volumes.yaml
  - deployment.yaml
  - service.yaml
  - scaling.yaml
  - network-policy.yaml
configMapGenerator:
  - name: veilseq-holder
    files: [holder.yaml]
