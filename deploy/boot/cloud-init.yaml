#cloud-config
# For an image that has nodetrust, kubeadm and the kubelet. Replace the join command's last three arguments.
write_files:
  - path: /etc/systemd/system/nodetrust-node-name.service
    content: |
      [Unit]
      Description=Name this Kubernetes node as its cloud expects
      Wants=network-online.target
      After=network-online.target
      Before=kubelet.service

      [Service]
      Type=oneshot
      RemainAfterExit=yes
      # More flags go in this file, as in NODETRUST_NODE_NAME_ARGS="--provider aws --set-hostname".
      Environment=NODETRUST_NODE_NAME_ARGS=
      EnvironmentFile=-/etc/default/nodetrust
      # The file is in /etc so that a node still has its name on a boot when the cloud does not answer.
      ExecStart=nodetrust node-name --provider auto --env-file /etc/kubernetes/node.env $NODETRUST_NODE_NAME_ARGS
      # Also keeps a config drive's mount out of the host's sight.
      PrivateTmp=yes
      ProtectHome=yes

      [Install]
      WantedBy=multi-user.target
  - path: /etc/systemd/system/kubelet.service.d/20-nodetrust.conf
    content: |
      # Follows kubeadm's 10-kubeadm.conf, and adds two flags to its command.
      [Unit]
      Wants=nodetrust-node-name.service
      After=nodetrust-node-name.service

      [Service]
      # Not optional: a kubelet that joined under the wrong name would have to keep it.
      EnvironmentFile=/etc/kubernetes/node.env
      ExecStart=
      ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS --hostname-override=${KUBELET_NODE_NAME} --provider-id=${KUBELET_PROVIDERID} $KUBELET_EXTRA_ARGS
runcmd:
  - set -e
  - systemctl daemon-reload
  - systemctl enable --now nodetrust-node-name.service
  - . /etc/kubernetes/node.env
  # kubeadm waits for a Node of the host's name unless it is told another.
  - >-
    kubeadm join --node-name "$KUBELET_NODE_NAME"
    api.example.com:6443 --token=TOKEN --discovery-token-ca-cert-hash=sha256:HASH
