{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "modstream.name" . }}
  labels:
    {{- include "modstream.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "modstream.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if .Values.gpu.enabled }}
      relabelings:
        - { action: replace, targetLabel: accelerator, replacement: gpu } # read by the alert ModstreamOnCpu
      {{- end }}
{{- end }}
