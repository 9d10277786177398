package line

import (
	"context"
	"iter"
	"slices"

	"github.com/zkdocent/docent/internal/blocks/hold"
)

// HoldFrom returns the innermost unreleased hold on this line that ctx descends from, or nil. A
// shared hold does not count for an exclusive line.
func (l *Line) HoldFrom(ctx context.Context) *hold.Hold {
	for h, s := range l.sharesIn(ctx) {
		if l.satisfies(s) {
			return h.Through(s)
		}
	}
	return nil
}

// reenter returns neither a share nor an error if the caller is a new contender.
func (l *Line) reenter(ctx context.Context) ([]hold.Share, error) {
	var owned []hold.Share
	for h, s := range l.sharesIn(ctx) {
		if err := h.Err(); err != nil {
			return nil, err
		}
		owned = append(owned, s)
	}
	switch {
	case len(owned) == 0, ctx.Err() != nil:
		return nil, nil
	case !slices.ContainsFunc(owned, l.satisfies):
		return nil, hold.ErrUpgrade
	}
	s, ok := owned[0].Reenter(l.rule.Takes)
	if !ok {
		return nil, nil
	}
	return []hold.Share{s}, nil
}

// granted reports whether s was won in this line.
func (l *Line) granted(s hold.Share) bool {
	return s.IsAt(l.client, l.path) && l.rule.Knows(s.Kind())
}

// satisfies reports whether s gives all that a ticket in this line would.
func (l *Line) satisfies(s hold.Share) bool {
	return l.granted(s) && (l.rule.IsShared(l.rule.Takes) || !l.rule.IsShared(s.Kind()))
}

// sharesIn yields the shares in this line that ctx owns, innermost first.
func (l *Line) sharesIn(ctx context.Context) iter.Seq2[*hold.Hold, hold.Share] {
	return func(yield func(*hold.Hold, hold.Share) bool) {
		for h := range hold.Enclosing(ctx) {
			for _, s := range h.Shares() {
				if l.granted(s) && !yield(h, s) {
					return
				}
			}
		}
	}
}
