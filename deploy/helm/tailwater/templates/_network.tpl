{{- define "tailwater.network" -}}
apiVersion: v1
kind: Service
metadata: {{- include "tailwater.metadata" . | nindent 2 }}
spec:
  selector: {{- include "tailwater.selector" . | nindent 4 }}
  ports: [{name: http, port: 8470, targetPort: http}]
{{- if .ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "tailwater.metadata" . | nindent 2 }}
  annotations: {{ toJson .ingress.annotations }}
spec:
  {{- with .ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .ingress.tlsSecret }}
  tls: [{hosts: [{{ quote .ingress.host }}], secretName: {{ quote .ingress.tlsSecret }}}]
  {{- end }}
  rules:
    - host: {{ quote .ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ .name }}, port: {name: http}}}
{{- end }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "tailwater.metadata" . | nindent 2 }}
  {{- with .serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "tailwater.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ quote .serviceMonitor.interval }}
      {{- if dig "server" "tls" nil .config }}
      scheme: https
      tlsConfig: {{ toJson .serviceMonitor.tlsConfig }}
      {{- end }}
      {{- with .serviceMonitor.token }}
      authorization: {credentials: {{ toJson . }}}
      {{- end }}
{{- end }}
{{- end }}
