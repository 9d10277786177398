package mirror

import (
	"sync"

	"github.com/zkdocent/docent/internal/chans"
)

// floodEvents is how many events a mirror takes that tell it nothing new, before it asks
// whether its tree watch is worth them.
const floodEvents = 1000

// A notice is what the watches have told of one path.
type notice struct {
	reads     reads // what must be read of the node
	creations int64 // how often a tree watch has seen it created
}

// notices are what the watches have told since the copier last looked. The connection's
// read loop adds them, so nothing else is locked under mu.
type notices struct {
	news chans.Bell

	mu      sync.Mutex
	byPath  map[string]notice
	useless int // events since the last audit, of a path that had a notice already or is out of scope
}

func (n *notices) add(path string, more notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byPath == nil {
		n.byPath = make(map[string]notice)
	}
	old, repeated := n.byPath[path]
	n.byPath[path] = notice{old.reads | more.reads, old.creations + more.creations}
	if repeated {
		n.useless++
	}
	n.news.Ring()
}

func (n *notices) addOutOfScope() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.useless++
	if n.useless%floodEvents == 0 {
		n.news.Ring()
	}
}

func (n *notices) take() (byPath map[string]notice, useless int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	byPath, useless = n.byPath, n.useless
	n.byPath = nil
	return byPath, useless
}

func (n *notices) pending() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.byPath) > 0
}

func (n *notices) resetUseless() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.useless = 0
}
