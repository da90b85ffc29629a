---
# Source: nodetrust-approver/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodetrust-approver
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
  namespace: "kube-system"

---
# Source: nodetrust-approver/templates/clusterrole.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodetrust-approver
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
rules:
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update]
  # The API server takes an approval or a denial only for these signers.
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kubelet-serving, kubernetes.io/kube-apiserver-client-kubelet]
    verbs: [approve]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # These kinds need not exist.
  - apiGroups: [cluster.x-k8s.io, machine.openshift.io]
    resources: [machines]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [list, watch]

---
# Source: nodetrust-approver/templates/clusterrolebinding.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodetrust-approver
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodetrust-approver}
subjects:
  - kind: ServiceAccount
    name: nodetrust-approver
    namespace: "kube-system"

---
# Source: nodetrust-approver/templates/role-cluster-info.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodetrust-approver:cluster-info
  namespace: "kube-public"
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
rules:
  # The name under which joining nodes know the API server.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-info]
    verbs: [list, watch]
---
# Source: nodetrust-approver/templates/role-default.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodetrust-approver:default
  namespace: "default"
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
rules:
  # The API server's own addresses, which no node may have.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kubernetes]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # A CSR has no namespace, so its Events go here.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
# Source: nodetrust-approver/templates/role-lease.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodetrust-approver:lease
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nodetrust-approver]
    verbs: [get, update]
---
# Source: nodetrust-approver/templates/role-cluster-info.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodetrust-approver:cluster-info
  namespace: "kube-public"
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "nodetrust-approver:cluster-info"}
subjects:
  - kind: ServiceAccount
    name: nodetrust-approver
    namespace: "kube-system"

---
# Source: nodetrust-approver/templates/role-default.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodetrust-approver:default
  namespace: "default"
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "nodetrust-approver:default"}
subjects:
  - kind: ServiceAccount
    name: nodetrust-approver
    namespace: "kube-system"

---
# Source: nodetrust-approver/templates/role-lease.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodetrust-approver:lease
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "nodetrust-approver:lease"}
subjects:
  - kind: ServiceAccount
    name: nodetrust-approver
    namespace: "kube-system"

---
# Source: nodetrust-approver/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: nodetrust-approver
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
  namespace: "kube-system"
spec:
  clusterIP: None
  # A replica that is not ready is the one whose metrics matter.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}

---
# Source: nodetrust-approver/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nodetrust-approver
  labels:
    app.kubernetes.io/name: nodetrust-approver
    app.kubernetes.io/instance: "nodetrust-approver"
  namespace: "kube-system"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: nodetrust-approver
      app.kubernetes.io/instance: "nodetrust-approver"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodetrust-approver
        app.kubernetes.io/instance: "nodetrust-approver"
    spec:
      serviceAccountName: nodetrust-approver
      priorityClassName: system-cluster-critical
      dnsPolicy: Default
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
        operator: Exists
      - effect: NoSchedule
        key: node-role.kubernetes.io/master
        operator: Exists
      - key: node.kubernetes.io/not-ready
        operator: Exists
      - effect: NoSchedule
        key: node.kubernetes.io/network-unavailable
        operator: Exists
      - effect: NoSchedule
        key: node.cloudprovider.kubernetes.io/uninitialized
        operator: Exists
      - effect: NoSchedule
        key: node.cluster.x-k8s.io/uninitialized
        operator: Exists
      - key: CriticalAddonsOnly
        operator: Exists
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 50
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: nodetrust-approver
                    app.kubernetes.io/instance: "nodetrust-approver"
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: approver
          image: "nodetrust:0.0.0-dev"
          imagePullPolicy: IfNotPresent
          args:
            - approver
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --leader-election
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
