package recipes

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/zkdocent/docent/client"
)

// A grant is a node, and the count of the nested holds that share it.
type grant struct {
	client *client.Client // nil if it cannot be re-entered
	path   string         // of the recipe
	node   *client.Node
	holds  atomic.Int64
}

func newGrant(c *client.Client, path string, node *client.Node) *grant {
	g := &grant{client: c, path: path, node: node}
	g.holds.Store(1)
	return g
}

// enter fails if the last hold has just left.
func (g *grant) enter() bool {
	for {
		n := g.holds.Load()
		if n == 0 || g.holds.CompareAndSwap(n, n+1) {
			return n > 0
		}
	}
}

func (g *grant) leave() error {
	if g.holds.Add(-1) > 0 {
		return nil
	}
	return g.node.Release()
}

// A share is one hold's part in a grant.
type share struct {
	*grant
	kind Kind          // as what it was asked for
	turn chan struct{} // taken by each Do under the hold; nil if the grant is shared
}

func newTurn() chan struct{} { return make(chan struct{}, 1) }

type holdKey struct{}

// WithoutHold returns a context that owns no hold, so that a call made with it
// is a new contender. It still ends when ctx does.
func WithoutHold(ctx context.Context) context.Context {
	return context.WithValue(ctx, holdKey{}, (*Hold)(nil))
}

// innermost returns the nearest unreleased hold that ctx descends from.
func innermost(ctx context.Context) *Hold {
	h, _ := ctx.Value(holdKey{}).(*Hold)
	for outer := range h.outward {
		return outer
	}
	return nil
}

// outward yields h and the holds that enclose it, except released ones.
func (h *Hold) outward(yield func(*Hold) bool) {
	for ; h != nil; h = h.enclosing {
		if !h.isReleased() && !yield(h) {
			return
		}
	}
}

// owned yields the shares in this line that ctx owns, innermost first.
func (l *Line) owned(ctx context.Context) iter.Seq2[*Hold, share] {
	return func(yield func(*Hold, share) bool) {
		for h := range innermost(ctx).outward {
			for _, s := range h.shares {
				if s.client == l.client && s.path == l.path && l.rule.knows(s.kind) && !yield(h, s) {
					return
				}
			}
		}
	}
}

// HoldFrom returns the innermost unreleased hold on this line that ctx descends
// from, or nil.
func (l *Line) HoldFrom(ctx context.Context) *Hold {
	for h := range l.owned(ctx) {
		return h
	}
	return nil
}

// reenter returns neither a hold nor an error if the caller is a new contender.
func (l *Line) reenter(ctx context.Context) (*Hold, error) {
	var nearest share
	allowed := l.rule.shared(l.rule.Takes)
	for h, s := range l.owned(ctx) {
		if err := h.Err(); err != nil {
			return nil, err
		}
		if nearest.grant == nil {
			nearest = s
		}
		allowed = allowed || !l.rule.shared(s.kind)
	}
	switch {
	case nearest.grant == nil, ctx.Err() != nil:
		return nil, nil
	case !allowed:
		return nil, ErrUpgrade
	case !nearest.enter():
		return nil, nil
	}
	nearest.kind = l.rule.Takes
	return newHold(ctx, nearest)
}
