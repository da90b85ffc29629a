package approver

import (
	"time"

	"k8s.io/client-go/util/workqueue"
)

// newFairQueue returns a work queue in which requesters take turns, so that a flood from one of
// them delays another by one request at most.
func newFairQueue() workqueue.TypedRateLimitingInterface[key] {
	const name = "approver"
	fair := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[key]{Name: name, Queue: &turns{waiting: map[string][]key{}}})
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[key](100*time.Millisecond, 10*time.Second),
		workqueue.TypedRateLimitingQueueConfig[key]{
			DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[key]{Name: name, Queue: fair}),
		})
}

// turns is the order of a fair queue. The work queue does the locking.
type turns struct {
	requesters []string
	waiting    map[string][]key
	size       int
}

func (t *turns) Touch(key) {}
func (t *turns) Len() int  { return t.size }

func (t *turns) Push(k key) {
	if len(t.waiting[k.requester]) == 0 {
		t.requesters = append(t.requesters, k.requester)
	}
	t.waiting[k.requester] = append(t.waiting[k.requester], k)
	t.size++
}

func (t *turns) Pop() key {
	requester := t.requesters[0]
	keys := t.waiting[requester]
	t.requesters = t.requesters[1:]
	if len(keys) > 1 {
		t.requesters, t.waiting[requester] = append(t.requesters, requester), keys[1:]
	} else {
		delete(t.waiting, requester)
	}
	t.size--
	return keys[0]
}
