# All that `submit`, `status`, `logs` and `cancel` need. The jobs' own Pods get no token.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: veilseq-submitter
rules:
  - apiGroups: [ray.io]
    resources: [rayjobs]
    verbs: [create, get, list, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, get, delete]
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log, persistentvolumeclaims]
    verbs: [get]
  # Optional: lets `submit` check that the Secret holds the job's files.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [veilseq-tls]
    verbs: [get]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: veilseq-submitter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: veilseq-submitter
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: veilseq-submitter}
subjects:
  - {kind: ServiceAccount, name: veilseq-submitter}
