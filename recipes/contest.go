package recipes

import (
	"context"
	"errors"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/retry"
)

// A Bid is what one caller asks of a [Protocol].
type Bid struct {
	Data []byte // for its tickets
	Wait bool   // if not, it fails with ErrHeld rather than wait for someone
}

// A Protocol makes one attempt to win, and returns the node that has won. After
// an error it leaves no node. It is called again if the error says no more than
// that it has lost its own node or session. If the bid waits, the limits of the
// retry policy then no longer apply.
type Protocol func(ctx context.Context, bid Bid) (*client.Node, error)

// A Contest grants holds by a protocol of your own, such as a semaphore's. It
// sees to the options, the lease, new sessions and the client's hooks. Its holds
// are never re-entered. It is safe for concurrent use.
type Contest struct {
	client  *client.Client
	recipe  client.Recipe
	path    string
	options options

	// Both return shares that are secured. The first may be nil, and returns none
	// for a new contender.
	reenter func(context.Context) ([]share, error)
	attempt func(context.Context, Bid) ([]share, error)
}

// NewContest does no I/O. Errors and hooks name the contest by its path, and
// hooks hear nothing of it if recipe is empty.
func NewContest(c *client.Client, recipe client.Recipe, path string, protocol Protocol, opts ...Option) *Contest {
	attempt := func(ctx context.Context, bid Bid) ([]share, error) {
		node, err := protocol(ctx, bid)
		if err != nil {
			return nil, err
		}
		return secure(ctx, share{grant: newGrant(c, path, node)})
	}
	return &Contest{client: c, recipe: recipe, path: path, options: options{}.with(opts), attempt: attempt}
}

// Acquire waits until the protocol wins. The context bounds the wait, not the hold.
func (c *Contest) Acquire(ctx context.Context) (*Hold, error) {
	waiting, cancel := c.options.boundWait(ctx)
	defer cancel()
	return c.acquire(ctx, waiting, c.options)
}

// TryAcquire is Acquire with a [Bid] that does not wait.
func (c *Contest) TryAcquire(ctx context.Context) (*Hold, error) {
	waiting, cancel := c.options.boundWait(ctx)
	defer cancel()
	return c.acquire(ctx, waiting, c.options.with([]Option{WithMaxWait(0)}))
}

// Do acquires, and calls [Hold.Run]. Its options override the contest's.
func (c *Contest) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	o := c.options.with(opts)
	waiting, cancel := o.boundWait(ctx)
	defer cancel()
	h, err := c.acquire(ctx, waiting, o)
	if err != nil {
		return err
	}
	giveBack, err := h.takeTurns(waiting, o.waits())
	if err != nil {
		_ = h.Release() // nothing ran under it
		return err
	}
	defer giveBack()
	return h.Run(ctx, fn)
}

// HoldFrom returns the innermost unreleased hold on this contest's path that ctx
// descends from, or nil.
func (c *Contest) HoldFrom(ctx context.Context) *Hold {
	won := func(s share) bool { return s.client == c.client && s.path == c.path && s.kind == "" }
	for h := range innermost(ctx).outward {
		if slices.ContainsFunc(h.shares, won) {
			return h
		}
	}
	return nil
}

// acquire re-enters under ctx, as that cannot run out of time, and otherwise
// contends under waiting.
func (c *Contest) acquire(ctx, waiting context.Context, o options) (h *Hold, err error) {
	var shares []share
	if c.reenter != nil {
		shares, err = c.reenter(ctx)
	}
	if shares != nil {
		h, err = newHold(ctx, shares)
	} else if err == nil {
		stopwatch := StartWait(c.client, c.recipe, c.path)
		h, err = c.contend(waiting, Bid{o.ticketData(), o.waits()})
		stopwatch.EndWait(ctx, err)
		stopwatch.Follow(h)
	}
	if err != nil {
		return nil, &client.Error{Op: "acquire", Path: c.path, Err: err}
	}
	return h, nil
}

func (c *Contest) contend(ctx context.Context, bid Bid) (h *Hold, _ error) {
	for calls := ctx; ; calls = bid.placed(ctx) {
		shares, err := c.attempt(calls, bid)
		if err == nil {
			h, err = newHold(ctx, shares)
		}
		if err == nil || !canRejoin(ctx, err) {
			return h, err
		}
	}
}

// placed returns the context for the calls of a contender that has had a place.
// One that waits carries on through any outage from then on.
func (b Bid) placed(ctx context.Context) context.Context {
	if b.Wait {
		return retry.WithoutLimits(ctx)
	}
	return ctx
}

// canRejoin is false once ctx has ended, or a hold that ctx descends from is lost.
func canRejoin(ctx context.Context, err error) bool {
	for h := range innermost(ctx).outward {
		if errors.Is(h.Err(), ErrLost) {
			return false
		}
	}
	return ctx.Err() == nil && errs.IsAny(err, client.ErrSessionExpired, client.ErrNodeDeleted, client.ErrLeaseLapsed)
}
