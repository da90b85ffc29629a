apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "approver.metadata" . | nindent 2 }}
rules:
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  {{- if not .Values.dryRun }}
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update]
  # The API server takes an approval or a denial only for these signers.
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kubelet-serving, kubernetes.io/kube-apiserver-client-kubelet]
    verbs: [approve]
  {{- end }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # These kinds need not exist.
  - apiGroups: [{{ if not .Values.machinesKubeconfig.secretName }}cluster.x-k8s.io, {{ end }}machine.openshift.io]
    resources: [machines]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [list, watch]
