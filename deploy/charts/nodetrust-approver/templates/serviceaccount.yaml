apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "approver.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
