package evidence

import "time"

// Observed is what logs, events and pasted output show to have happened.
type Observed struct {
	Observations []*Observation
	Successes    []*Success
	Listed       []*Listed
	Hints        []*Hint
}

// Observation is one error, however often it was seen.
type Observation struct {
	Source // its last line
	Symptom
	Text string // the error as the program worded it, without secrets

	Program Program // what logged it, if known
	Host    string  // the machine that logged it, if known
	// The pod that logged it, or that the event or the failed probe is about.
	Namespace, Pod, Container string
	// Dumped is set for a line of a dump of all pods' logs, which nobody picked for its relevance.
	Dumped bool
	// Event is set for an Event, as an object or as a line of kubectl's output.
	Event bool

	Count       int
	First, Last time.Time // zero if the lines have no time
	// Overcome is set when later lines show that the error ended.
	Overcome bool
}

// Program is the kind of program that logged a line.
type Program string

// The programs that rules tell apart.
const (
	ProgramNode       Program = "kubelet" // also kubeadm, k3s and RKE2
	ProgramAPIServer  Program = "kube-apiserver"
	ProgramController Program = "controller-manager" // Kubernetes' own or a cloud's
	ProgramEtcd       Program = "etcd"
	ProgramMetrics    Program = "metrics-server"
	ProgramRuntime    Program = "container runtime"
	ProgramKubectl    Program = "kubectl"
	ProgramCurl       Program = "curl"
)

// Success is a line which shows that something worked.
type Success struct {
	Source
	Step Step
	Name string // of the node, CSR, Certificate or issuer, if the line has one
}

// Step is something that a log can show to have worked.
type Step string

// The steps.
const (
	StepRegistered  Step = "registered" // the kubelet made or found its Node
	StepJoined      Step = "joined"     // kubeadm, k3s or RKE2 finished
	StepDiscovered  Step = "discovered" // kubeadm accepted cluster-info
	StepLease       Step = "lease"      // a component leads
	StepInitialized Step = "initialized by the cloud"
	StepCSRIssued   Step = "CSR issued"
	StepCSRApproved Step = "CSR approved"
	StepServing     Step = "serving" // a kubelet was found to have a serving certificate
	StepCertificate Step = "Certificate issued"
	StepIssuerReady Step = "issuer ready"
	StepEtcd        Step = "etcd reached"
)

// Listed is the last that a table or `kubectl describe` says of one object.
type Listed struct {
	Source
	// Kind is Node, NodeMetrics, Pod, CertificateSigningRequest, Certificate, Issuer or APIService.
	Kind, Namespace, Name string
	Ready                 bool          // for a CSR, that it is issued
	Status                string        // a CSR's condition, such as "Approved,Issued"; why an APIService is unavailable
	Age                   time.Duration // negative if unknown
	Signer, Requestor     string        // of a CSR
	IP                    string        // of a Node
	Node                  string        // of a Pod
	Restarted             bool          // of a Pod
	Service               string        // of an APIService, as NAMESPACE/NAME
}

// Hint is a fact from some other pasted command, which helps to tell causes apart.
type Hint struct {
	Source
	Topic      Topic
	Host       string
	Name, Text string
	Time       time.Time
}

// Topic is what a Hint is about.
type Topic string

// The topics.
const (
	HintClock       Topic = "clock"       // Time is what `date` printed
	HintProxy       Topic = "proxy"       // Name is a proxy variable in upper case, Text its value
	HintTokenList   Topic = "token list"  // `kubeadm token list` was run
	HintToken       Topic = "token"       // Name is the ID of a token in that list, Text its TTL
	HintExpiry      Topic = "expiry"      // the certificate Name, such as "apiserver", ends at Time
	HintCertificate Topic = "certificate" // Text is a line of openssl's about some certificate
	HintHTTPSProbe  Topic = "HTTPS probe" // the pod Name has a probe of kind Text that uses HTTPS
)
