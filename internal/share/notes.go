package share

// mostNotes bounds the memory of a Table's notes.
const mostNotes = 1024

// Note keeps a hint for a later call, such as a version that saves it a read. The table may forget it.
func Note[V any, K comparable](s Scope, key K, value V) {
	t := s.table
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.notes == nil || len(t.notes) == mostNotes {
		t.notes = make(map[any]any)
	}
	t.notes[slot[K, V]{s.owner, key}] = value
}

// Recall returns what Note has kept, or else the zero V.
func Recall[V any, K comparable](s Scope, key K) V {
	t := s.table
	t.mu.Lock()
	defer t.mu.Unlock()
	value, _ := t.notes[slot[K, V]{s.owner, key}].(V)
	return value
}
