apiVersion: v1
kind: Service
metadata:
  {{- include "approver.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  clusterIP: None
  # A replica that is not ready is the one whose metrics matter.
  publishNotReadyAddresses: true
  selector:
    {{- include "approver.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics}
