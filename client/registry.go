package client

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/internal/chans"
)

// reserve claims a path within the session, once it is clear what becomes of
// a node that is being created or deleted there.
func (s *Session) reserve(ctx context.Context, path string, unique bool) (*Node, error) {
	for {
		n, busy, err := s.tryReserve(path, unique)
		if busy == nil {
			return n, err
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, s.interruption(ctx)
		}
	}
}

func (s *Session) tryReserve(path string, unique bool) (n *Node, busy <-chan struct{}, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch other := s.nodes[path]; {
	case s.cause != nil:
		return nil, nil, s.cause
	case other != nil && (other.released || other.czxid == 0):
		return nil, other.inFlux(), nil
	case other != nil && !errors.Is(other.err, ErrNodeDeleted):
		return nil, nil, ErrNodeExists
	}
	n = &Node{session: s, path: path, unique: unique, ended: make(chan struct{})}
	if !unique {
		n.proving = make(chans.Slots, 1)
	}
	s.nodes[path] = n
	return n, nil, nil
}

// settle records that a reserved node exists.
func (s *Session) settle(n *Node, path string, czxid int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.nodes, n.path)
	n.path, n.czxid = path, czxid
	s.nodes[path] = n
	n.wakeRivals()
	if n.anchor != nil {
		n.anchor.anchored++
	}
	if n.unique && n.err == nil {
		s.lease.add(n, false)
	}
}

func (s *Session) forget(n *Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodes[n.path] == n { // else it was deleted, and has a successor
		delete(s.nodes, n.path)
	}
	if n.anchor != nil {
		n.anchor.anchored--
	}
	n.wakeRivals()
}

// inFlux and wakeRivals need session.mu.
func (n *Node) inFlux() <-chan struct{} {
	if n.rivals == nil {
		n.rivals = make(chan struct{})
	}
	return n.rivals
}

func (n *Node) wakeRivals() {
	if n.rivals != nil {
		close(n.rivals)
		n.rivals = nil
	}
}
