package evidence

import "time"

// Symptom is what the text of an error says by itself.
type Symptom struct {
	Failure Failure
	Peer    Peer
	// Inbound is set when Peer logged the error itself, about a client at Address.
	Inbound bool
	Address string // the host:port that was dialled, if the text names one; the port may be missing
	URL     string // what was asked for, without its query
	Probe   string // Liveness, Readiness or Startup, for a failed probe

	Node   string // the node that the error is about
	Object Ref    // the CSR, webhook, Service, token or cert-manager object that it is about
	// Found and Wanted are the two sides, where the text has them: the names in a certificate and
	// the one dialled, a kubelet's name and its credential's, a CA's hash and the pinned one.
	Found, Wanted string
	// Clock is the verifier's time, and Limit the end or start of validity that it lies beyond.
	Clock, Limit time.Time
}

// Peer is the far end of a failed connection.
type Peer string

// The peers. The zero Peer is unknown.
const (
	PeerAPIServer Peer = "the API server"
	PeerKubelet   Peer = "a kubelet"
	PeerEtcd      Peer = "etcd"
	PeerWebhook   Peer = "a webhook" // or an APIService
	PeerProbed    Peer = "a probed pod"
	PeerRegistry  Peer = "an image registry"
	PeerOutside   Peer = "a server outside the cluster"
)

// Failure is a kind of error.
type Failure string

// A client rejects a certificate.
const (
	FailUntrusted   Failure = "unknown authority"
	FailOtherCA     Failure = "CA of the same name with another key"
	FailWrongName   Failure = "name not in the certificate"
	FailExpired     Failure = "expired"
	FailNotYetValid Failure = "not yet valid"
	FailKeyUsage    Failure = "incompatible key usage"
	FailNoRoots     Failure = "no system roots"
	FailPin         Failure = "pinned hash"
	FailIntercepted Failure = "not the CA that the server hands out"
)

// A connection or its handshake fails in another way.
const (
	FailInternalError Failure = "TLS internal error"
	FailNoCertificate Failure = "server has no certificate"
	FailCertRequired  Failure = "client certificate required"
	FailCertRefused   Failure = "certificate refused by the other side"
	FailPlainHTTP     Failure = "HTTPS to a plain port"
	FailWantsHTTPS    Failure = "HTTP to a TLS port"
	FailStatus400     Failure = "probe answered with 400"
	FailProbeHost     Failure = "a cluster name that the node cannot resolve"
	FailProbe         Failure = "probe failed otherwise"
	FailUnreachable   Failure = "unreachable"
	FailProxied       Failure = "a proxy answered"
	FailProxyWarning  Failure = "kubeadm warns of a proxy"
	FailNoService     Failure = "no such Service"
)

// A node's name or credential is refused.
const (
	FailNameMismatch  Failure = "name is not the credential's"
	FailNameInvalid   Failure = "invalid name"
	FailNameTooLong   Failure = "name too long"
	FailNoInstance    Failure = "no such instance"
	FailNoSignature   Failure = "no signature for the token"
	FailJoinToken     Failure = "join token refused"
	FailNodePassword  Failure = "node password"
	FailNoBootstrap   Failure = "no bootstrap kubeconfig"
	FailClientExpired Failure = "client certificate expired"
	FailRotation      Failure = "renewed certificate cannot be stored"
	FailUnauthorized  Failure = "unauthorized"
	FailMayNotRequest Failure = "may not create a CSR"
	FailAnonymous     Failure = "anonymous"
	FailUnregistered  Failure = "node not found"
)

// A node's request is not granted.
const (
	FailNoServingCert  Failure = "no serving certificate"
	FailCSRWaiting     Failure = "CSR not signed in time"
	FailServingPending Failure = "serving CSR Pending"
	FailCSRUnsigned    Failure = "CSR approved and not issued"
	FailCSRDenied      Failure = "CSR denied"
	FailNoMachine      Failure = "no Machine vouches"
)

// cert-manager cannot issue.
const (
	FailNoIssuer    Failure = "no such issuer"
	FailNoSolver    Failure = "no solver"
	FailRateLimited Failure = "rate limit"
	FailIdentifier  Failure = "name refused by ACME"
	FailNotCA       Failure = "issuer's certificate is no CA"
	FailNoKeyPair   Failure = "issuer has no key pair"
	FailChallenge   Failure = "challenge not yet visible"
)

// The control plane's parts refuse each other.
const (
	FailPeerAddress   Failure = "etcd peer's address not in its certificate"
	FailGateway       Failure = "etcd dials its own gateway"
	FailFrontProxy    Failure = "front proxy's name not allowed"
	FailTokenKey      Failure = "token signed with another key"
	FailKubeletClient Failure = "kubelet refuses the API server"
)

// Rejected reports whether f is a verifier's verdict on a certificate.
func (f Failure) Rejected() bool {
	switch f {
	case FailUntrusted, FailOtherCA, FailWrongName, FailExpired, FailNotYetValid, FailKeyUsage:
		return true
	}
	return false
}

// FailsProbeHandshake reports whether f can keep a probe from completing a handshake. A
// probe verifies nothing, so an x509 error comes from an exec probe's command or an answer's body.
func (f Failure) FailsProbeHandshake() bool {
	switch f {
	case FailInternalError, FailNoCertificate, FailCertRequired, FailCertRefused, FailPlainHTTP, FailWantsHTTPS, FailStatus400, FailProbeHost:
		return true
	}
	return false
}
