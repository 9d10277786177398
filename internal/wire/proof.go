package wire

import "time"

// LeaseMargin is how long before the server can expire a session its holds end.
// It is for clocks that run apart, timers that fire late and work that must stop.
func LeaseMargin(timeout time.Duration) time.Duration { return timeout / 20 }

// A proof works out the latest time at which the leader, who alone expires
// sessions, has surely heard of this one. An answer does not show that: a
// server that is cut off goes on answering. Nor does one write, because a
// follower reports its clients only when the leader pings it, every half tick,
// and that report can be lost. On one connection the rule is:
//
//	Take a request that was answered, a write sent at least T/4 after that
//	answer, and a second write sent after the first was answered. If both
//	writes succeeded, the leader has heard of the request.
//
// The handshake goes to the leader itself, and so needs no gap.
type proof struct {
	timeout  time.Duration
	ripening []exchange // answered less than T/4 ago, oldest first

	// When the latest request that has reached each stage was sent.
	ripe    time.Time // answered T/4 ago
	vouched time.Time // and followed by one write
	heard   time.Time // and by a second
}

type exchange struct{ sent, answered time.Time }

// evidence is what a request proves if it turns out a successful write.
type evidence struct{ sent, vouches, confirms time.Time }

func (p *proof) send(now time.Time) evidence {
	for len(p.ripening) > 0 && now.Sub(p.ripening[0].answered) >= p.timeout/4 {
		p.ripe = latest(p.ripe, p.ripening[0].sent)
		p.ripening = p.ripening[1:]
	}
	return evidence{sent: now, vouches: p.ripe, confirms: p.vouched}
}

// answer records a request that succeeded. A sample of them is enough.
func (p *proof) answer(e evidence, now time.Time) {
	if n := len(p.ripening); n == 0 || now.Sub(p.ripening[n-1].answered) >= p.timeout/128 {
		p.ripening = append(p.ripening, exchange{e.sent, now})
	}
}

// commit records a write that succeeded, and reports whether heard has moved.
func (p *proof) commit(e evidence) bool {
	p.vouched = latest(p.vouched, e.vouches)
	if !e.confirms.After(p.heard) {
		return false
	}
	p.heard = e.confirms
	return true
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
