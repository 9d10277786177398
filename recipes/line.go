package recipes

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
)

// A Line grants holds in the order of sequential tickets under one path. It
// keeps no state of its own, and is safe for concurrent use.
type Line struct {
	client  *client.Client
	path    string
	rule    Rule
	contest Contest
}

// NewLine does no I/O. A bad path shows in the first call.
func NewLine(c *client.Client, path string, rule Rule, opts ...Option) *Line {
	l := &Line{client: c, path: path, rule: rule}
	l.contest = Contest{c, rule.Recipe, path, options{}.with(opts), l.reenter, l.attempt}
	return l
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
func (l *Line) Acquire(ctx context.Context) (*Hold, error) { return l.contest.Acquire(ctx) }

// TryAcquire is Acquire, but fails with [ErrHeld] if anyone is ahead.
func (l *Line) TryAcquire(ctx context.Context) (*Hold, error) { return l.contest.TryAcquire(ctx) }

// Do acquires, and calls [Hold.Run]. Its options override the line's. Calls that
// re-enter the same exclusive hold take turns.
func (l *Line) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	return l.contest.Do(ctx, fn, opts...)
}

// attempt takes one ticket to the front.
func (l *Line) attempt(ctx context.Context, bid Bid) ([]share, error) {
	if err := client.ValidatePath(l.path); err != nil {
		return nil, err
	}
	node, siblings, err := l.join(ctx, bid.Data)
	if err != nil {
		return nil, err
	}
	if err := l.awaitFront(bid.placed(ctx), node, siblings, bid.Wait); err != nil {
		if !bid.Wait && errors.Is(err, ErrHeld) {
			_ = node.Release() // so that the next attempt, anyone's, does not find it
		}
		node.Abandon()
		return nil, err
	}
	s := share{grant: newGrant(l.client, l.path, node), kind: l.rule.Takes}
	if !l.rule.shared(s.kind) {
		s.turn = newTurn()
	}
	return secure(ctx, s)
}

// join goes on to a new session itself, as the contest would lift the retry limit
// for a caller that has had no ticket.
func (l *Line) join(ctx context.Context, data []byte) (*client.Node, []string, error) {
	for {
		session, err := l.client.Session(ctx)
		if err != nil {
			return nil, nil, err
		}
		node, siblings, err := session.CreateTicket(ctx, l.path, string(l.rule.Takes), data)
		if err == nil || !canRejoin(ctx, err) {
			return node, siblings, err
		}
	}
}
