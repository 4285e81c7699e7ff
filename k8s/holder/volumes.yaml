# The reference sequences. Replicas only read them.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: veilseq-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
---
# Labels, budgets and the audit log, shared by all replicas.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: veilseq-store
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
