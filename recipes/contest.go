package recipes

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/hold"
)

// A Bid is what one caller asks of a [Protocol].
type Bid struct {
	Data []byte // for its tickets
	Wait bool   // if not, it fails with ErrHeld rather than wait for someone

	// Session is the one to make this attempt on. It is patient once a bid that waits
	// has had a place in line.
	Session *client.Session
}

// A Protocol makes one attempt to win, and returns the node that has won. After
// an error it leaves no node. It is called again if the error says no more than
// that it has lost its own node or session. If the bid waits, the limits of the
// retry policy then no longer apply.
type Protocol func(ctx context.Context, bid Bid) (*client.Node, error)

// A Contest grants holds by a protocol of your own, such as a semaphore's. It
// sees to the options, the lease, new sessions and the client's hooks. Its holds
// are never re-entered. It is safe for concurrent use.
type Contest struct{ contest *hold.Contest }

// NewContest does no I/O. Errors and hooks name the contest by its path, and
// hooks hear nothing of it if recipe is empty.
func NewContest(c *client.Client, recipe client.Recipe, path string, protocol Protocol, opts ...Option) *Contest {
	attempt := func(ctx context.Context, bid hold.Bid) (*client.Node, error) { return protocol(ctx, Bid(bid)) }
	return &Contest{hold.NewContest(c, recipe, path, attempt, opts)}
}

// Acquire waits until the protocol wins. The context bounds the wait, not the hold.
func (c *Contest) Acquire(ctx context.Context) (*Hold, error) { return asHold(c.contest.Acquire(ctx)) }

// TryAcquire is Acquire with a [Bid] that does not wait.
func (c *Contest) TryAcquire(ctx context.Context) (*Hold, error) {
	return asHold(c.contest.TryAcquire(ctx))
}

// Do acquires, and calls [Hold.Run]. Its options override the contest's.
func (c *Contest) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	return c.contest.Do(ctx, fn, opts...)
}

// HoldFrom returns the innermost unreleased hold on this contest's path that ctx
// descends from, or nil.
func (c *Contest) HoldFrom(ctx context.Context) *Hold { return (*Hold)(c.contest.HoldFrom(ctx)) }
