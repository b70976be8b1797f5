{{- range $component, $run := include "stayscan.components" . | fromYaml }}
{{- $this := dict "root" $ "component" $component }}
{{- with (get $.Values $component).service }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stayscan.name" $this }}
  labels: {{- include "stayscan.labels" $this | nindent 4 }}
  annotations: {{ toJson .annotations }}
spec:
  type: {{ .type }}
  selector: {{- include "stayscan.selector" $this | nindent 4 }}
  ports:
    - {name: {{ $component }}, port: {{ .port }}, targetPort: {{ $component }}}
{{- end }}
{{- if $run.ports.metrics }}
---
# Apart from the other, so that a load balancer never exposes it.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stayscan.name" $this }}-metrics
  labels:
    {{- include "stayscan.labels" $this | nindent 4 }}
    prometheus-job: stayscan-{{ $component }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "stayscan.selector" $this | nindent 4 }}
  ports:
    - {name: metrics, port: {{ $run.ports.metrics }}, targetPort: metrics}
{{- end }}
{{- end }}
