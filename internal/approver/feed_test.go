package approver

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// flakyServer serves Nodes, one to a page, and can go down.
type flakyServer struct {
	sync.Mutex
	names []string
	down  bool
	open  *watch.RaceFreeFakeWatcher
}

func namedNode(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"}}
}

func (s *flakyServer) List(_ context.Context, o metav1.ListOptions) (*corev1.NodeList, error) {
	s.Lock()
	defer s.Unlock()
	if s.down {
		return nil, errors.New("down")
	}
	i := len(o.Continue)
	list := &corev1.NodeList{Items: []corev1.Node{*namedNode(s.names[i])}}
	if i+1 < len(s.names) {
		list.Continue = o.Continue + "."
	}
	return list, nil
}

func (s *flakyServer) Watch(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
	s.Lock()
	defer s.Unlock()
	if s.down {
		return watch.NewEmptyWatch(), nil // as client-go does when the connection breaks
	}
	s.open = watch.NewRaceFreeFake()
	context.AfterFunc(ctx, s.open.Stop)
	if o.ResourceVersion == fromScratch {
		for _, name := range s.names {
			s.open.Add(namedNode(name))
		}
	}
	return s.open, nil
}

func TestFeedCatchesUpAfterAnOutage(t *testing.T) {
	for _, stream := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			server, v, have := &flakyServer{names: []string{"a", "b"}}, newView(), map[string]bool{}
			locked := func(change func()) { server.Lock(); defer server.Unlock(); change() }
			f := newFeed("Nodes", server, metav1.ListOptions{},
				func(n *corev1.Node) { locked(func() { have[n.Name] = true }) },
				func(n types.NamespacedName) { locked(func() { delete(have, n.Name) }) })
			f.stream = stream
			v.expect(f.name)
			go f.run(t.Context(), v, slog.New(slog.DiscardHandler))

			expect := func(names string, current bool) {
				t.Helper()
				time.Sleep(time.Minute)
				synctest.Wait()
				if got := strings.Join(slices.Sorted(maps.Keys(have)), " "); got != names || (v.ready(nil) == nil) != current {
					t.Errorf("stream %t: has %q (%v); want %q, current %t", stream, got, v.ready(nil), names, current)
				}
			}
			expect("a b", true)
			locked(func() { server.open.Add(namedNode("c")); server.open.Delete(namedNode("a")) })
			expect("b c", true)
			locked(func() { server.down, server.names = true, []string{"c", "d"}; server.open.Stop() })
			expect("b c", false)
			locked(func() { server.down = false })
			expect("c d", true)
		})
	}
}
