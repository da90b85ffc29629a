package approver

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	pageSize     = 200
	listTimeout  = 30 * time.Second
	watchSeconds = 300
	// absentRecheck is how often a kind that is not served is looked for.
	absentRecheck = 5 * time.Second

	// fromScratch is the version from which a watch first sends every object.
	fromScratch = "0"
	streamTime  = 5 * time.Second

	firstRetry, lastRetry = 250 * time.Millisecond, 4 * time.Second
)

var (
	errNotServed  = errors.New("the kind is not served")
	errWatchBroke = errors.New("the watch ended at once")
)

// feed follows one kind of object. Unlike an informer it keeps no objects, and it tells the view
// whenever it may have missed a change, so that an outage never leads to a decision on old evidence.
type feed struct {
	name   string
	filter metav1.ListOptions
	list   func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch  func(context.Context, metav1.ListOptions) (watch.Interface, error)
	put    func(metav1.Object)
	drop   func(types.NamespacedName)
	// served learns after each list whether the kind exists.
	served func(bool)
	// stream takes the first objects one by one from the watch, as a page of them might not fit in
	// memory. Nothing marks the last of them, so this does not suit evidence.
	stream bool

	known map[types.NamespacedName]bool
}

// listWatcher is the part of a typed or dynamic client that a feed needs.
type listWatcher[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newFeed[Object metav1.Object, List runtime.Object](
	name string, client listWatcher[List], filter metav1.ListOptions, put func(Object), drop func(types.NamespacedName),
) *feed {
	return &feed{
		name: name, filter: filter, watch: client.Watch, drop: drop,
		list: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return client.List(ctx, o) },
		put: func(object metav1.Object) {
			if typed, ok := object.(Object); ok {
				put(typed)
			}
		},
		served: func(bool) {},
		known:  map[types.NamespacedName]bool{},
	}
}

func (f *feed) run(ctx context.Context, v *view, log *slog.Logger) {
	recheck := make(chan struct{}, 1)
	rechecks := rate.NewLimiter(4, 2)
	complaints := rate.Sometimes{Interval: 30 * time.Second}
	for retry := firstRetry; ctx.Err() == nil; {
		start := time.Now()
		err := f.follow(ctx, v)
		if errors.Is(err, errNotServed) {
			f.keepOnly(nil)
			f.served(false)
			v.caughtUp(f.name, &absence{asOf: start, recheck: recheck})
			select {
			case <-ctx.Done():
			case <-time.After(absentRecheck):
			case <-recheck:
				sleep(ctx, rechecks.Reserve().Delay())
			}
			continue
		}
		v.expect(f.name)
		if ctx.Err() == nil && !apierrors.IsResourceExpired(err) {
			complaints.Do(func() { log.Warn("deciding nothing until this can be read", "resource", f.name, "error", err) })
		}
		if time.Since(start) > time.Minute {
			retry = firstRetry
		}
		sleep(ctx, retry/2+rand.N(retry/2))
		retry = min(2*retry, lastRetry)
	}
}

// follow keeps up with the objects until that fails.
func (f *feed) follow(ctx context.Context, v *view) error {
	for f.stream {
		if _, err := f.watchFrom(ctx, v, fromScratch); err != nil {
			return err
		}
	}
	version, err := f.listAll(ctx, v)
	for err == nil {
		version, err = f.watchFrom(ctx, v, version)
	}
	return err
}

func (f *feed) listAll(ctx context.Context, v *view) (version string, err error) {
	seen := map[types.NamespacedName]bool{}
	options := f.filter
	options.Limit = pageSize
	for {
		pageCtx, cancel := context.WithTimeout(ctx, listTimeout)
		page, err := f.list(pageCtx, options)
		cancel()
		if err != nil {
			return "", err
		}
		v.expect(f.name)
		err = meta.EachListItem(page, func(item runtime.Object) error {
			object, err := meta.Accessor(item)
			if err == nil {
				seen[f.store(object)] = true
			}
			return err
		})
		if err != nil {
			return "", err
		}
		list, err := meta.ListAccessor(page)
		if err != nil {
			return "", err
		}
		if options.Continue = list.GetContinue(); options.Continue == "" {
			f.keepOnly(seen)
			f.served(true)
			return list.GetResourceVersion(), nil
		}
	}
}

// watchFrom applies changes until the watch ends, and returns the version that it has reached.
func (f *feed) watchFrom(ctx context.Context, v *view, version string) (string, error) {
	options := f.filter
	// Bookmarks make a watch from scratch a streamed list, which fails on an older etcd.
	options.ResourceVersion, options.AllowWatchBookmarks = version, version != fromScratch
	options.TimeoutSeconds = new(int64(watchSeconds + rand.N(watchSeconds)))
	ctx, cancel := context.WithTimeout(ctx, time.Duration(*options.TimeoutSeconds)*time.Second+listTimeout)
	defer cancel()
	w, err := f.watch(ctx, options)
	if err != nil {
		return "", err
	}
	defer w.Stop()

	// client-go hands back a closed watch, and no error, when the connection breaks.
	if reflect.TypeOf(w) == reflect.TypeOf(watch.NewEmptyWatch()) {
		return "", errWatchBroke
	}
	opened := time.Now()
	v.caughtUp(f.name, nil)
	defer v.expect(f.name)
	version, err = f.consume(w, version)
	if err == nil && time.Since(opened) < time.Second {
		err = errWatchBroke
	}
	return version, err
}

func (f *feed) consume(w watch.Interface, version string) (string, error) {
	// What a watch from scratch has not sent after a while was deleted while nobody watched.
	var seen map[types.NamespacedName]bool
	var settled <-chan time.Time
	if version == fromScratch {
		seen, settled = map[types.NamespacedName]bool{}, time.After(streamTime)
	}
	for {
		select {
		case <-settled:
			f.keepOnly(seen)
			seen = nil
		case event, open := <-w.ResultChan():
			if !open {
				return version, nil
			}
			object, err := f.apply(event)
			if err != nil {
				return "", err
			}
			if version = object.GetResourceVersion(); seen != nil {
				seen[nameOf(object)] = true
			}
		}
	}
}

func (f *feed) apply(event watch.Event) (metav1.Object, error) {
	if event.Type == watch.Error {
		return nil, apierrors.FromObject(event.Object)
	}
	object, err := meta.Accessor(event.Object)
	switch {
	case err != nil, event.Type == watch.Bookmark:
	case event.Type == watch.Deleted:
		f.forget(nameOf(object))
	default:
		f.store(object)
	}
	return object, err
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (f *feed) store(object metav1.Object) types.NamespacedName {
	name := nameOf(object)
	f.known[name] = true
	f.put(object)
	return name
}

func (f *feed) forget(name types.NamespacedName) {
	delete(f.known, name)
	f.drop(name)
}

func (f *feed) keepOnly(names map[types.NamespacedName]bool) {
	for name := range f.known {
		if !names[name] {
			f.forget(name)
		}
	}
}
