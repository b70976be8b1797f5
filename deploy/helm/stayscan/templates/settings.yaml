{{- $this := dict "root" . "component" "settings" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "stayscan.fullname" . }}
  labels: {{- include "stayscan.labels" $this | nindent 4 }}
data:
  stayscan.toml: {{ toToml .Values.settings | quote }}
{{- with .Values.secret.values }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "stayscan.secretName" $ }}
  labels: {{- include "stayscan.labels" $this | nindent 4 }}
data:
  {{- range $key, $value := . }}
  {{ $key }}: {{ ternary (toJson $value) (toString $value | trim) (kindIs "map" $value) | b64enc | quote }}
  {{- end }}
{{- end }}
