package hold

import (
	"context"
	"errors"
	"iter"

	"github.com/zkdocent/docent/client"
)

// holdKey finds the innermost hold in a context. Each hold knows the one that encloses it.
type holdKey struct{}

// Without returns a context that owns no hold, so that a call made with it
// is a new contender. It still ends when ctx does.
func Without(ctx context.Context) context.Context {
	return context.WithValue(ctx, holdKey{}, (*Hold)(nil))
}

// Enclosing yields the unreleased holds that ctx descends from, innermost first.
func Enclosing(ctx context.Context) iter.Seq[*Hold] { return innermost(ctx).outward }

// innermost returns the nearest unreleased hold that ctx descends from.
func innermost(ctx context.Context) *Hold {
	h, _ := ctx.Value(holdKey{}).(*Hold)
	for outer := range h.outward {
		return outer
	}
	return nil
}

// insideLostHold reports whether ctx descends from a hold that has been lost.
func insideLostHold(ctx context.Context) bool {
	for h := range Enclosing(ctx) {
		if errors.Is(h.Err(), client.ErrLost) {
			return true
		}
	}
	return false
}
