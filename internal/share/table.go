// Package share has the table in which one client keeps what its callers have in common: the queue
// of its waiters in a line, the writer of a counter, or a read that several have asked for.
package share

import (
	"runtime"
	"sync"
	"weak"
)

// A Table belongs to one client, and goes with it. The zero Table is empty. It is safe for
// concurrent use.
type Table struct {
	kept sync.Map // of weak pointers, for Keep

	mu     sync.Mutex
	joined map[any]*entry // for Join
	notes  map[any]any    // for Note
}

// A Scope is a part of a Table. Callers share values only within one.
type Scope struct {
	table *Table
	owner any
}

// Scope returns the part of the table that belongs to owner, which must be comparable.
func (t *Table) Scope(owner any) Scope { return Scope{t, owner} }

// A slot is the full key of a value. It has the value's type, so that recipes cannot collide.
type slot[K comparable, V any] struct {
	owner any
	key   K
}

type entry struct {
	value any
	users int
}

// Join returns the key's value, which starts as zero, and how many others are using it. The caller
// must call leave once. The value is dropped when its last user has left.
func Join[V any, K comparable](s Scope, key K) (value *V, others int, leave func()) {
	t := s.table
	var at any = slot[K, V]{s.owner, key}
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.joined[at]
	if e == nil {
		if t.joined == nil {
			t.joined = make(map[any]*entry)
		}
		e = &entry{value: new(V)}
		t.joined[at] = e
	}
	others = e.users
	e.users++
	return e.value.(*V), others, func() { t.leave(at, e) }
}

func (t *Table) leave(at any, e *entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e.users--
	if e.users == 0 {
		delete(t.joined, at)
	}
	if len(t.joined) == 0 {
		t.joined = nil // An emptied map would keep the memory of its largest size.
	}
}

// Keep returns the key's value, and calls create if there is none. It is for users that have no
// Close, such as counters: the value is dropped when nothing else refers to it.
func Keep[V any, K comparable](s Scope, key K, create func() *V) *V {
	kept := &s.table.kept
	at := slot[K, V]{s.owner, key}
	for {
		if known, ok := kept.Load(at); ok {
			if value := known.(weak.Pointer[V]).Value(); value != nil {
				return value
			}
			kept.CompareAndDelete(at, known)
		}
		value := create()
		ref := weak.Make(value)
		if _, raced := kept.LoadOrStore(at, ref); !raced {
			runtime.AddCleanup(value, func(ref weak.Pointer[V]) { kept.CompareAndDelete(at, ref) }, ref)
			return value
		}
	}
}
