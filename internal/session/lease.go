package session

import (
	"sync"
	"time"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/wire"
)

// A Term is an unbroken stretch of a lease. A lease that has run out can be
// extended again, but only in a new term, so what lapsed with the old one never
// revives. Terms count from one.
type Term uint64

// A Lease is the time for which a session is sure to live: its timeout T from when
// the leader last heard of it, less a margin. Package wire proves that moment, and
// renew.go sends the writes that the proof needs.
type Lease struct {
	session *Session
	wanted  chans.Bell // rings when the owner has a node to renew the lease for

	mu       sync.Mutex
	timeout  time.Duration // T, the smallest ever granted; zero until the first handshake
	heard    time.Time     // only ever moves forward
	term     Term
	extended chan struct{} // closed and replaced when heard moves
	timer    *time.Timer   // fires when the lease runs out
	stopped  bool
}

func newLease(s *Session) *Lease {
	return &Lease{session: s, wanted: chans.NewBell(), term: 1, extended: make(chan struct{})}
}

// Timeout returns the shortest session timeout that a server has granted.
func (l *Lease) Timeout() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.timeout
}

// Want says that [Owner.NodeToRenew] has a node now.
func (l *Lease) Want() { l.wanted.Ring() }

// Grant returns the present term, if enough of the lease is left to start a hold
// on it. Otherwise it returns a channel that is closed when the lease has grown.
func (l *Lease) Grant() (Term, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.left() < l.timeout/3 {
		return 0, l.extended
	}
	return l.term, nil
}

// Lasts reports whether the term still does. It reads the clock, so it is right
// after a pause of the process, when the timer has yet to fire.
func (l *Lease) Lasts(term Term) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return term == l.term && l.left() > 0
}

// left needs l.mu.
func (l *Lease) left() time.Duration {
	return time.Until(l.heard.Add(l.timeout - wire.LeaseMargin(l.timeout)))
}

// untilRenewal returns how long the next renewal can wait. A renewal proves a
// request from T/4 before, so this makes one every T/4, and leaves more than T/3 for
// an outage. The extra T/50 lets the ping that went out T/4 after heard count.
func (l *Lease) untilRenewal() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Until(l.heard.Add(l.timeout/2 + l.timeout/50))
}

// atStake reports whether a node depends on a prompt renewal.
func (l *Lease) atStake() bool {
	needed := l.session.owner.NodeToRenew() != nil
	l.mu.Lock()
	defer l.mu.Unlock()
	return needed && l.left() > 0
}

// extend notes that the leader has heard of the session at that time or later.
func (l *Lease) extend(heard time.Time) {
	var grown bool
	var left time.Duration
	l.update(func() {
		grown, left = heard.After(l.heard), l.left()
		if grown {
			l.heard = heard
			close(l.extended)
			l.extended = make(chan struct{})
		}
	})
	if grown && l.session.owner.HasHolds() {
		l.session.Config().OnRenewal(max(left, 0), l.Timeout())
	}
}

// limit notes a timeout that a server has granted.
func (l *Lease) limit(granted time.Duration) {
	l.update(func() {
		if l.timeout == 0 || granted < l.timeout {
			l.timeout = granted
		}
	})
}

// stop is called when the session has ended.
func (l *Lease) stop() { l.update(func() { l.stopped = true }) }

// update makes a change under l.mu, and sets the timer for the new end. If the lease
// had run out before the change, its term ends although the change may extend it.
func (l *Lease) update(change func()) {
	l.mu.Lock()
	lapsed := l.left() <= 0
	change()
	left := l.left()
	lapsed = lapsed || left <= 0
	if lapsed {
		l.term++
	}
	if l.timer != nil {
		l.timer.Stop()
	}
	if left > 0 && !l.stopped {
		l.timer = time.AfterFunc(left, func() { l.update(func() {}) })
	}
	l.mu.Unlock()
	if lapsed {
		l.session.owner.LeaseLapsed()
	}
}
