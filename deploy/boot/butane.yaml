# Put the nodetrust binary beside the units, then, from the top of the checkout:
#   butane --strict --files-dir deploy/systemd deploy/boot/butane.yaml > node.ign
variant: fcos
version: 1.5.0
storage:
  files:
    - path: /usr/local/bin/nodetrust
      mode: 0755
      contents:
        local: nodetrust
systemd:
  units:
    - name: nodetrust-node-name.service
      enabled: true
      contents_local: nodetrust-node-name.service
    - name: kubelet.service
      dropins:
        - name: 20-nodetrust.conf
          contents_local: kubelet.service.d/20-nodetrust.conf
