// Package webhook judges whether the API server accepts the webhooks and APIServices that it calls.
package webhook

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{serviceMissing, emptySecret, caBundleMissing, staleCABundle, wrongName, expired, unusableCertificate, unavailable}
