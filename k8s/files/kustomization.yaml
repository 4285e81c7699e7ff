# An idle Pod on the volume veilseq-data, to copy files through. Either party can add it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
