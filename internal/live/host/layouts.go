package host

import (
	"path"
	"strings"
)

// signs are paths of which a node has at least one.
var signs = []string{
	"/etc/kubernetes", "/var/lib/kubelet", "/etc/eks", "/var/lib/rancher/k3s", "/var/lib/rancher/rke2",
	"/etc/rancher/k3s/config.yaml", "/etc/rancher/rke2/config.yaml",
}

var (
	unitFolders = []string{"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"}
	units       = []string{"kubelet", "k3s", "k3s-agent", "rke2-server", "rke2-agent", "etcd", "kube-apiserver", "kube-controller-manager"}

	// The places in which Go programs look for the system's CAs.
	storeFolders = []string{"/etc/ssl/certs", "/etc/pki/tls/certs"}
	storeFiles   = []string{"/etc/ssl/ca-bundle.pem", "/etc/pki/tls/cacert.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem"}
)

// readLayouts reads what kubeadm, k3s, RKE2, EKS, OpenShift and kops put in fixed places.
func (t *tree) readLayouts() {
	t.fetch("/etc/hostname", asText)
	t.fetch("/etc/hosts", asText)
	t.fetch("/etc/environment", asEnv)
	t.fetch("/etc/systemd/system.conf", asUnit)
	t.fetchAll("/etc/systemd/system.conf.d", 1, asUnit)
	for _, unit := range units {
		for _, folder := range unitFolders {
			t.fetch(path.Join(folder, unit+".service"), asUnit)
			t.fetchAll(path.Join(folder, unit+".service.d"), 1, asUnit)
		}
		t.fetch("/etc/systemd/system/multi-user.target.wants/"+unit+".service", asUnit)
		for _, at := range []string{"/etc/default/" + unit, "/etc/sysconfig/" + unit, "/etc/systemd/system/" + unit + ".service.env"} {
			t.fetch(at, asEnv)
		}
	}
	for _, at := range []string{"/var/lib/kubelet/kubeadm-flags.env", "/etc/eks/kubelet/environment", "/etc/kubernetes/node.env", "/etc/kubernetes/kubelet.env", "/etc/etcd.env"} {
		t.fetch(at, asEnv)
	}
	for _, at := range []string{"/var/lib/kubelet/kubeconfig", "/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubelet.conf"} {
		t.fetch(at, byContent)
	}
	t.fetchAll("/etc/kubernetes", 4, byContent)
	t.fetchAll("/srv/kubernetes", 3, byContent)
	t.fetchAll("/var/lib/kubelet/pki", 1, byContent)
	for _, distro := range []string{"k3s", "rke2"} {
		config := "/etc/rancher/" + distro + "/config.yaml"
		t.fetch(config, asFlags)
		t.fetchAll(config+".d", 1, asFlags)
		t.fetch("/etc/rancher/"+distro+"/"+distro+".yaml", byContent)
		t.readRancher("/var/lib/rancher/" + distro)
	}
	for _, dir := range storeFolders {
		t.fetchAll(dir, 1, byContent)
	}
	for _, at := range storeFiles {
		t.fetch(at, byContent)
	}
}

func (t *tree) readRancher(dataDir string) {
	t.fetchAll(dataDir+"/agent", 1, byContent)
	t.fetchAll(dataDir+"/agent/pod-manifests", 1, byContent)
	t.fetch(dataDir+"/server/token", byContent)
	t.fetch(dataDir+"/server/node-token", byContent)
	t.fetchAll(dataDir+"/server/tls", 2, byContent)
	t.fetchAll(dataDir+"/server/cred", 1, byContent)
}

// passedOver reports whether a folder holds only old copies or other programs' files. What a flag
// names in it is still read.
func passedOver(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "static-pod-") ||
		strings.Contains(" tmp cni kubelet-plugins addons temporary-certs ", " "+name+" ")
}
