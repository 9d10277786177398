package wire

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// ErrSessionFull refuses an ephemeral node. The count behind it can be too high,
// so a caller should try once more after [Conn.RecountEphemerals].
var ErrSessionFull = fmt.Errorf("the session is %w", ErrTooLarge)

// Ephemerals bounds the ephemeral nodes of one session, through all its
// connections. A server ends a session in one transaction that names every one of
// them, and that transaction must not be too large either.
//
// The count errs upwards. It does not see what other clients delete, and it takes a
// create whose reply was lost for one that was applied.
type Ephemerals struct {
	mu       sync.Mutex // nothing else is locked under it
	paths    map[string]bool
	existing int // the bytes of paths
	lost     int // the bytes of creates whose reply was lost
	sent     int // the bytes of creates that are on their way
}

func ephemeralSize(path string) int { return lengthSize + len(path) }

// ephemeralsSize returns the size of the nodes that req would create.
func ephemeralsSize(req *Request) (size int) {
	var last *Request // This is the step before, if that creates an ephemeral node.
	for step := range req.steps {
		// A node that the next step deletes again needs no room. A full session must be
		// able to send such a probe, or it could not release its holds.
		if last != nil && step.Op == Delete && strings.HasPrefix(step.Path, last.Path) {
			size -= ephemeralSize(last.Path) + sequenceSize
		}
		last = nil
		if step.createsEphemeral() {
			size, last = size+ephemeralSize(step.Path)+sequenceSize, step
		}
	}
	return size
}

// admit counts the nodes that calls would create, and leaves each call's size for settle.
func (e *Ephemerals) admit(calls []*Call, limit int) error {
	size := 0
	for _, call := range calls {
		call.ephemeralSize = ephemeralsSize(call.request)
		size += call.ephemeralSize
	}
	if size == 0 {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.existing+e.lost+e.sent+size > limit {
		return fmt.Errorf("%w: it owns %d ephemeral nodes, and a server cannot close a session whose paths pass %d bytes",
			ErrSessionFull, len(e.paths), limit)
	}
	e.sent += size
	return nil
}

// record counts what a transaction has created and deleted. It is called in wire order.
func (e *Ephemerals) record(steps []Request, results []Reply) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range steps {
		if steps[i].createsEphemeral() {
			e.add(results[i].Path)
		} else if steps[i].Op == Delete {
			e.remove(steps[i].Path)
		}
	}
}

// settle notes that a call which admit has counted is no longer on its way.
func (e *Ephemerals) settle(call *Call) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sent -= call.ephemeralSize
	if errors.Is(call.err, ErrOutcomeUnknown) {
		e.lost += call.ephemeralSize
	}
}

// add needs e.mu.
func (e *Ephemerals) add(path string) {
	if e.paths == nil {
		e.paths = make(map[string]bool)
	}
	if !e.paths[path] {
		e.paths[path] = true
		e.existing += ephemeralSize(path)
	}
}

// remove needs e.mu.
func (e *Ephemerals) remove(path string) {
	if e.paths[path] {
		delete(e.paths, path)
		e.existing -= ephemeralSize(path)
	}
}

func (e *Ephemerals) replace(paths []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.paths, e.existing, e.lost = nil, 0, 0
	for _, path := range paths {
		e.add(path)
	}
}

// known returns the paths that are counted.
func (e *Ephemerals) known() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Keys(e.paths))
}

// forget takes paths out of the count, and with them the creates whose reply was lost.
func (e *Ephemerals) forget(paths []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lost = 0
	for _, path := range paths {
		e.remove(path)
	}
}
