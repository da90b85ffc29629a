package evidence

// OpenShift is the kinds of OpenShift and HyperShift that decide whom nodes dial and trust.
type OpenShift struct {
	HostedClusters Index[*HostedCluster]
	// APIServerConfigs is config.openshift.io's APIServer.
	APIServerConfigs Index[*APIServerConfig]
	Infrastructures  Index[*Infrastructure]
}

// HostedCluster is HyperShift's HostedCluster, or the HostedControlPlane that is made of it.
type HostedCluster struct {
	Meta
	Release Value // the image
	// Version is the release that the status reports.
	Version Value
	// Private is set when nodes reach the API server by api.NAME.hypershift.local.
	Private bool
	// Publishing is the API server's servicePublishingStrategy.type, and Address its host, if set.
	Publishing, Address Value
	// Endpoint is status.controlPlaneEndpoint.host.
	Endpoint Value
	// DNSName is spec.kubeAPIServerDNSName.
	DNSName    Value
	NamedCerts []NamedCertificate
}

// APIServerConfig is OpenShift's cluster-wide APIServer.
type APIServerConfig struct {
	Meta
	NamedCerts []NamedCertificate
}

// NamedCertificate is an entry of servingCerts.namedCertificates.
type NamedCertificate struct {
	Names  []Value
	Secret Value
}

// Infrastructure is OpenShift's cluster-wide Infrastructure.
type Infrastructure struct {
	Meta
	// InternalURL is the API server's address for nodes.
	InternalURL Value
}
