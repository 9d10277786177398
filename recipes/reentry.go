package recipes

import (
	"context"
	"iter"
)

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

func (l *Line) granted(s share) bool {
	return s.client == l.client && s.path == l.path && l.rule.knows(s.kind)
}

// satisfies reports whether s gives all that a ticket in this line would.
func (l *Line) satisfies(s share) bool {
	return l.granted(s) && (l.rule.shared(l.rule.Takes) || !l.rule.shared(s.kind))
}

// owned yields the shares in this line that ctx owns, innermost first.
func (l *Line) owned(ctx context.Context) iter.Seq2[*Hold, share] {
	return func(yield func(*Hold, share) bool) {
		for h := range innermost(ctx).outward {
			for _, s := range h.shares {
				if l.granted(s) && !yield(h, s) {
					return
				}
			}
		}
	}
}

// HoldFrom returns the innermost unreleased hold on this line that ctx descends
// from, or nil. A shared hold does not count for an exclusive line.
func (l *Line) HoldFrom(ctx context.Context) *Hold {
	for h, s := range l.owned(ctx) {
		switch token := s.node.Czxid(); {
		case !l.satisfies(s):
		case token == h.token:
			return h
		default:
			return &Hold{h.holding, token}
		}
	}
	return nil
}

// reenter returns neither a share nor an error if the caller is a new contender.
func (l *Line) reenter(ctx context.Context) ([]share, error) {
	var nearest share
	var allowed bool
	for h, s := range l.owned(ctx) {
		if err := h.Err(); err != nil {
			return nil, err
		}
		if nearest.grant == nil {
			nearest = s
		}
		allowed = allowed || l.satisfies(s)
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
	return []share{nearest}, nil
}
