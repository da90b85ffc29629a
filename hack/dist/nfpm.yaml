# The Debian package. deb.go sets the variables.
name: nodetrust
version: ${VERSION}
arch: ${ARCH}
section: admin
priority: optional
maintainer: The nodetrust authors
license: Apache-2.0
description: |-
  gets Kubernetes nodes to join, and says why when they don't
  It checks the names and certificates on a node's way into a cluster, repairs
  them, approves kubelets' certificate requests, and names nodes at boot.
umask: 0o022
contents:
  - src: ${BINARY}
    dst: /usr/bin/nodetrust
    expand: true
    file_info: {mode: 0o755}
  - src: nodetrust
    dst: /usr/bin/kubectl-nodetrust
    type: symlink
  # Installing must never rename a node: the unit is not enabled, and the drop-in is not where systemd looks.
  - src: deploy/systemd/nodetrust-node-name.service
    dst: /usr/lib/systemd/system/nodetrust-node-name.service
  - src: deploy/systemd/kubelet.service.d/20-nodetrust.conf
    dst: /usr/share/nodetrust/kubelet.service.d/20-nodetrust.conf
  - src: LICENSE
    dst: /usr/share/doc/nodetrust/copyright
  - src: docs/*.md
    dst: /usr/share/doc/nodetrust/
