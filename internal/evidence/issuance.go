package evidence

import "time"

// Issuance is cert-manager's kinds.
type Issuance struct {
	Certificates Index[*Certificate]
	Issuers      Index[*Issuer]
	// ClusterIssuers is apart from Issuers, since the two kinds are told apart by more than a namespace.
	ClusterIssuers Index[*Issuer]
	// Attempts holds CertificateRequests, Orders and Challenges.
	Attempts Index[*Attempt]
}

// Certificate is cert-manager's Certificate.
type Certificate struct {
	Meta
	SecretName, CommonName Value
	DNSNames, IPAddresses  []Value
	IsCA                   bool
	Issuer                 IssuerRef

	Conditions           Conditions
	NotAfter, RenewsFrom time.Time
}

// IssuerRef names who is to sign. An empty Kind means Issuer, and an empty Group cert-manager.io.
type IssuerRef struct {
	Source            // the mapping
	Name, Kind, Group Value
}

// Issuer is cert-manager's Issuer or ClusterIssuer.
type Issuer struct {
	Meta
	// Type is the key in its spec: acme, ca, selfSigned, vault or venafi.
	Type Value
	// CASecret holds the key pair of a CA issuer.
	CASecret Value
	// Server, Profile and Solvers are those of an ACME issuer.
	Server     Value
	Profile    string
	Solvers    []Solver
	Conditions Conditions
}

// Solver is one way in which an ACME issuer proves control of a name.
type Solver struct {
	Source
	DNS01, HTTP01 bool
	// Its selector. An empty part restricts nothing.
	Labels             Labels
	DNSNames, DNSZones []string
}

// Attempt is a step towards a certificate: a CertificateRequest, its Order, or a Challenge of that.
// Meta.Owner leads up to the Certificate.
type Attempt struct {
	Meta
	Issuer IssuerRef
	// DNSName is what a Challenge is for.
	DNSName string
	// State and Reason are the status of an Order or Challenge.
	State, Reason Value
	// Conditions is the status of a CertificateRequest.
	Conditions Conditions
}
