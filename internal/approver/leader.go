package approver

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	leaseDuration = 15 * time.Second
	leaseRenewal  = 10 * time.Second
	leaseRetry    = 2 * time.Second
)

// campaign competes for the Lease until ctx ends. A manager that loses its Lease exits; the
// approver stands again instead, as its pod may be unable to restart during the outage.
func (a *approver) campaign(ctx context.Context) {
	hostname, _ := os.Hostname() // only a hint to people; the UUID tells replicas apart
	lock := &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Name: component, Namespace: a.leaseNamespace(ctx)},
		Client:     a.client.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: hostname + "_" + string(uuid.NewUUID())},
	}
	// The elector starts each term in a goroutine, which may run after that term has ended.
	var terms sync.Mutex
	lead := func(term context.Context) {
		terms.Lock()
		defer terms.Unlock()
		a.Log.Info("leading", "lease", lock.Describe(), "identity", lock.Identity())
		a.leading.Store(true)
		signal(a.view.changed)
		<-term.Done()
		a.leading.Store(false)
		signal(a.view.changed)
		a.Log.Info("no longer leading", "lease", lock.Describe())
	}
	for ctx.Err() == nil {
		leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
			Lock: lock, Name: component, ReleaseOnCancel: true,
			LeaseDuration: leaseDuration, RenewDeadline: leaseRenewal, RetryPeriod: leaseRetry,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: lead, OnStoppedLeading: func() {}},
		})
	}
}

// leaseNamespace is the operator's choice, else the namespace of the approver's service account,
// which is where a Role can grant it the Lease, else kube-system.
func (a *approver) leaseNamespace(ctx context.Context) string {
	if a.LeaseNamespace != "" {
		return a.LeaseNamespace
	}
	if namespace, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace"); err == nil {
		return strings.TrimSpace(string(namespace))
	}
	for ctx.Err() == nil {
		self, err := a.client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			sleep(ctx, leaseRetry)
			continue
		}
		if account, ok := strings.CutPrefix(self.Status.UserInfo.Username, "system:serviceaccount:"); ok {
			namespace, _, _ := strings.Cut(account, ":")
			return namespace
		}
		break
	}
	return metav1.NamespaceSystem
}
