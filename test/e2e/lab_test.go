package e2e

import (
	"strings"
	"testing"

	"nodetrust/internal/lab"
)

func TestLabJoinsANodeAndRunsPods(t *testing.T) {
	lab.Run(t, func(l *lab.Lab) {
		l.StartCluster()
		l.Join(lab.Kubelet{Hostname: "worker-1"})

		t.Run("tool", func(t *testing.T) {
			l := l.With(t)
			l.RunPod(lab.Pod("server", "worker-1", "serve", ":8080", "plain"))
			if got := l.PodOutput(lab.Pod("client", "worker-1", "get", "http://"+lab.IP+":8080")); got != "ok\n" {
				t.Errorf("one pod fetched from another and printed %q, want ok", got)
			}
		})

		t.Run("nodetrust", func(t *testing.T) {
			l := l.With(t)
			pod := lab.Pod("nodetrust", "worker-1", "--help")
			pod.Spec.Containers[0].Image = l.NodetrustImage()
			if got := l.PodOutput(pod); !strings.Contains(got, "Usage:") {
				t.Errorf("the image printed %q, want nodetrust's help", got)
			}
		})
	})
}
