# One GPU for each replica, fed by two processes.
gpu: { enabled: true }
workers: 2
resources:
  requests: { cpu: 4, memory: 4Gi }
  limits: { cpu: 4, memory: 6Gi }
# With no spare GPU, a surge pod would wait for ever.
rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
tolerations:
  - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
