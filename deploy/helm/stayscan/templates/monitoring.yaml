{{- $this := dict "root" . "component" "monitoring" }}
{{- $labels := merge (include "stayscan.labels" $this | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "stayscan.fullname" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  jobLabel: prometheus-job
  selector:
    matchLabels:
      app.kubernetes.io/name: stayscan
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
    matchExpressions:
      - {key: prometheus-job, operator: Exists}
  endpoints:
    - {port: metrics, interval: 15s}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "stayscan.fullname" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "monitoring/alerts.yml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.grafanaBoard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "stayscan.fullname" . }}-grafana
  labels: {{- merge (dict "grafana_dashboard" "1") $labels | toYaml | nindent 4 }}
data:
  stayscan.json: {{ .Files.Get "monitoring/grafana.json" | quote }}
{{- end }}
