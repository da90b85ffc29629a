package evidence

// Approval is certificate requests and the machines that vouch for them.
type Approval struct{}
