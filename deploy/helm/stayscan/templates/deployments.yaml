{{- range $component, $run := include "stayscan.components" . | fromYaml }}
{{- $this := dict "root" $ "component" $component }}
{{- $own := get $.Values $component }}
{{- $port := ternary "metrics" $component (hasKey $run.ports "metrics") }}
{{- $scheme := ternary "HTTPS" "HTTP" (and (eq $port "dashboard") (not (empty $own.tlsSecret))) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "stayscan.name" $this }}
  labels: {{- include "stayscan.labels" $this | nindent 4 }}
spec:
  {{- if not (and $.Values.keda.enabled (eq $component "worker")) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  {{- if $own.auditClaim }}
  # The claim may allow only one node at a time.
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{- include "stayscan.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stayscan.labels" $this | nindent 8 }}
      annotations:
        checksum/settings: {{ list $.Values.settings $.Values.secret | toJson | sha256sum }}
        {{- with $.Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "stayscan.pod" $this | nindent 6 }}
      {{- if and $.Values.topics.create (ne $component "dashboard") }}
      initContainers:
        - name: topics
          args: [topics, --partitions, {{ int $.Values.topics.partitions | quote }}]
          {{- include "stayscan.container" $this | nindent 10 }}
      {{- end }}
      containers:
        - name: {{ $component }}
          args: {{ toJson $run.args }}
          {{- include "stayscan.container" $this | nindent 10 }}
          ports:
            {{- range $name, $number := $run.ports }}
            - {name: {{ $name }}, containerPort: {{ $number }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: {{ $port }}, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: {{ $port }}, scheme: {{ $scheme }}}
            periodSeconds: 15
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: {{ $port }}, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
{{- if $.Values.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "stayscan.name" $this }}
  labels: {{- include "stayscan.labels" $this | nindent 4 }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "stayscan.selector" $this | nindent 6 }}
{{- end }}
{{- end }}
