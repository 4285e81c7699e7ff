apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: veilseq-holder
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: veilseq-holder}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 50}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: veilseq-holder
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: veilseq-holder
