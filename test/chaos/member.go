package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/zktest"
)

// Holds are promised not to overlap only when the network or a server fails. So
// nobody closes the session of a sheltered member, or deletes its tickets.
const shelteredMembers, exposedMembers = 5, 3

// The last member has a long session and a sound link. It sits out a frozen
// server, and so hears what that says on waking, when the others have moved on.
const patientMember = shelteredMembers + exposedMembers

// memberTimeout gives a third of the members sessions that outlive more faults.
func memberTimeout(id int, shortest time.Duration) time.Duration {
	switch {
	case id == patientMember:
		return shortest * 10
	case id%3 == 2:
		return shortest * 3 / 2
	}
	return shortest
}

// keeperTimeout is long enough that a busy machine meets G2's bound on round trips,
// for which the default is enough.
func keeperTimeout(shortest time.Duration) time.Duration { return min(3*shortest, defaultTimeout) }

// A member is a client behind a proxy of its own.
type member struct {
	*client.Client
	tempo
	link
	id    int
	stale *staleAddresses

	silenced atomic.Int64 // for how long faults have really kept its link down
	drops    atomic.Int64 // how often a fault has hung up on one of its writes

	mu      sync.Mutex
	calls   map[context.Context]context.CancelFunc
	clings  time.Time
	holds   int             // that a ledger records
	session *client.Session // the last that was seen
}

func (m *member) String() string { return fmt.Sprint("client ", m.id) }

// call returns the context for one call, which a fault may cancel. A hasty one
// sometimes ends by itself, at about the time that its request is on the wire.
func (m *member) call(ctx context.Context, hasty bool) (context.Context, context.CancelFunc) {
	ctx = m.countDrops(ctx)
	var cancel context.CancelFunc
	if hasty && oneIn(25) {
		ctx, cancel = context.WithTimeout(ctx, rand.N(10*time.Millisecond))
	} else {
		ctx, cancel = context.WithCancel(ctx)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls[ctx] = cancel
	return ctx, func() {
		cancel()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.calls, ctx)
	}
}

func (m *member) cancelCalls() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, cancel := range m.calls {
		if oneIn(2) {
			cancel()
		}
	}
}

// cling makes the member keep its holds for a while. A holder that let go early
// in a fault would never test its lease.
func (m *member) cling(d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if until := time.Now().Add(d); until.After(m.clings) {
		m.clings = until
	}
}

// work stands for what is done under a hold, whose context it takes.
func (m *member) work(ctx context.Context) {
	d := m.stretch(10*time.Millisecond + rand.N(40*time.Millisecond))
	for d > 0 && chans.Sleep(ctx, d) {
		m.mu.Lock()
		d = time.Until(m.clings)
		m.mu.Unlock()
	}
}

// hold is work under a hold that a ledger records.
func (m *member) hold(ctx context.Context) {
	m.countHolds(1)
	defer m.countHolds(-1)
	m.work(ctx)
}

func (m *member) countHolds(delta int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.holds += delta
	return m.holds
}

// ambush prepares for a fault that lasts d and reaches the members. It waits a
// little for one of them to hold something, so that there is something to lose.
func (t tempo) ambush(ctx context.Context, d time.Duration, members ...*member) {
	holds := func(m *member) bool { return m.countHolds(0) > 0 }
	giveUp := time.Now().Add(d / 3)
	for {
		for _, m := range members {
			m.cling(d)
		}
		if !t.pause(ctx, 5*time.Millisecond) || slices.ContainsFunc(members, holds) || len(members) == 0 || time.Now().After(giveUp) {
			return
		}
	}
}

func (m *member) silence(ctx context.Context, d time.Duration, begin func(*zktest.Proxy)) {
	m.ambush(ctx, d, m)
	start := time.Now()
	begin(m.proxy)
	chans.Sleep(ctx, d)
	m.proxy.Heal()
	m.silenced.Add(int64(time.Since(start)))
}
