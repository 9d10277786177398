package zktest

import (
	"slices"
	"sync"
)

type fault int

const (
	dropReply fault = iota
	dropRequest
	stall
)

// A trap is a fault that waits for its request. A request springs the oldest trap that it matches.
type trap struct {
	fault   fault
	match   Match
	sprung  chan struct{}
	resumed chan struct{} // for a stall
}

// DropReply lets the next matching request reach the server, swallows its reply
// and all that follows, and cuts the connection. The channel closes once the
// connection is gone, also if something else ended it before the reply came.
func (p *Proxy) DropReply(m Match) <-chan struct{} { return p.arm(dropReply, m).sprung }

// DropRequest cuts the connection in place of passing on the next matching
// request, and then closes the channel.
func (p *Proxy) DropRequest(m Match) <-chan struct{} { return p.arm(dropRequest, m).sprung }

// Stall holds the next matching request, and all that follows on its connection,
// until resume is called. The channel closes when the request is held. It is
// delivered even if the client has hung up meanwhile, but not after Cut or Refuse.
func (p *Proxy) Stall(m Match) (stalled <-chan struct{}, resume func()) {
	t := p.arm(stall, m)
	return t.sprung, sync.OnceFunc(func() { close(t.resumed) })
}

func (p *Proxy) arm(f fault, m Match) *trap {
	if m == nil {
		panic("zktest: nil Match")
	}
	t := &trap{fault: f, match: m, sprung: make(chan struct{}), resumed: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, t)
	return t
}

// trapFor disarms and returns the trap that r springs, if any.
func (p *Proxy) trapFor(r Request) *trap {
	p.mu.Lock()
	traps := slices.Clone(p.traps)
	p.mu.Unlock()
	for _, t := range traps {
		if t.match(r) && p.disarm(t) {
			return t
		}
	}
	return nil
}

// disarm reports false if a request on another connection came first.
func (p *Proxy) disarm(t *trap) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	armed := len(p.traps)
	p.traps = without(p.traps, t)
	return len(p.traps) < armed
}

func without[T comparable](s []T, v T) []T {
	return slices.DeleteFunc(s, func(e T) bool { return e == v })
}
