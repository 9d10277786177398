package wire

import (
	"sync"
	"time"
)

// mostRecent bounds the memory of a recent set.
const mostRecent = 1 << 15

// A recent set remembers each key for a while. It holds only hints, so it may forget one early.
// It is safe for concurrent use, and nothing else is locked under its mutex.
type recent[K comparable] struct {
	life time.Duration

	mu sync.Mutex
	// Keys go into young. When that is a life old, or full, it takes the place of old.
	young, old map[K]time.Time
	started    time.Time // when young was
}

func (r *recent[K]) add(key K) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.young == nil || now.Sub(r.started) >= r.life || len(r.young) == mostRecent {
		r.old = r.young
		r.young = make(map[K]time.Time)
		r.started = now
	}
	r.young[key] = now
}

func (r *recent[K]) has(key K) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	added, found := r.young[key]
	if !found {
		added, found = r.old[key]
	}
	return found && time.Since(added) < r.life
}

func (r *recent[K]) drop(key K) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.young, key)
	delete(r.old, key)
}
