# Only for finding the pods' metrics. Posts arrive through Kafka.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "modstream.name" . }}
  labels: {{- include "modstream.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a pod in trouble is the one to scrape
  selector: {{- include "modstream.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ dig "metrics" "port" 9464 .Values.config | int }}
      targetPort: metrics
