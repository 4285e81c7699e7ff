# Queries and results. The driver and all workers write to it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: veilseq-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
