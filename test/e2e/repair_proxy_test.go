package e2e

import (
	"net/http"
	"net/http/httptest"
)

// refusingProxy returns the URL of a proxy that lets nothing through.
func refusingProxy(s site) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	s.T.Cleanup(proxy.Close)
	return proxy.URL
}

// NO_PROXY has the range that the API server is in, but the kubelet dials its name.
func proxiedKubelet(s site) {
	s.Write(kubeletDropIns+"/http-proxy.conf", `[Service]
Environment="HTTPS_PROXY=`+refusingProxy(s)+`" "NO_PROXY=localhost,192.0.2.0/24"
`)

	s.wantKubeletPrediction("proxy/to-api-server", s.kubeletFails("Unable to register node"))
	s.fixHost()
	s.kubeletRecovers()
}

// NO_PROXY has the range of Services, but the API server picks the proxy by a Service's name.
func proxiedWebhook(s site) {
	ca := corporateRoot(s)
	evidence := append([]string{installCallee(s, ca, webhook("default", ca))}, thisHost...)
	s.replace(apiServerPod, "    image: ", `    env:
    - name: HTTPS_PROXY
      value: `+refusingProxy(s)+`
    - name: NO_PROXY
      value: localhost,192.0.2.0/24,10.96.0.0/12
    image: `)
	s.StartAPIServer()

	s.wantPrediction("proxy/from-api-server", webhookFails(s, "Forbidden"), evidence...)
	s.fix(evidence...)
	s.wantHealthy(evidence...)
	for range 2 {
		s.StartAPIServer()
		webhookAdmits(s)
	}
}
