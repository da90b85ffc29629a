package evidence

// Issuance is cert-manager's kinds.
type Issuance struct{}
