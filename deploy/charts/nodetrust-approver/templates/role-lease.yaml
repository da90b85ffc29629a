{{- define "approver.rules.lease" -}}
# RBAC cannot limit create to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [nodetrust-approver]
  verbs: [get, update]
{{- end -}}
{{- if and .Values.leaderElection (not .Values.dryRun) -}}
{{ include "approver.role" (dict "root" . "suffix" "lease" "namespace" .Release.Namespace "rules" (include "approver.rules.lease" .)) }}
{{- end }}
