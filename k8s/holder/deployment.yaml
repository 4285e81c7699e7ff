apiVersion: apps/v1
kind: Deployment
metadata:
  name: veilseq-holder
spec:
  # The autoscaler owns the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: veilseq-holder
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: veilseq-holder
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than drain_seconds, so that open shards can finish.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise every new Pod would open the store's private files to the group again.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: veilseq-holder
      containers:
        - name: holder
          image: veilseq
          command: [veilseq, serve, /etc/veilseq/holder/holder.yaml]
          ports:
            - {name: grpc, containerPort: 7443}
            - {name: health, containerPort: 7444}
            - {name: metrics, containerPort: 9464}
          # The kubelet has no client certificate, so it asks a port that serves only health.
          startupProbe:
            grpc: {port: 7444}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            grpc: {port: 7444}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            grpc: {port: 7444}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/veilseq/holder, readOnly: true}
            - {name: tls, mountPath: /etc/veilseq/tls, readOnly: true}
            - {name: data, mountPath: /data, readOnly: true}
            - {name: store, mountPath: /store}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: veilseq-holder}
        - name: tls
          secret: {secretName: veilseq-tls, defaultMode: 288} # 0440
        - name: data
          persistentVolumeClaim: {claimName: veilseq-data}
        - name: store
          persistentVolumeClaim: {claimName: veilseq-store}
        - name: tmp
          emptyDir: {medium: Memory}
