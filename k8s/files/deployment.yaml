apiVersion: apps/v1
kind: Deployment
metadata:
  name: veilseq-files
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: veilseq-files
  template:
    metadata:
      labels:
        app.kubernetes.io/name: veilseq-files
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 0
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: files
          image: veilseq
          command: [sleep, infinity]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: veilseq-data}
