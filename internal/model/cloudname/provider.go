package cloudname

import "strings"

// Provider is a cloud, as `nodetrust node-name --provider` spells it.
type Provider string

// The clouds whose naming rules are known.
const (
	AWS          Provider = "aws"
	OpenStack    Provider = "openstack"
	GCP          Provider = "gcp"
	Azure        Provider = "azure"
	KubeVirt     Provider = "kubevirt"
	Hetzner      Provider = "hetzner"
	DigitalOcean Provider = "digitalocean"
	VSphere      Provider = "vsphere"
)

// ParseProvider reads a cloud's name as this tool, the kubelet's --cloud-provider, a providerID,
// afterburn or cloud-init spells it.
func ParseProvider(name string) (Provider, bool) {
	switch p := Provider(strings.ToLower(name)); p {
	case AWS, OpenStack, GCP, Azure, KubeVirt, Hetzner, DigitalOcean, VSphere:
		return p, true
	case "ec2":
		return AWS, true
	case "openstack-metadata":
		return OpenStack, true
	case "gce":
		return GCP, true
	case "hcloud", "hrobot":
		return Hetzner, true
	case "vmware":
		return VSphere, true
	}
	return "", false
}

// FromProviderID returns the cloud that a Node's or Machine's spec.providerID belongs to.
func FromProviderID(id string) (Provider, bool) {
	scheme, _, ok := strings.Cut(id, "://")
	if !ok {
		return "", false
	}
	return ParseProvider(scheme)
}
