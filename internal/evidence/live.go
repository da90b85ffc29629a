package evidence

// Live is what only a running cluster, host or endpoint can tell.
type Live struct {
	// Refused lists the kinds that the cluster would not list.
	Refused []Refusal
}

// Refusal is a kind that RBAC kept out of the evidence.
type Refusal struct {
	Kind string
	// Permission is what is missing, such as "list secrets in kube-system".
	Permission string
}
