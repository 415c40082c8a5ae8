{{- $config := include "modstream.config" . | fromJson }}
{{- $resources := deepCopy .Values.resources }}
{{- if .Values.gpu.enabled }}
{{- $resources = mustMergeOverwrite (dict "limits" (dict .Values.gpu.resource 1)) $resources }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "modstream.name" . }}
  labels: {{- include "modstream.labels" . | nindent 4 }}
spec:
  {{- if not .Values.keda.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  # Each pod that joins or leaves pauses the whole group for a rebalance, so let one settle before the next.
  minReadySeconds: 10
  strategy:
    type: RollingUpdate
    rollingUpdate: {{- toYaml .Values.rollingUpdate | nindent 6 }}
  selector:
    matchLabels: {{- include "modstream.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "modstream.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        # The policy is left out, because it reloads.
        checksum/config: {{ omit $config "policy" | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      terminationGracePeriodSeconds: {{ dig "kafka" "drain_timeout_seconds" 20 $config | ceil | int | add 10 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      {{- if and .Values.gpu.enabled .Values.gpu.runtimeClassName }}
      runtimeClassName: {{ .Values.gpu.runtimeClassName | quote }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "modstream.selector" . | nindent 14 }}
      containers:
        - name: modstream
          {{- $tag := printf "%s%s" .Chart.AppVersion (ternary "-cuda" "" .Values.gpu.enabled) }}
          image: {{ printf "%s:%s" .Values.image.repository (default $tag .Values.image.tag) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, --workers, {{ .Values.workers | quote }}, --config, /etc/modstream/modstream.toml]
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.secrets.env }}
          envFrom:
            {{- range . }}
            - secretRef: { name: {{ quote . }} }
            {{- end }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: {{ dig "metrics" "port" 9464 $config | int }}
          startupProbe: # not /healthz, which passes while the model is still loading
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: {{ div (add .Values.startupSeconds 4) 5 }}
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 15
            timeoutSeconds: 5
            failureThreshold: 4
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml $resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # No subPath: the kubelet never updates one.
            - { name: config, mountPath: /etc/modstream, readOnly: true }
            - { name: scratch, mountPath: /tmp }
            {{- if .Values.model.volume }}
            - { name: models, mountPath: /models, readOnly: true }
            {{- end }}
            {{- range $index, $secret := .Values.secrets.files }}
            - { name: secret-{{ $index }}, mountPath: {{ printf "/etc/modstream-secrets/%s" $secret | quote }}, readOnly: true }
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: { name: {{ include "modstream.name" . }} }
              {{- with .Values.calibration.configMap }}
              - configMap: { name: {{ quote . }} }
              {{- end }}
        - name: scratch
          emptyDir: { sizeLimit: {{ .Values.scratchSize | quote }} }
        {{- with .Values.model.volume }}
        - name: models
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- range $index, $secret := .Values.secrets.files }}
        - name: secret-{{ $index }}
          secret: { secretName: {{ quote $secret }}, defaultMode: 288 } # 0440
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
