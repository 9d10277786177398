package recipes

import (
	"context"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
)

func newTurn() chans.Slots { return make(chans.Slots, 1) }

// takeTurns waits until no other Do that re-enters the same exclusive holds is
// running. It keeps no turn while it waits for another, since the sibling that has
// that one may go on to ask for the rest.
func (h *Hold) takeTurns(ctx context.Context, wait bool) (giveBack func(), err error) {
	var taken []chans.Slots
	giveBack = func() {
		for _, turn := range taken {
			turn.Give(1)
		}
		taken = nil
	}
	for i := 0; i < len(h.shares); i++ {
		s := h.shares[i]
		if s.turn == nil || slices.Contains(taken, s.turn) {
			continue
		}
		if !s.turn.TryTake() { // always free, unless this is a re-entry
			giveBack()
			if err := h.awaitTurn(ctx, s.turn, wait); err != nil {
				return nil, &client.Error{Op: "wait for a turn at", Path: s.path, Err: err}
			}
			i = -1
		}
		taken = append(taken, s.turn)
	}
	for i := range h.shares {
		if s := &h.shares[i]; s.turn != nil {
			s.turn = newTurn() // for the calls that are made during this one
		}
	}
	return giveBack, nil
}

func (h *Hold) awaitTurn(ctx context.Context, turn chans.Slots, wait bool) error {
	if !wait {
		return ErrHeld
	}
	select {
	case turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return errs.OnTimeout(errs.FromContext(ctx), ErrHeld)
	case <-h.ctx.Done():
		return h.Err()
	}
}
