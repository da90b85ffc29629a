package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"

	"nodetrust/internal/testpki"
)

const webhookIP = "10.96.0.50"

const webhookManifests = `apiVersion: v1
kind: Service
metadata: {name: policy, namespace: default}
spec:
  clusterIP: ` + webhookIP + `
  ports:
  - port: 443
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
- name: policy.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [resourcequotas]}
  clientConfig:
    service: {name: policy, namespace: default}
    caBundle: %s
---
%s`

// installWebhook serves a webhook under one CA, registers it with another or the same, and returns
// the path of its manifests. The server listens on the Service's own address.
func installWebhook(s site, issuer, trusted *testpki.Cert) string {
	cert := issuer.Issue(s.T, testpki.Spec{Hosts: []string{"policy.default.svc"}})
	s.AddAddress(webhookIP)
	server := s.Start("webhook", "tool", "serve", webhookIP+":443", "tls", s.file("tls.crt", string(cert.PEM())), s.file("tls.key", string(cert.KeyPEM())))
	server.Until("the webhook to listen", func() bool { return labPortListens(webhookIP + ":443") })
	manifests := s.file("webhook.yaml", fmt.Sprintf(webhookManifests, base64.StdEncoding.EncodeToString(trusted.PEM()), tlsSecret("default", "policy-tls", cert)))
	s.Kubectl("apply", "-f", manifests)
	s.T.Cleanup(func() {
		s.Kubectl("delete", "-f", manifests)
		s.Exec("ip", "address", "delete", webhookIP+"/32", "dev", "lo")
	})
	return manifests
}

// askWebhook makes a request that the webhook must admit, and returns kubectl's error.
func askWebhook(s site) string {
	return s.TryKubectl("create", "quota", "trial", "--dry-run=server").Stderr
}

// webhookFails waits for a failed call, as the API server takes a moment to learn of a webhook.
func webhookFails(s site, text string) (said string) {
	s.T.Helper()
	s.Until("a call of the webhook to fail with "+text, func() bool {
		said = askWebhook(s)
		return strings.Contains(said, text)
	})
	return said
}

// webhookAdmits waits until the API server has counted an answer of the webhook, which a request
// that passes does not prove.
func webhookAdmits(s site) {
	s.T.Helper()
	s.Until("the webhook to admit a request", func() bool {
		return askWebhook(s) == "" && strings.Contains(s.Kubectl("get", "--raw", "/metrics"),
			`apiserver_admission_webhook_request_total{code="200",name="policy.example.test",operation="CREATE",rejected="false"`)
	})
}

func staleWebhookBundle(s site) {
	spec := testpki.Spec{CN: "policy-ca"}
	manifests := installWebhook(s, testpki.NewCA(s.T, spec), testpki.NewCA(s.T, spec))

	s.wantPrediction("webhook/stale-ca-bundle", webhookFails(s, unverified), manifests)
	s.fix(manifests)
	s.Kubectl("apply", "-f", manifests)
	webhookAdmits(s)
	s.wantHealthy(s.dump("validatingwebhookconfigurations,services,secrets"))
	s.StartAPIServer()
	webhookAdmits(s)
}
