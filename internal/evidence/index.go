package evidence

import (
	"strconv"
	"time"
)

// Meta is what all Kubernetes objects have.
type Meta struct {
	Kind, Namespace, Name string
	Source                // where the object starts
	// Live is set for an object that was read from a cluster. Any other is not applied yet, and
	// controllers may still fill it in.
	Live        bool
	Deleting    bool
	Created     time.Time
	Version     string // resourceVersion
	Labels      Labels
	Annotations Labels // without the long ones, such as last-applied-configuration
	Owner       Ref    // the controller
}

// Ref names another object in the same namespace.
type Ref struct{ Kind, Name string }

// Object returns m, so that every type that embeds Meta can be put in an [Index].
func (m *Meta) Object() *Meta { return m }

// ID is namespace/name, or the name alone.
func (m *Meta) ID() string {
	if m.Namespace == "" {
		return m.Name
	}
	return m.Namespace + "/" + m.Name
}

// supersedes reports whether m is a better copy than old: the live one, else the newer.
func (m *Meta) supersedes(old *Meta) bool {
	if m.Live != old.Live {
		return m.Live
	}
	mine, _ := strconv.ParseUint(m.Version, 10, 64)
	theirs, _ := strconv.ParseUint(old.Version, 10, 64)
	return mine > theirs || mine == theirs && m.Created.After(old.Created)
}

// Label is a label, an annotation or a term of a selector.
type Label struct{ Key, Value string }

// Labels is a short list, which takes far less memory than a map.
type Labels []Label

// Lookup returns the value of key.
func (ls Labels) Lookup(key string) (string, bool) {
	for _, l := range ls {
		if l.Key == key {
			return l.Value, true
		}
	}
	return "", false
}

// Get returns the value of key, or "".
func (ls Labels) Get(key string) string {
	value, _ := ls.Lookup(key)
	return value
}

// Selects reports whether ls, as a selector, picks an object with these labels. An empty selector
// picks nothing, as a Service's does.
func (ls Labels) Selects(labels Labels) bool {
	for _, l := range ls {
		if value, ok := labels.Lookup(l.Key); !ok || value != l.Value {
			return false
		}
	}
	return len(ls) > 0
}

// Object is a type that embeds [Meta].
type Object interface{ Object() *Meta }

// Index holds objects of one type in the order in which they were read, one copy of each.
type Index[T Object] struct {
	all    []T
	byName map[nameKey][]int
	whole  map[listKey]Source
}

type nameKey struct{ namespace, name string }
type listKey struct{ kind, namespace string }

// AllNamespaces marks a list that is whole for the entire cluster.
const AllNamespaces = "*"

// Add keeps object, unless a better copy of it is there.
func (x *Index[T]) Add(object T) {
	meta := object.Object()
	key := nameKey{meta.Namespace, meta.Name}
	for _, i := range x.byName[key] {
		if old := x.all[i].Object(); old.Kind == meta.Kind && meta.Name != "" {
			if meta.supersedes(old) {
				x.all[i] = object
			}
			return
		}
	}
	x.AddCopy(object)
}

// AddCopy keeps object beside any other of its name: each host has its own static pods.
func (x *Index[T]) AddCopy(object T) {
	if x.byName == nil {
		x.byName = map[nameKey][]int{}
	}
	key := nameKey{object.Object().Namespace, object.Object().Name}
	x.byName[key] = append(x.byName[key], len(x.all))
	x.all = append(x.all, object)
}

// All returns every object. The caller must not change the slice.
func (x *Index[T]) All() []T { return x.all }

// Get returns the object of that name, or nil. Cluster-scoped objects have the namespace "".
func (x *Index[T]) Get(namespace, name string) T { return x.GetKind("", namespace, name) }

// GetKind is Get for an index that holds several kinds. A manifest without a namespace gets one
// when it is applied, so it is found in any.
func (x *Index[T]) GetKind(kind, namespace, name string) (object T) {
	for _, key := range []nameKey{{namespace, name}, {"", name}} {
		for _, i := range x.byName[key] {
			if kind == "" || x.all[i].Object().Kind == kind {
				return x.all[i]
			}
		}
	}
	return object
}

// MarkWhole records that the list at source holds every object of that kind in the namespace.
func (x *Index[T]) MarkWhole(kind, namespace string, source Source) {
	if x.whole == nil {
		x.whole = map[listKey]Source{}
	}
	x.whole[listKey{kind, namespace}] = source
}

// Whole returns the list which shows that an absent object of that kind does not exist.
func (x *Index[T]) Whole(kind, namespace string) (Source, bool) {
	source := x.whole[listKey{kind, namespace}].Or(x.whole[listKey{kind, AllNamespaces}])
	return source, source.Known()
}
