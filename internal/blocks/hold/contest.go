package hold

import (
	"context"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/wire"
)

// A Bid is what one caller asks of a protocol. It converts to recipes.Bid, which documents the fields.
type Bid struct {
	Data    []byte
	Wait    bool
	Session *client.Session
}

// Placed returns the bid of a contender that has a place in line. One that waits carries on through
// any outage from then on.
func (b Bid) Placed() Bid {
	if b.Wait {
		b.Session = b.Session.Patient()
	}
	return b
}

// A Contest grants holds by a protocol. It sees to the options, to new sessions and to the client's
// hooks. It does not change once it is in use, and is safe for concurrent use.
type Contest struct {
	Client  *client.Client
	Recipe  client.Recipe // for the hooks, which hear nothing if it is empty
	Path    string        // for errors and the hooks
	Options Options
	Invalid error // what is wrong with the arguments of the recipe's constructor

	// Reenter returns new shares in what the context owns already, or none for a new contender.
	// It is nil if holds are never re-entered.
	Reenter func(context.Context) ([]Share, error)
	// Attempt is the protocol. It also says whether it had got a place in line.
	Attempt func(context.Context, Bid) (shares []Share, placed bool, err error)
}

// NewContest returns a Contest whose protocol wins one node, and whose holds are never re-entered.
func NewContest(c *client.Client, recipe client.Recipe, path string, protocol func(context.Context, Bid) (*client.Node, error), opts []Option) *Contest {
	attempt := func(ctx context.Context, bid Bid) ([]Share, bool, error) {
		node, err := protocol(ctx, bid)
		if err != nil {
			// The protocol does not say whether it had a place. One that has a place makes patient
			// calls, so it had none if it has given up on an outage. Otherwise assume that it had.
			return nil, !wire.Outage.Covers(err), err
		}
		share, err := Secure(ctx, c, path, node)
		return []Share{share}, true, err
	}
	Announce(c, recipe)
	return &Contest{Client: c, Recipe: recipe, Path: path, Options: Options{}.With(opts), Attempt: attempt}
}

// Acquire waits until the protocol wins.
func (c *Contest) Acquire(ctx context.Context) (*Hold, error) {
	waiting, cancel := c.Options.boundWait(ctx)
	defer cancel()
	return c.acquire(ctx, waiting, c.Options)
}

// TryAcquire is Acquire with a Bid that does not wait.
func (c *Contest) TryAcquire(ctx context.Context) (*Hold, error) {
	waiting, cancel := c.Options.boundWait(ctx)
	defer cancel()
	o := c.Options
	o.MaxWait = new(time.Duration)
	return c.acquire(ctx, waiting, o)
}

// Do acquires, and calls [Hold.Run]. Its options override the contest's.
func (c *Contest) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	o := c.Options.With(opts)
	waiting, cancel := o.boundWait(ctx)
	defer cancel()
	h, err := c.acquire(ctx, waiting, o)
	if err != nil {
		return err
	}
	unlock, err := lockOutSiblings(waiting, h, o.waits())
	if err != nil {
		_ = h.Release() // Nothing has run under the hold, so its loss would not matter.
		return err
	}
	defer unlock()
	return h.Run(ctx, fn)
}

// HoldFrom returns the innermost unreleased hold that ctx descends from and that was won at the
// contest's path outside a line, or nil.
func (c *Contest) HoldFrom(ctx context.Context) *Hold {
	won := func(s Share) bool { return s.IsAt(c.Client, c.Path) && s.kind == "" }
	for h := range Enclosing(ctx) {
		if slices.ContainsFunc(h.shares, won) {
			return h
		}
	}
	return nil
}

// acquire takes two contexts. The caller's is for a re-entry, which cannot run out of time, and
// waiting is the same with the bound of the options.
func (c *Contest) acquire(ctx, waiting context.Context, o Options) (*Hold, error) {
	h, err := c.reenter(ctx)
	if h == nil && err == nil {
		stopwatch := StartWait(c.Client, c.Recipe, c.Path)
		h, err = c.contend(waiting, Bid{Data: o.ticketData(), Wait: o.waits()})
		stopwatch.EndWait(ctx, err)
		stopwatch.Follow(h)
	}
	if err != nil {
		return nil, &client.Error{Op: "acquire", Path: c.Path, Err: err}
	}
	return h, nil
}

// reenter returns neither a hold nor an error if the caller is a new contender.
func (c *Contest) reenter(ctx context.Context) (*Hold, error) {
	if c.Invalid != nil || c.Reenter == nil {
		return nil, nil //nolint:nilerr // contend reports it, so that the hooks hear of a failed wait
	}
	shares, err := c.Reenter(ctx)
	if shares == nil {
		return nil, err
	}
	return newHold(ctx, shares)
}

func (c *Contest) contend(ctx context.Context, bid Bid) (h *Hold, err error) {
	if c.Invalid != nil {
		return nil, c.Invalid
	}
	err = Rejoin(ctx, c.Client, func(session *client.Session) (waited bool, _ error) {
		bid.Session = session
		shares, placed, err := c.Attempt(ctx, bid)
		if err == nil {
			h, err = newHold(ctx, shares)
		}
		return placed && bid.Wait, err
	})
	return h, err
}
