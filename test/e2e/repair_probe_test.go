package e2e

import (
	"fmt"

	"nodetrust/internal/lab"
	"nodetrust/internal/testpki"
)

const probedPod = `apiVersion: v1
kind: Pod
metadata:
  name: %[1]s
  namespace: default
spec:
  nodeName: %[1]s
  hostNetwork: true
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  containers:
  - name: main
    image: ` + lab.ToolImage + `
    args: [serve, ":%[2]d", %[3]s, /tls/tls.crt, /tls/tls.key]
    readinessProbe:
      periodSeconds: 1
      timeoutSeconds: 10
      httpGet:
        port: %[2]d
        scheme: %[4]s
    volumeMounts:
    - {name: tls, mountPath: /tls}
  volumes:
  - name: tls
    secret: {secretName: %[1]s}
`

func httpsProbeOfPlainPort(s site) { wrongScheme(s, 8080, "plain", "HTTPS", "HTTP response") }

func httpProbeOfTLSPort(s site) { wrongScheme(s, 8443, "tls", "HTTP", "statuscode") }

func wrongScheme(s site, port int, mode, scheme, failure string) {
	s.NeedPods()
	s.kubeletRegisters()
	s.Apply(tlsSecret("default", s.node, corporateRoot(s).Issue(s.T, testpki.Spec{CN: s.node})))
	manifest := s.file("pod.yaml", fmt.Sprintf(probedPod, s.node, port, mode, scheme))
	s.Kubectl("create", "-f", manifest)

	// A manifest does not show what a port speaks, so the events are part of the evidence.
	said := s.probeFails(s.node, failure)
	events := s.dump("events", "--field-selector", "involvedObject.name="+s.node)
	s.wantPrediction("probe/wrong-scheme", said, manifest, events)
	s.fix(manifest, events)
	for range 2 {
		s.Kubectl("delete", "-f", manifest)
		s.Kubectl("create", "-f", manifest)
		s.podIsReady(s.node)
	}
	s.wantHealthy(s.dump("pods,events"))
	s.Kubectl("delete", "-f", manifest)
}
