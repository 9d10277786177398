// Package line grants holds in the order of sequential tickets under one path. Every lock, election,
// shard and schedule is such a line. Package recipes is its public face.
//
// Read it in this order:
//
//   - line.go has the protocol: take a ticket, wait until it is at the front, and secure it.
//   - waiter.go has the steps to the front, and look.go has how a waiter learns who is ahead.
//   - view.go records who is ahead.
//   - crowd.go and group.go let thousands of waiters on one client share what they have read.
//   - multi.go takes several lines at once.
package line

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/share"
)

// A Line keeps no state of its own, and is safe for concurrent use.
type Line struct {
	contest   hold.Contest
	client    *client.Client
	path      string
	rule      znodes.Rule
	ruleKey   string // the same for rules that read a listing alike
	transient bool   // see NewTransient
}

// New does no I/O. A bad path or rule shows in the first call.
func New(c *client.Client, path string, rule znodes.Rule, opts ...hold.Option) *Line {
	l := &Line{client: c, path: path, rule: rule}
	l.ruleKey = fmt.Sprintf("%q%q%q", rule.Takes, rule.Exclusive, rule.Shared)
	l.contest = hold.Contest{
		Client:  c,
		Recipe:  rule.Recipe,
		Path:    path,
		Options: hold.Options{}.With(opts),
		Invalid: cmp.Or(client.ValidatePath(path), rule.Check()),
		Reenter: l.reenter,
		Attempt: l.attempt,
	}
	hold.Announce(c, rule.Recipe)
	return l
}

// NewTransient is New for paths that are many and seldom used twice, which a server reaps too slowly.
// The path's create goes out with each ticket's, and the client that has made the path removes it
// once it is empty.
func NewTransient(c *client.Client, path string, rule znodes.Rule, opts ...hold.Option) *Line {
	l := New(c, path, rule, opts...)
	l.transient = true
	return l
}

// Path returns the path under which the tickets stand.
func (l *Line) Path() string { return l.path }

// Contest returns what acquires holds in the line.
func (l *Line) Contest() *hold.Contest { return &l.contest }

// attempt is the protocol: take a ticket, wait until it is at the front, and secure it.
func (l *Line) attempt(ctx context.Context, bid hold.Bid) (_ []hold.Share, placed bool, _ error) {
	w, err := l.join(ctx, bid)
	if err != nil {
		return nil, false, err
	}
	shares, err := l.win(ctx, w)
	return shares, true, err
}

// join takes a ticket. The caller must pass the waiter to win, or have it withdraw.
func (l *Line) join(ctx context.Context, bid hold.Bid) (*waiter, error) {
	session := bid.Placed().Session
	group, others, leaveGroup := share.Join[group](calls.Shared(session), groupKey{l.path, l.ruleKey})
	ticket := calls.Ticket{Dir: l.path, Marker: l.rule.Takes.Marker(), Data: bid.Data, Transient: l.transient}
	if others < crowdSize {
		ticket.List = []string{l.path}
	}
	node, reads, err := calls.CreateTicket(ctx, bid.Session, ticket)
	if err != nil {
		leaveGroup()
		return nil, err
	}
	w := &waiter{line: l, session: session, waits: bid.Wait, node: node, group: group, leaveGroup: leaveGroup}
	if reply, listed := reads[l.path]; listed {
		w.firstListing = l.rule.Read(reply.Children)
	}
	return w, nil
}

// win waits until the waiter's ticket is at the front, and secures it. After an error the
// ticket is gone, or will go.
func (l *Line) win(ctx context.Context, w *waiter) ([]hold.Share, error) {
	if err := w.awaitFront(ctx); err != nil {
		if !w.waits && errors.Is(err, hold.ErrHeld) {
			_ = w.node.Release() // This waits for the deletion, so that the ticket turns no later attempt away.
		}
		w.withdraw()
		return nil, err
	}
	w.leaveGroup()
	s, err := hold.Secure(ctx, l.client, l.path, w.node)
	if err != nil {
		return nil, err
	}
	return []hold.Share{s.InLine(l.rule)}, nil
}
