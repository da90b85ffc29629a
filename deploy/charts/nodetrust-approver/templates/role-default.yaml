{{- define "approver.rules.default" -}}
# The API server's own addresses, which no node may have.
- apiGroups: [""]
  resources: [services]
  resourceNames: [kubernetes]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
{{- if not .Values.dryRun }}
# A CSR has no namespace, so its Events go here.
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}
{{- end -}}
{{ include "approver.role" (dict "root" . "suffix" "default" "namespace" "default" "rules" (include "approver.rules.default" .)) }}
