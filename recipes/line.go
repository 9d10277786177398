package recipes

import (
	"context"
	"errors"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/retry"
)

// A Line grants holds in the order of sequential tickets under one path. It
// keeps no state of its own, and is safe for concurrent use.
type Line struct {
	client *client.Client
	path   string
	rule   Rule
	opts   []Option
}

// NewLine does no I/O. A bad path shows in the first call.
func NewLine(c *client.Client, path string, rule Rule, opts ...Option) *Line {
	return &Line{client: c, path: path, rule: rule, opts: slices.Clone(opts)}
}

// Path returns the path under which the tickets stand.
func (l *Line) Path() string { return l.path }

// Acquire re-enters the hold that ctx descends from, or takes a ticket and waits
// its turn. The context bounds the wait, not the hold. After an error the
// ticket is gone, or will go.
//
// A limit in the retry policy applies until the caller has a ticket. From then
// on it waits through any outage, and joins again at the back if its session
// expires or its ticket is deleted.
func (l *Line) Acquire(ctx context.Context) (*Hold, error) { return l.acquire(ctx, l.opts, true) }

// TryAcquire is Acquire, but fails with [ErrHeld] if anyone is ahead.
func (l *Line) TryAcquire(ctx context.Context) (*Hold, error) { return l.acquire(ctx, l.opts, false) }

// Do acquires, and calls [Hold.Run]. Its options override the line's.
func (l *Line) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	opts = slices.Concat(l.opts, opts)
	// acquire bounds its own wait, and only if it has to wait: a re-entry cannot time out.
	return Do(ctx, func(context.Context) (*Hold, error) { return l.acquire(ctx, opts, true) }, fn, opts...)
}

func (l *Line) acquire(ctx context.Context, opts []Option, wait bool) (*Hold, error) {
	h, err := l.reenter(ctx)
	if h == nil && err == nil {
		options := Options{}.With(opts...)
		ctx, cancel := options.BoundWait(ctx)
		defer cancel()
		stopwatch := StartWait(l.client, l.rule.Recipe, l.path)
		h, err = l.contend(ctx, options.TicketData(), wait && options.Waits())
		stopwatch.EndWait(ctx, err)
		stopwatch.Follow(h)
	}
	if err != nil {
		return nil, &client.Error{Op: "acquire", Path: l.path, Err: err}
	}
	return h, nil
}

func (l *Line) contend(ctx context.Context, data []byte, wait bool) (*Hold, error) {
	if err := client.ValidatePath(l.path); err != nil {
		return nil, err
	}
	for calls := ctx; ; {
		node, siblings, err := l.join(calls, data)
		if err == nil {
			if wait {
				calls = retry.WithoutLimits(ctx)
			}
			if err = l.awaitTurn(calls, node, siblings, wait); err == nil {
				var h *Hold
				if h, err = l.Grant(ctx, node); err == nil {
					return h, nil
				}
			}
			if errors.Is(err, ErrHeld) {
				_ = node.Release() // so that the next attempt, anyone's, does not find it
			}
			node.Abandon()
		}
		if !CanRejoin(ctx, err) {
			return nil, err
		}
	}
}

// CanRejoin reports whether err says no more than that a contender has lost its
// own node or session, so that it should start again. It is false once ctx has
// ended, or a hold that ctx descends from is lost.
func CanRejoin(ctx context.Context, err error) bool {
	for h := range innermost(ctx).outward {
		if errors.Is(h.Err(), ErrLost) {
			return false
		}
	}
	return ctx.Err() == nil &&
		(errors.Is(err, client.ErrSessionExpired) || errors.Is(err, client.ErrNodeDeleted) || errors.Is(err, client.ErrLeaseLapsed))
}

func (l *Line) join(ctx context.Context, data []byte) (*client.Node, []string, error) {
	session, err := l.client.Session(ctx)
	if err != nil {
		return nil, nil, err
	}
	return session.CreateTicket(ctx, l.path, string(l.rule.Takes), data)
}

// Grant is [NewHold] for a ticket of this line that has won by a protocol of the
// caller's, such as a semaphore's. [Line.HoldFrom] finds the hold.
func (l *Line) Grant(ctx context.Context, node *client.Node) (*Hold, error) {
	s := share{grant: newGrant(l.client, l.path, node), kind: l.rule.Takes}
	if !l.rule.shared(s.kind) {
		s.turn = newTurn()
	}
	return secure(ctx, s)
}
