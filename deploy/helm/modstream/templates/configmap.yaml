apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "modstream.name" . }}
  labels: {{- include "modstream.labels" . | nindent 4 }}
data:
  modstream.toml: | {{- include "modstream.config" . | fromJson | toToml | nindent 4 }}
