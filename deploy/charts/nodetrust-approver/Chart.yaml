apiVersion: v2
name: nodetrust-approver
description: Approves the certificate requests of honest kubelets, and no others
type: application
version: 0.1.0
appVersion: 0.0.0-dev
keywords: [kubelet, csr, approver]
