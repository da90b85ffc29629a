{{- define "approver.rules.clusterInfo" -}}
# The name under which joining nodes know the API server.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-info]
  verbs: [list, watch]
{{- end -}}
{{ include "approver.role" (dict "root" . "suffix" "cluster-info" "namespace" "kube-public" "rules" (include "approver.rules.clusterInfo" .)) }}
