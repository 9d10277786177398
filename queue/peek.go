package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// A Preview is an item as [Queue.Peek] has found it.
type Preview struct {
	ID       string // as in [Item]; items that Curator has put in one node share it, until one is taken
	Data     []byte
	Attempts int  // its deliveries so far, a present one included
	Claimed  bool // a consumer has it
	Created  time.Time
	Due      time.Time // zero unless it was put with delays
	Priority int32

	DeadLetter *DeadLetter // nil unless [WithDeadLetter] has moved the item here

	// Err matches [ErrMalformed] if the item cannot be delivered. Data is then what its node has.
	Err error
}

// Peek returns up to n items from the front, in the order of delivery, claimed and delayed
// ones included. It changes nothing, and counts as no attempt. It sees every write that
// finished before the call.
func (q *Queue) Peek(ctx context.Context, n int) ([]Preview, error) {
	if n < 0 {
		return nil, q.fail("peek into", fmt.Errorf("%w: %d items", client.ErrBadArguments, n))
	}
	previews, err := q.peek(ctx, n)
	return previews, q.fail("peek into", err)
}

func (q store) peek(ctx context.Context, n int) (previews []Preview, _ error) {
	found, err := q.listNow(ctx)
	if err != nil {
		return nil, err
	}
	entries := found.entries
	for len(entries) > 0 && len(previews) < n { // This goes round again if some have gone since the listing.
		front := entries[:min(len(entries), n-len(previews))]
		paths := make([]string, 0, 3*len(front))
		for _, e := range front {
			paths = append(paths, q.itemPath(e.name), q.claimPath(e.name), q.notePath(e.name))
		}
		nodes, err := q.client.GetMany(ctx, paths...)
		if err != nil {
			return nil, err
		}
		for i, e := range front {
			previews = append(previews, q.previewsOf(e, nodes[3*i], nodes[3*i+1], nodes[3*i+2])...)
		}
		entries = entries[len(front):]
	}
	return previews[:min(n, len(previews))], nil
}

func (l layout) previewsOf(e *entry, node, claim, note client.Entry) (previews []Preview) {
	if errors.Is(node.Err, client.ErrNoNode) {
		return nil
	}
	p := Preview{
		ID: idOf(e.name, node.Stat), Data: node.Data, Attempts: attempts(node.Stat), Created: node.Stat.Created, Priority: e.priority,
		Claimed: errs.Ignore(claim.Err, client.ErrNoAuth) == nil, // Only a node that exists can refuse.

		DeadLetter: letterIn(note, node.Stat),
	}
	if e.due != 0 {
		p.Due = time.UnixMilli(e.due)
	}
	c := l.contentOf(node)
	if c.err != nil {
		p.Err = fmt.Errorf("%w: %w", ErrMalformed, c.err)
		return []Preview{p}
	}
	for _, data := range c.items {
		p.Data = data
		previews = append(previews, p)
	}
	return previews
}
