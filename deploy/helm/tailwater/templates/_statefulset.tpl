{{- define "tailwater.statefulSet" -}}
{{- $scheme := ternary "HTTP" "HTTPS" (empty (dig "server" "tls" nil .config)) -}}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "tailwater.metadata" . | nindent 2 }}
spec:
  serviceName: {{ .name }}
  replicas: {{ int .replicas }}
  podManagementPolicy: Parallel # a standby must not wait for a pod that cannot start
  selector:
    matchLabels: {{- include "tailwater.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tailwater.selector" . | nindent 8 }}
      annotations: {{ merge (dict "checksum/config" (sha256sum .file)) .podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ .serviceAccount.name | default .name | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      {{- with .root.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tailwater
          image: {{ printf "%s:%s" .root.Values.image.repository .root.Values.image.tag | quote }}
          imagePullPolicy: {{ .root.Values.image.pullPolicy }}
          args: [run]
          env: {{ prepend .env (dict "name" "TAILWATER_CONFIG" "value" "/etc/tailwater/tailwater.yaml") | toJson }}
          {{- with .envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports: [{name: http, containerPort: 8470}]
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            periodSeconds: 5
          resources:
            requests: {cpu: {{ quote .cpu }}, memory: {{ include "tailwater.memory" . }}}
            limits: {memory: {{ include "tailwater.memory" . }}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tailwater, readOnly: true}
            - {name: data, mountPath: /var/lib/tailwater}
            - {name: tmp, mountPath: /tmp}
            {{- range $i, $secret := .secretFiles }}
            - {name: secret-{{ $i }}, mountPath: {{ printf "/etc/tailwater-secrets/%s" $secret | quote }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ .name }}}}
        - {name: tmp, emptyDir: {}}
        {{- if not .persistence.enabled }}
        - {name: data, emptyDir: {sizeLimit: {{ quote .persistence.size }}}}
        {{- end }}
        {{- range $i, $secret := .secretFiles }}
        - {name: secret-{{ $i }}, secret: {secretName: {{ quote $secret }}, defaultMode: 288}} # 0440
        {{- end }}
      {{- with .nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- if .affinity }}
      affinity: {{ toJson .affinity }}
      {{- else }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "tailwater.selector" . | nindent 20 }}
      {{- end }}
  {{- if .persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .persistence.size }}}}
        {{- with .persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
{{- end }}
