package client

import (
	"time"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/wire"
)

// A lease is the time for which a session is sure to live: T from when the
// leader last heard of it, less a margin. Package wire supplies that moment.
// The session's mutex guards it.
type lease struct {
	timeout  time.Duration // T, the smallest ever granted
	heard    time.Time
	timer    *time.Timer
	extended chan struct{} // closed and replaced when heard moves

	// The nodes for which it is renewed; true for those that end with it.
	nodes  map[*Node]bool
	wanted chans.Bell // there is a node to renew it for
}

func newLease() lease {
	return lease{extended: make(chan struct{}), nodes: make(map[*Node]bool), wanted: chans.NewBell()}
}

func (l *lease) left() time.Duration {
	return time.Until(l.heard.Add(l.timeout - wire.LeaseMargin(l.timeout)))
}

// due is when to renew. A renewal proves a request from T/4 before, so this
// makes one every T/4, and leaves more than T/3 for an outage. The extra T/50
// lets the ping that went out T/4 after heard ripen first.
func (l *lease) due() time.Time {
	return l.heard.Add(l.timeout/2 + l.timeout/50)
}

func (l *lease) add(n *Node, secured bool) {
	l.nodes[n] = secured || l.nodes[n]
	l.wanted.Ring()
}

// secures reports whether any node would end with the lease.
func (l *lease) secures() bool {
	for _, secured := range l.nodes {
		if secured {
			return true
		}
	}
	return false
}

// lapsed returns the nodes that have outlived the lease.
func (l *lease) lapsed() (nodes []*Node) {
	if l.left() > 0 {
		return nil
	}
	for n, secured := range l.nodes {
		if secured {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (l *lease) stopTimer() {
	if l.timer != nil {
		l.timer.Stop()
	}
}

func (s *Session) extendLease(heard time.Time) {
	s.updateLease(func(l *lease) {
		if heard.After(l.heard) {
			if s.client.HasHook() && l.secures() {
				s.client.Report(s.life, Event{Kind: LeaseRenewed, Duration: max(l.left(), 0)})
			}
			l.heard = heard
			close(l.extended)
			l.extended = make(chan struct{})
		}
	})
}

func (s *Session) limitTimeout(granted time.Duration) {
	s.updateLease(func(l *lease) {
		if l.timeout == 0 || granted < l.timeout {
			l.timeout = granted
		}
	})
}

// updateLease applies a change and sets the timer for the new end. Nodes lapse
// by the old end first, so that no late renewal revives them.
func (s *Session) updateLease(change func(*lease)) {
	s.mu.Lock()
	l := &s.lease
	losses := s.markLost(ErrLeaseLapsed, l.lapsed())
	change(l)
	losses = append(losses, s.markLost(ErrLeaseLapsed, l.lapsed())...)
	l.stopTimer()
	if left := l.left(); left > 0 && s.cause == nil {
		l.timer = time.AfterFunc(left, func() { s.updateLease(func(*lease) {}) })
	}
	s.mu.Unlock()
	s.announce(losses)
}

// leaseAtStake returns T, and whether a node depends on a prompt renewal.
func (s *Session) leaseAtStake() (time.Duration, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lease.timeout == 0 {
		return s.client.config.sessionTimeout, false
	}
	return s.lease.timeout, len(s.lease.nodes) > 0 && s.lease.left() > 0
}
