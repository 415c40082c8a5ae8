# Scales on the consumer group's lag.
keda:
  enabled: true
  minReplicas: 2
  maxReplicas: 12
